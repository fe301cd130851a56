import numpy as np
import pytest

import explorer
from explorer.rewrite import rule
from tests.support import small
from tests.support.small import scale, verdicts


@pytest.fixture
def trace():
    b, x = small.start()
    product = b.op("matmul", x, b.weight("w", small.normal(4, 4)))
    return explorer.trace(b.finish(scale(b, scale(b, product, 2), 0.5)), "clean")


def rules(trace):
    return [step.rewrite.rule.name for step in trace.steps]


def uses(graph):
    return {id_: [(op.id, i) for op, i in v.uses] for id_, v in graph.values_by_id.items()}


def test_order_matters(trace):
    assert rules(trace) == ["join_scales", "drop_unit_scale"]
    assert not trace.result.find("scale")
    join, fuse = trace.matches()
    assert (join.pattern, fuse.pass_name) == (trace.steps[0].pattern, "matmul_scale_fuse_pass")
    assert join.summary == trace.steps[0].summary
    assert str(join.apply().finish().result) == str(trace.result)

    other = fuse.apply().finish()
    assert rules(other) == ["scale_the_weight"] * 2
    assert len(other.result.find("scale")) == 2
    assert set(verdicts(other)) <= {"exact", "close"}
    feeds = {"x": small.normal(4, 4)}
    np.testing.assert_array_equal(*(explorer.run(t.result, feeds)[0] for t in (trace, other)))


def test_matches_are_applied_one_after_another(trace):
    while matches := trace.matches():
        trace = matches[-1].apply()
    assert rules(trace) == [
        "scale_the_weight",
        "scale_the_weight",
        "join_scales",
        "drop_unit_scale",
    ]
    assert str(matches) == "There are no matches."
    assert rules(trace.matches(1)[0].apply()) == ["scale_the_weight"] * 2
    assert str(trace.steps[-1].after) == str(trace.result)


def test_finishing_leaves_out_the_passes_that_had_ended(trace):
    fused = trace.matches()[1].apply().finish()
    joined = fused.matches(2)[0].apply().finish()
    assert rules(joined) == ["scale_the_weight", "scale_the_weight", "join_scales"]
    assert joined.finish() is joined
    assert trace.finish() is trace


def test_listing_and_applying_leave_the_trace_alone():
    trace = explorer.trace(explorer.example("attention"))
    graphs = trace.history.first, trace.result
    before = [(str(graph), uses(graph)) for graph in graphs]
    for position in (0, len(trace.steps) // 2):
        trace.matches(position)[-1].apply().finish()
    assert [(str(graph), uses(graph)) for graph in graphs] == before


@pytest.mark.parametrize("name", ["attention", "digits_int8"])
def test_the_drivers_own_choice_gives_its_own_graph_and_verdicts(name):
    trace = explorer.trace(explorer.example(name))
    for step in trace.steps[:: len(trace.steps) // 5]:
        key = step.pattern, step.rewrite.matched
        match = next(m for m in trace.matches(step.index) if (m.pattern, m.matched) == key)
        applied = match.apply()
        assert str(applied.result) == str(step.after)
        assert verdicts(applied) == verdicts(trace)[: step.index + 1]


def test_the_order_of_uses_is_the_one_that_the_passes_had_left():
    seen = []

    @rule("sin")
    def rebuild(op, match):
        match.require("done" not in op.attrs, "it is rebuilt already")
        match.update(op, attrs={"done": True})

    @rule("cos")
    def look(op, match):
        seen.append([user.kind for user in op.operand(0).users])
        return op.operand(0)

    b, x = small.start()
    trace = explorer.trace(b.finish(b.op("sin", x), b.op("cos", x)), [rebuild, look])
    trace.matches(1)[0].apply()
    assert seen[0] == seen[-1] == ["sin", "cos"]


def test_a_rule_that_failed_in_its_pass_is_not_tried_again():
    calls = []

    @rule("sin")
    def faulty(op, match):
        calls.append(op.id)
        raise ValueError

    b, x = small.start()
    trace = explorer.trace(b.finish(b.op("sin", x)), [faulty])
    calls.clear()
    assert not trace.matches()
    assert not calls


def test_pins_and_switches_hold_in_what_follows():
    trace = explorer.trace(explorer.example("attention"), "bf16", pins="matmul")
    finished = trace.matches()[-1].apply().finish()
    assert finished.pins == trace.pins
    assert {p.precision for p in finished.placements if p.op.kind == "matmul"} == {"float32"}
    with pytest.raises(explorer.ExplorerError, match="applied by hand"):
        finished.repair(200)
    assert not trace.without("OneDNNPlacementPattern").matches()


def test_what_needs_the_passes_to_run_again_is_refused(tmp_path):
    b, x = small.start()
    cast = b.op("cast", b.op("cast", scale(b, x, 9.5), dtype="int8"), dtype="float32")
    applied = explorer.trace(b.finish(b.op("relu", cast))).matches()[0].apply()
    assert verdicts(applied) == ["wrong"]
    for trace in (applied, applied.finish()):
        for ask, argument in [
            (trace.pin, "relu"),
            (trace.without, trace.steps[0]),
            (trace.steps[0].reduce, tmp_path / "out"),
        ]:
            with pytest.raises(explorer.ExplorerError, match="applied by hand"):
                ask(argument)


@pytest.mark.parametrize("position", [-1, 3, 1.0, "0"])
def test_a_position_outside_the_trace_is_refused(trace, position):
    with pytest.raises(explorer.ExplorerError, match="from 0 to 2"):
        trace.matches(position)
