import numpy as np
import pytest

from explorer.ir import Builder, OpState, TensorType, VectorType
from explorer.ir.attrs import Double, DType, Int64, format_attr
from explorer.ir.op import buffer_of, captured_values
from tests.formats.graphs import counting_loop, dense, with_scales


def fan_out():
    build = Builder()
    x = build.input("x", [2])
    return build.graph, x, [build.add(name, [x]) for name in ("relu", "tanh", "exp")]


def test_uses_are_newest_first():
    _, x, ops = fan_out()
    assert x.users == ops[::-1]


def test_an_operand_that_stays_keeps_its_place_among_the_uses():
    _, x, ops = fan_out()
    ops[0].set_inputs([x, None])
    assert x.users == ops[::-1]
    ops[0].renew_uses()
    assert x.users == [ops[0], ops[2], ops[1]]


def test_an_op_that_reads_a_value_twice_is_one_user_with_two_uses():
    build = Builder()
    x = build.input("x", [2])
    op = build.add("add", [x, x])
    assert (x.users, x.use_count, x.has_one_use) == ([op], 2, False)


def test_a_copy_keeps_ids_and_use_order_and_is_independent():
    graph, x, ops = fan_out()
    ops[0].renew_uses()
    twin = graph.copy()
    assert str(twin) == str(graph)
    assert [op.id for op in twin.inputs["x"].users] == [op.id for op in x.users]
    twin.remove(twin.ops_by_id[ops[1].id])
    assert (len(twin), len(graph), x.use_count) == (3, 4, 3)


def test_a_copy_has_its_own_weights_and_scales():
    graph = with_scales()
    twin = graph.copy()
    assert twin.scales == graph.scales
    twin.weights.clear()
    twin.scales.clear()
    assert (len(graph.weights), len(graph.scales)) == (2, 2)


def test_a_removed_op_comes_back_from_its_state():
    graph, x, ops = fan_out()
    text, state = str(graph), OpState.of(ops[1])
    graph.remove(ops[1])
    assert x.users == [ops[2], ops[0]]
    graph.insert(state, before=ops[2])
    assert str(graph) == text


def test_ids_are_never_reused():
    graph, x, ops = fan_out()
    graph.remove(ops[-1])
    twin = graph.copy()
    state = twin.new_op("pd_op.relu", [], {}, [x.type], twin.block)
    assert state.id > ops[-1].id
    assert state.outputs[0].id > ops[-1].output.id


def test_order_survives_more_insertions_at_one_place_than_a_float_has_bits():
    graph, x, ops = fan_out()
    for _ in range(200):
        graph.insert(graph.new_op("pd_op.relu", [x], {}, [x.type], graph.block), before=ops[1])
    positions = [op.position for op in graph]
    assert positions == sorted(set(positions))


def test_nested_ops_read_outwards_only():
    graph = counting_loop()
    (loop,), (inner,), (fetch,) = graph.find("while"), graph.find("add"), graph.fetches
    assert inner.can_read(graph.inputs["x"])
    assert not inner.can_read(loop.output)
    assert not fetch.can_read(inner.output)
    assert captured_values(loop) == [graph.find("full")[0].output]
    assert sorted(graph, key=lambda op: op.position) == graph.ops


def test_in_place_ops_share_their_operands_buffer():
    build = Builder()
    x = build.input("x", [2])
    assert buffer_of(build.op("relu_", build.op("tanh_", x))) is x
    assert buffer_of(build.op("relu", x)) is not x
    assert buffer_of(build.op("batch_norm_", x)) is not x


def test_attributes_and_weights_are_read_only_and_the_callers_array_is_not():
    array = np.ones((3, 2), "float32")
    graph = dense(array)
    with pytest.raises(TypeError):
        graph.find("scale")[0].attrs["bias"] = 2.0
    assert not graph.weights["w"].flags.writeable
    assert array.flags.writeable


def test_fetches_follow_their_columns():
    build = Builder()
    x = build.input("x", [2])
    second, first = (build.add("fetch", [x], {"name": "y", "col": col}) for col in (1, 0))
    assert build.graph.fetches == [first, second]


@pytest.mark.parametrize(
    ("name", "shapes", "attrs", "expected"),
    [
        ("transpose", [(2, 3, 4)], {"perm": [-1, 0, 1]}, (4, 2, 3)),
        ("add", [(-1, 1, 3), (5, 1)], {}, (-1, 5, 3)),
        ("add", [(-1,), (4,)], {}, (4,)),
        ("matmul", [(7, 2, 3), (4, 3)], {"transpose_y": True}, (7, 2, 4)),
        ("matmul", [(3,), (3, 4)], {}, (4,)),
        ("matmul", [(3,), (3,)], {}, ()),
    ],
)
def test_the_builder_infers_shapes(name, shapes, attrs, expected):
    build = Builder()
    inputs = [build.input(f"x{index}", shape) for index, shape in enumerate(shapes)]
    assert build.op(name, *inputs, **attrs).shape == expected


def test_the_builder_gives_attributes_paddles_kinds():
    build = Builder()
    assert type(build.add("full", [], {"value": 1}).attrs["value"]) is Double
    assert type(build.add("full_int_array", [], {"value": [1]}).attrs["value"][0]) is Int64
    cast = build.add("cast", [build.input("x", [2])], {"dtype": "int8"})
    assert (type(cast.attrs["dtype"]), cast.output.dtype) == (DType, "int8")


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (float(np.float32(0.1)), "0.1"),
        (Double(np.float32(0.1)), "0.10000000149011612"),
        ([True, 2.0], "[true,2]"),
        ('a"b', r'"a\"b"'),
        (DType("int8"), "int8"),
    ],
)
def test_attributes_print_with_enough_digits(value, text):
    assert format_attr(value) == text


def test_types_and_ops_print_as_pir_text():
    assert str(VectorType((TensorType("bfloat16", (-1, 3)),))) == "vec[tensor<-1x3xbf16>]"
    assert (
        '(%4) = "pd_op.matmul" (%2, %3) {transpose_x:false,transpose_y:false}'
        " : (tensor<-1x3xf32>, tensor<3x2xf32>) -> tensor<-1x2xf32>"
    ) in str(dense())


def test_names_stay_text_in_html():
    build = Builder("<i>")
    assert "<i>" not in build.finish(build.input("<i>", [1]))._repr_html_()
