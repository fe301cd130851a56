import pytest

import explorer
from explorer.rewrite import rule
from tests.support import small
from tests.support.small import scale

CAST = "RemoveRedundantCastPattern"


@pytest.fixture
def trace():
    b, x = small.start()
    for _ in range(2):
        bytes_ = b.op("cast", b.op("abs", scale(b, x, 9.5)), dtype="uint8")
        x = b.op("sin", b.op("cast", bytes_, dtype="float32"))
    x = b.op("transpose", b.op("transpose", b.op("cos", scale(b, x, 1)), perm=[1, 0]), perm=[1, 0])
    return explorer.trace(b.finish(x), "clean")


def patterns(trace):
    return [step.pattern for step in trace.steps]


def test_a_pass_is_switched_off(trace):
    off = trace.without("identity_op_clean_pass")
    assert {step.pass_name for step in off.steps} == {"remove_redundant_transpose_pass"}
    assert off.switched_off == ("identity_op_clean_pass",)
    assert "Switched off: the pass identity_op_clean_pass." in off.notes
    assert trace.switched_off == ()
    assert trace.first_wrong() is not None


def test_a_pattern_is_switched_off_by_either_name_and_the_rest_of_its_pass_runs(trace):
    found = trace.first_wrong().rewrite.rule
    for name in (CAST, found.name, found):
        off = trace.without(name)
        assert off.first_wrong() is None
        assert "identity_op_clean_pass" in {step.pass_name for step in off.steps}
        assert [switch.kind for switch in off.switched_off] == ["pattern"]


def test_one_match_is_switched_off_and_then_the_other(trace):
    one = trace.without(trace.first_wrong())
    assert (patterns(trace).count(CAST), patterns(one).count(CAST)) == (2, 1)
    assert one.first_wrong().rewrite.matched != trace.first_wrong().rewrite.matched
    both = one.without(one.first_wrong())
    assert CAST not in patterns(both)
    assert both.drift.max_abs == 0
    assert CAST not in patterns(both.without("matmul_scale_fuse_pass"))


def test_a_match_at_a_new_op_stays_off_when_ids_shift():
    @rule("sin")
    def first(op, match):
        return match.build("cos", op.inputs[0])

    @rule("cos")
    def second(op, match):
        return match.build("tanh", op.inputs[0])

    b, x = small.start()
    trace = explorer.trace(b.finish(*(b.op("sin", x) for _ in range(3))), [first, second])
    off = trace.without(trace.steps[4]).without(trace.steps[0])
    assert [fetch.operand(0).op.kind for fetch in off.result.fetches] == ["sin", "cos", "tanh"]


def test_a_placement_stays_off_in_later_scans():
    b, x = small.start((1, 2, 4, 4))
    trace = explorer.trace(b.finish(b.op("relu", small.conv(b, b.op("relu", x)))), "bf16")
    step = next(s for s in trace.steps if s.pass_name == "cpu_bfloat16_placement_pass")
    same = (step.pattern, step.rewrite.matched[0])
    assert same not in [(s.pattern, s.rewrite.matched[0]) for s in trace.without(step).steps]


@pytest.mark.parametrize(
    ("what", "message"),
    [
        ((), "Say what to switch off"),
        (("identity_op_claen_pass",), "Did you mean 'identity_op_clean_pass'"),
        (("cpu_bfloat16_pass",), "has no pass or pattern"),
        ((3,), "Cannot switch off 3"),
    ],
)
def test_what_the_trace_does_not_have_is_refused(trace, what, message):
    with pytest.raises(explorer.ExplorerError, match=message):
        trace.without(*what)


def test_a_step_of_another_model_is_refused(trace):
    with pytest.raises(explorer.ExplorerError, match="another model"):
        trace.without(explorer.trace(explorer.example("faulty_cast"), "clean").steps[0])
