import numpy as np
import pytest

import explorer
from explorer.analysis.why_not.wording import grouped, shared_reason
from explorer.rewrite import rule
from tests.support import small
from tests.support.small import scale

FUSE, TRANSPOSES = "matmul_scale_fuse_pass", "remove_redundant_transpose_pass"


@pytest.fixture(scope="module")
def trace():
    b, x = small.start()
    far = scale(b, b.op("sin", x), 2)
    close = scale(b, b.op("matmul", far, b.weight("w", small.normal(4, 4))), 3, bias=0.5)
    dropped = scale(b, b.op("cos", close), 1)
    return explorer.trace(b.finish(dropped), "clean")


def ops(trace, kind):
    return trace.history.first.find(kind)


def test_near_misses_come_closest_first_with_their_culprits(trace):
    far, close, _ = ops(trace, "scale")
    (sin,) = ops(trace, "sin")
    misses = trace.near_misses(FUSE)
    assert [(miss.op, miss.reason, miss.culprit) for miss in misses] == [
        (close.label, "it also adds 0.5, which cannot move onto a weight", None),
        (far.label, f"its operand comes from {sin.label}, not from a matmul", sin.label),
    ]
    assert misses[0].progress > misses[1].progress
    assert f"scale_the_weight refused {close.label}: it also adds 0.5" in str(misses)
    assert repr(misses) == "<2 near misses>"
    assert trace.near_misses("matmul_scale_fuse") == misses
    progress = [miss.progress for miss in trace.near_misses()]
    assert progress == sorted(progress, reverse=True)


def test_a_pass_with_no_candidate_says_so(trace):
    misses = trace.near_misses(TRANSPOSES)
    assert str(misses) == f"{TRANSPOSES}: Nothing matched: there is no transpose op."
    assert "there is no transpose op" in misses._repr_html_()


def test_an_op_is_followed_through_every_pass(trace):
    _, close, dropped = ops(trace, "scale")
    assert [(row.rule, row.outcome) for row in trace.why_not(close)] == [
        ("drop_unit_scale", "refused"),
        ("join_scales", "refused"),
        ("scale_the_weight", "refused"),
        ("", "ignored"),
    ]
    (row,) = trace.why_not(dropped)
    assert (row.outcome, row.step, row.reason) == ("applied", 0, trace.steps[0].summary)
    assert dropped.label not in [miss.op for miss in trace.near_misses()]


def test_an_op_is_named_in_any_of_its_forms(trace):
    op = ops(trace, "scale")[1]
    rows = trace.why_not(op)
    for form in (op.id, np.int64(op.id), op.label, f"#{op.id}", str(op.id), rows[0].op):
        assert trace.why_not(form) == rows
    assert {row.op for row in trace.why_not("scale")} == {op.label for op in ops(trace, "scale")}
    assert trace.why_not("pd_op.scale") == trace.why_not("scale")


def test_an_op_that_no_rule_looks_at(trace):
    rows = trace.why_not("sin")
    assert [row.outcome for row in rows] == ["ignored"] * 3
    assert rows[1].reason == "no rule looks at sin ops, only at scale ops"
    assert str(rows).startswith("No rule of these passes rewrote or refused sin #")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (999, "no op #999"),
        ("scale #0", "Did you mean 'data #0'"),
        ("scael", "Did you mean 'scale'"),
        ("conv2", "no 'conv2' op"),
        (None, "not an op"),
        (True, "not an op"),
    ],
)
def test_an_unknown_op_is_refused(trace, given, message):
    with pytest.raises(explorer.ExplorerError, match=message):
        trace.why_not(given)


def test_an_unknown_pass_is_refused(trace):
    with pytest.raises(explorer.ExplorerError, match=f"Did you mean '{FUSE}'"):
        trace.near_misses("matmul_scale_fuze")


