import numpy as np
import pytest

import explorer
from explorer.reduce.cutting import cut_out
from tests.support import small


def cut(graph, *kinds):
    samples = explorer.trace(graph, []).samples
    ids = [op.id for kind in kinds for op in graph.find(kind)]
    return cut_out(graph, ids, lambda value: samples.tensors(0, value)[-1])


def test_a_cut_keeps_ids_constants_and_weights_and_computes_the_same():
    b, x = small.start()
    y = b.op("matmul", small.scale(b, b.op("sin", x), 2), b.weight("w", small.normal(4, 4)))
    graph = b.finish(y, b.op("cos", y))
    program, feeds = cut(graph, "scale", "matmul")
    assert [op.kind for op in program] == ["data", "full", "scale", "parameter", "matmul", "fetch"]
    assert program.find("matmul")[0].id == y.op.id
    np.testing.assert_array_equal(explorer.run(program, feeds)[0], explorer.run(graph)[0])


def test_a_result_that_is_also_read_outside_becomes_an_output():
    b, x = small.start()
    y = b.op("sin", x)
    program, feeds = cut(b.finish(b.op("add", b.op("cos", y), y)), "sin", "cos")
    assert [fetch.operand(0).op.kind for fetch in program.fetches] == ["sin", "cos"]
    assert list(feeds) == ["x"]


def test_vectors_are_neither_fed_nor_fetched():
    b, x = small.start()
    parts = b.add("builtin.split", [small.split_in_two(b, small.concat(b, [x, x]))]).outputs
    program, feeds = cut(b.finish(*parts), "concat", "pd_op.split")
    assert [output.shape for output in explorer.run(program, feeds)] == [(4, 4), (4, 4)]


@pytest.mark.parametrize("kind", ["while", "tanh"])
def test_a_loop_comes_whole_and_an_op_inside_it_comes_alone(kind):
    b, x = small.start()
    graph = b.finish(small.loop(b, x, 3, lambda carried, _: b.op("tanh", carried)))
    program, feeds = cut(graph, kind)
    assert bool(program.find("while")) == (kind == "while")
    np.testing.assert_array_equal(explorer.run(program, feeds)[0], explorer.run(graph)[0])


def test_a_value_that_was_not_recorded_is_refused():
    b, x = small.start()
    y = b.op("sin", x)
    with pytest.raises(explorer.ExplorerError, match="no tensor was recorded"):
        cut_out(b.finish(y), [y.op.id], lambda _: None)
