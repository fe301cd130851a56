"""A rule that misbehaves is one failed step. The steps before it, and the caller's graph, stay."""

import sys
import threading

import numpy as np
import pytest

import explorer
from explorer import Builder, Pass, rule
from explorer.ir import Block
from explorer.rewrite import Cursor
from explorer.rewrite.watchdog import OutOfTime


def model():
    b = Builder()
    x = b.op("sin", b.op("matmul", b.input("x", [2, 3]), b.weight("w", np.eye(3))))
    x = b.op("transpose", x, perm=[1, 0])
    for name in ("tanh", "exp", "sqrt"):
        x = b.op(name, x)
    graph = b.finish(x)
    graph.weights["w"] = np.eye(3, dtype=np.float32)
    return graph


def state(graph):
    return str(graph), {name: array.tolist() for name, array in graph.weights.items()}


@rule("sin")
def sound(op, match):
    return match.build("scale", match.build("sin_", match.build("assign", op.inputs[0])), 1)


def spin(op, match):
    while True:
        try:
            op.label.upper()
        except Exception:
            continue


def build_for_ever(op, match):
    while True:
        match.build("relu", op.inputs[0])


def rename_then_edit(op, match):
    op.name = "pd_op.relu"
    match.set_attrs(op, perm=[0, 1])


def rename_then_refuse(op, match):
    op.name = "pd_op.relu"
    match.refuse("no")


FAULTS = [
    (lambda op, match: 1 / 0, "it raised ZeroDivisionError"),
    (lambda op, match: sys.exit(1), "it raised SystemExit"),
    (lambda op, match: op, "where a value belongs. Use its .output"),
    (lambda op, match: True, "it gave True where a value belongs"),
    (lambda op, match: match.build("add", op.output, op.inputs[0]), "do not broadcast"),
    (lambda op, match: op.attrs["perm"].reverse(), "changed an attribute's list in place"),
    (lambda op, match: match.graph.weights["w"].fill(0), "read-only"),
    (lambda op, match: match.graph.weights.clear(), "changed graph.weights directly"),
    (lambda op, match: setattr(op, "attrs", {}), "changed transpose #4 directly"),
    (lambda op, match: setattr(op.output, "type", None), "changed transpose #4 directly"),
    (lambda op, match: op.next.set_inputs(op.inputs), "directly"),
    (lambda op, match: setattr(op.block.last.previous, "name", "x"), "changed sqrt #7 directly"),
    (lambda op, match: match.graph.remove(op.block.last), "removed an op directly"),
    (rename_then_edit, "changed transpose #4 directly"),
    (rename_then_refuse, "changed transpose #4 directly"),
    (lambda op, match: match.set_attrs(op, perm={1, 0}), "which no op can hold"),
    (lambda op, match: op.next.next.output, "read exp #6, which is not computed by then"),
    (lambda op, match: match.erase(op), "which tanh #5 still reads"),
    (lambda op, match: match.erase(op.block.last), "which hands back an output"),
    (spin, "it was still running after 0.2 s"),
    (build_for_ever, "it was still running after 0.2 s"),
]


@pytest.mark.parametrize(("function", "problem"), FAULTS)
def test_a_fault_is_a_failed_step(function, problem):
    graph = model()
    start = state(graph)
    faulty = rule("transpose", seconds=0.2 if "running" in problem else 60)(function)
    trace = explorer.trace(graph, [Pass("mine", [sound, faulty]), "clean"])
    first, failed, *later = trace.steps
    assert [first.verdict, failed.verdict] == ["exact", "wrong"]
    assert problem in failed.summary
    assert [step.verdict for step in later] == ["exact"]
    assert state(Cursor(trace.history).seek(len(trace.steps))) == state(trace.result)
    assert state(graph) == state(trace.history.first) == start
    assert failed._repr_html_()


@pytest.mark.parametrize(
    "function",
    [spin, lambda op, match: op.attrs["perm"].reverse(), lambda op, match: op.next.next.output],
)
def test_a_faulty_rule_is_not_offered_as_a_match(function):
    graph = model()
    trace = explorer.trace(graph, [sound, rule("transpose", seconds=0.2)(function)])
    assert [match.rule for match in trace.matches(0)] == ["sound"]
    assert state(graph) == state(model())


def swap(old, new):
    return rule(old)(lambda op, match: match.build(new, op.inputs[0]))


@pytest.mark.parametrize(
    "rules",
    [
        [swap("sin", "cos"), swap("cos", "sin")],
        [rule("sin")(lambda op, match: match.build("sin", match.build("sin", op.inputs[0])))],
    ],
)
def test_rules_that_never_finish_are_stopped(rules):
    trace = explorer.trace(model(), Pass("mine", rules))
    assert "it was still matching after" in trace.steps[-1].summary
    assert len(trace.steps) < 150
    assert state(trace.steps[-1].after) == state(trace.result)


def test_a_pass_that_finishes_in_its_last_scan_is_not_blamed():
    trace = explorer.trace(model(), Pass("mine", [swap("sin", "cos"), swap("cos", "tan")], scans=2))
    assert len(trace.steps) == 2 and not trace.history.runs[0].notes


def test_a_misspelt_op_is_pointed_out():
    (run,) = explorer.trace(model(), swap("transpos", "relu")).history.runs
    assert run.notes == [
        "The graph has no transpos, so no rule was tried. Did you mean 'transpose'?"
    ]


def test_an_interrupt_reaches_the_caller():
    @rule("sin")
    def interrupted(op, match):
        match.build("cos", op.inputs[0])
        raise KeyboardInterrupt

    graph = model()
    with pytest.raises(KeyboardInterrupt):
        explorer.trace(graph, interrupted)
    assert state(graph) == state(model())


def stopped_half_way(interruption):
    def link(*_):
        raise interruption

    @rule("sin")
    def stopped(op, match):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Block, "link", link)
            match.build("cos", op.inputs[0])

    return stopped


def test_an_op_left_half_made_does_not_hide_the_time_limit():
    trace = explorer.trace(model(), stopped_half_way(OutOfTime))
    assert "it was still running after" in trace.steps[0].summary
    assert state(trace.result) == state(model())


def test_an_op_left_half_made_does_not_hide_an_interrupt():
    with pytest.raises(KeyboardInterrupt):
        explorer.trace(model(), stopped_half_way(KeyboardInterrupt))


def test_the_time_limit_holds_in_a_thread():
    traces, faulty = [], rule("sin", seconds=0.2)(spin)
    thread = threading.Thread(target=lambda: traces.append(explorer.trace(model(), faulty)))
    thread.daemon = True
    thread.start()
    thread.join(60)
    assert "still running" in traces[0].steps[0].summary