def test_work_that_is_done_and_ops_only_glanced_at_are_no_near_misses():
    b, x = small.start()
    graph = b.finish(b.op("sin", b.op("relu", b.op("relu", x))))
    trace = explorer.trace(graph, ["bf16", "cpu_bfloat16_placement_pass"])
    placing = [run for run in trace.history.runs if "placement" in run.name]
    assert all(run.refusals for run in placing)
    assert not [miss for miss in trace.near_misses() if "squash" not in miss.pass_name]
    assert "oneDNN has no kernel for sin" in [row.reason for row in trace.why_not("sin")]


def test_what_a_wildcard_rule_says_of_most_ops_is_no_near_miss():
    @rule("pd_op.*")
    def late(op, match):
        match.require(op.outputs, "it has no result")
        match.require(op.kind == "cos", "it is no cos")
        match.refuse("it is shy")

    b, x = small.start()
    for _ in range(12):
        x = b.op("sin", x)
    misses = explorer.trace(b.finish(b.op("cos", x)), [late]).near_misses()
    assert [miss.reason for miss in misses] == ["it is shy"]


def test_ops_with_none_of_the_pattern_beside_them_do_not_bury_a_near_miss():
    def misses(with_a_match):
        b, x = small.start()
        for _ in range(12):
            x = scale(b, b.op("sin", x), 2)
        x = scale(b, b.op("matmul", x, b.weight("v", small.normal(4, 4))), 3, bias=0.5)
        if with_a_match:
            x = scale(b, b.op("matmul", x, b.weight("w", small.normal(4, 4))), 3)
        return explorer.trace(b.finish(x), FUSE).near_misses()

    assert [miss.reason for miss in misses(True)] == [
        "it also adds 0.5, which cannot move onto a weight"
    ]
    assert len(misses(False)) == 13


@pytest.mark.parametrize(
    ("look", "reason"),
    [
        (lambda m, add, sin: m.producer(add.inputs[0], "exp"), "its operand 0 comes from sin #1"),
        (lambda m, add, sin: m.producer(add.inputs[1], "exp"), "its operand 1 comes from cos #2"),
        (lambda m, add, sin: m.producer(sin.inputs[0], "exp"), "operand 0 of sin #1 comes from"),
        (lambda m, add, sin: m.only_user(add.output, "exp"), "its result goes to fetch"),
        (lambda m, add, sin: m.only_user(sin.output, "exp"), "the result of sin #1 goes to add"),
    ],
)
def test_a_refusal_names_the_value_that_it_means(look, reason):
    @rule("add")
    def looking(op, match):
        look(match, op, match.producer(op.inputs[0], "sin"))

    b, x = small.start()
    trace = explorer.trace(b.finish(b.op("add", b.op("sin", x), b.op("cos", x))), [looking])
    assert trace.why_not("add")[0].reason.startswith(reason)


def test_a_wildcard_rule_that_matches_nothing_still_says_why():
    @rule("pd_op.*")
    def picky(op, match):
        match.require(op.kind == "tanh", "it is no <b>tanh</b>")

    b, x = small.start()
    misses = explorer.trace(b.finish(x), [picky]).near_misses()
    assert not misses
    assert misses.notes == [
        "picky: Nothing matched: picky refused 2 ops, each because it is no <b>tanh</b>."
    ]
    assert "<b>" not in misses._repr_html_()


def test_a_rule_that_raises_is_not_said_to_have_applied():
    @rule("sin")
    def faulty(op, match):
        return op.attrs["missing"]

    b, x = small.start()
    trace = explorer.trace(b.finish(b.op("sin", x)), [faulty])
    (row,) = trace.why_not("sin")
    assert row.outcome == "refused"
    assert "KeyError" in row.reason
    assert "stopped at step 0" in trace.near_misses().notes[0]


def test_reasons_that_differ_only_in_their_values_are_told_once():
    b, x = small.start()
    for kind, factor in (("sin", 2), ("cos", -0.5), ("cos", 2)):
        x = scale(b, b.op(kind, x), factor)
    misses = explorer.trace(b.finish(x), "identity_op_clean_pass").near_misses()
    assert [(len(group), shared_reason(group)) for group in grouped(misses)] == [
        (3, "it multiplies by 2 or -0.5, not by 1"),
        (3, "its operand comes from cos or sin, not from a scale"),
    ]


def test_steps_from_a_comparison_have_no_refusals(trace):
    compared = explorer.diff(trace.history.first, trace.result)
    for ask in (compared.near_misses, lambda: compared.why_not("scale"), compared.matches):
        with pytest.raises(explorer.ExplorerError, match="backend='builtin'"):
            ask()


@pytest.mark.corpus
def test_why_two_passes_match_nothing_in_a_real_model(corpus):
    trace = explorer.trace(corpus / "models" / "ppocrv4_rec", "clean")
    assert "comes from slice, not from a matmul" in trace.near_misses(FUSE).notes[0]
    (summary,) = trace.near_misses(TRANSPOSES).notes
    assert summary.count("9 transpose ops") == 2
    assert "not from a transpose" in summary
    assert "is not the identity" in summary


def test_the_wording_of_a_refusal_hides_nothing():
    @explorer.rule("relu")
    def group(op, match):
        match.require(False, "it is not already grouped")

    @explorer.rule("relu")
    def settled(op, match):
        match.require_work(False, "it needs nothing more")

    b = explorer.Builder()
    graph = b.finish(b.op("relu", b.input("x", [2])))
    (miss,) = explorer.trace(graph, [group, settled]).near_misses()
    assert (miss.rule, miss.reason) == ("group", "it is not already grouped")


def chain(*kinds):
    b, x = small.start()
    for kind in kinds:
        x = b.add(kind, [x], types=[x.type]).output
    return b.finish(x)


def idle_rule(*roots):
    @rule(*roots)
    def fold(op, match):
        match.refuse("it is only a test")

    return fold


@pytest.mark.parametrize(
    ("root", "name"),
    [
        ("batch_norm", "batch_norm_"),
        ("relu_", "relu"),
        ("ReLU", "relu"),
        ("hard_swish", "hardswish"),
        ("conv2d", "onednn_op.conv2d"),
    ],
)
def test_a_rule_that_names_an_op_nearly_is_the_reason(root, name):
    trace = explorer.trace(chain(name, "tanh"), idle_rule(root))
    (row,) = trace.why_not(name)
    assert (row.outcome, row.rule, row.is_out_of_scope) == ("ignored", "fold", False)
    assert row.reason.startswith(f"fold looks at {root} ops, but this op is named {name}.")
    assert trace.near_misses().notes[0].endswith(f"Did you mean {name!r}?")
    assert trace.why_not("tanh")[0].is_out_of_scope


def test_beside_an_op_that_it_names_only_the_same_kind_is_near():
    trace = explorer.trace(chain("relu", "relu_", "relu6"), idle_rule("relu"))
    assert "this op is named relu_" in trace.why_not("relu_")[0].reason
    assert trace.why_not("relu6")[0].is_out_of_scope


def test_a_rule_that_raised_is_the_reason_for_the_ops_that_it_did_not_reach():
    @rule("relu")
    def careless(op, match):
        return op.attrs["slope"]

    trace = explorer.trace(chain("relu", "relu", "tanh"), careless)
    at_fault, unreached = trace.why_not("relu")
    assert (at_fault.outcome, unreached.outcome) == ("refused", "ignored")
    assert "KeyError: 'slope'" in at_fault.reason
    assert unreached.reason == f"the pass stopped early, at step 0, where {at_fault.reason}"
    assert trace.why_not("tanh")[0].is_out_of_scope


def test_a_rule_that_raises_at_an_op_that_it_has_changed_says_both():
    @rule("relu")
    def twice(op, match):
        if "seen" in op.attrs:
            raise ValueError("again")
        match.set_attrs(op, seen=True)

    rows = explorer.trace(chain("relu"), twice).why_not("relu")
    assert [(row.outcome, row.step) for row in rows] == [("applied", 0), ("refused", 1)]
    assert "ValueError: again" in rows[1].reason
