"""The exercises on writing a pass: small graphs, and what a rule must make of each."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from explorer.building import Builder
from explorer.errors import ExplorerError
from explorer.executor.registry import KERNELS
from explorer.fuzz.challenging import Search
from explorer.fuzz.clues import clues_in
from explorer.fuzz.subjects import Subject
from explorer.ir import Graph, Value
from explorer.progress import reporter
from explorer.rewrite import Pass, Rule
from explorer.rewrite.near_names import mistyped
from explorer.tracing import Trace, trace

# A count, and not the clock, ends the search, so that one answer always gets one mark.
_PROGRAMS, _MOST_SECONDS = 150, 60


class Case(NamedTuple):
    """`left` names the ops that compute the result afterwards. None means that all must stay."""

    title: str
    body: Callable[[Builder, Value], Value]
    left: tuple[str, ...] | None = None

    def graph(self) -> Graph:
        builder = Builder(self.title)
        return builder.finish(self.body(builder, builder.input("x", [2, 3, 6, 6])))


class Exercise(NamedTuple):
    hint: str
    cases: list[Case]


def _times(factor: float | list[float] | np.ndarray) -> Callable[[Builder, Value], Value]:
    return lambda b, x: b.op("multiply", b.op("tanh", x), factor)


def _best(softmax_axis: int, argmax_axis: int) -> Callable[[Builder, Value], Value]:
    return lambda b, x: b.op("argmax", b.op("softmax", x, axis=softmax_axis), axis=argmax_axis)


def _normalised(epsilon: float = 1e-5, stride: int = 1) -> Callable[[Builder, Value], Value]:
    def body(b: Builder, x: Value) -> Value:
        random = np.random.default_rng(0)
        conv = b.op("conv2d", x, random.normal(size=(4, 3, 3, 3)), strides=[stride, stride])
        return b.op("batch_norm", conv, *random.uniform(0.5, 2, (4, 4)), epsilon=epsilon)

    return body


EXERCISES = {
    1: Exercise(
        "match.constant(y) gives y as a numpy array. Require that it is all ones, and return x.",
        [
            Case("tanh(x) * 1", _times(1), ("tanh",)),
            Case("tanh(x) * 2", _times(2)),
            Case("tanh(x) * [1, 1, 1, 1, 1, 3]", _times([1, 1, 1, 1, 1, 3])),
            Case("tanh(x) * ones of a larger shape", _times(np.ones((5, 1, 1, 1, 1)))),
        ],
    ),
    2: Exercise(
        'Find the sigmoid with match.producer, and return match.build("swish", ...).',
        [
            Case(
                "sigmoid(x) * x", lambda b, x: b.op("multiply", b.op("sigmoid", x), x), ("swish",)
            ),
            Case(
                "sigmoid(x) * tanh(x)",
                lambda b, x: b.op("multiply", b.op("sigmoid", x), b.op("tanh", x)),
            ),
            Case(
                "x * sigmoid(x)", lambda b, x: b.op("multiply", x, b.op("sigmoid", x)), ("swish",)
            ),
        ],
    ),
    3: Exercise(
        "softmax has its axis in attrs, but argmax has it as a constant second operand.",
        [
            Case("argmax(softmax(x, axis=1), axis=1)", _best(1, 1), ("argmax",)),
            Case("argmax(softmax(x, axis=1), axis=2)", _best(1, 2)),
            Case("argmax(softmax(x, axis=-1), axis=3)", _best(-1, 3), ("argmax",)),
        ],
    ),
    4: Exercise(
        "Build a conv2d on filters * factor.reshape(-1, 1, 1, 1), and add the shift to it.",
        [
            Case("batch_norm(conv2d(x))", _normalised(), ("conv2d", "add")),
            Case("batch_norm(conv2d(x), epsilon=0.5)", _normalised(0.5), ("conv2d", "add")),
            Case("batch_norm(conv2d(x, strides=2))", _normalised(stride=2), ("conv2d", "add")),
        ],
    ),
}


class Marked(Trace):
    """The trace that `check` gives. It shows nothing by itself, and is true if it has a fault."""

    has_fault = False

    def __bool__(self) -> bool:
        return self.has_fault

    def _ipython_display_(self) -> None:
        """`check` has printed what there is to say."""


def check(number: int, answer: Rule | Pass) -> Marked:
    """Say whether `answer` solves an exercise, on fixed graphs and then on generated ones.

    `explore` opens the result: the graph on which the answer goes wrong, or else the first.
    """
    if number not in EXERCISES:
        raise ExplorerError(f"There is no exercise {number!r}. They are 1 to {len(EXERCISES)}.")
    hint, cases = EXERCISES[number]
    subject = Subject.of(answer)
    traces = [trace(case.graph(), [answer]) for case in cases]
    if all(map(_is_empty, subject.rules)):
        return _marked(traces[0], f"Exercise {number} is not solved yet. Hint: {hint}", False)
    for case, tried in zip(cases, traces, strict=True):
        if fault := _fault(case, tried):
            slip = _slip(subject.rules, case, tried)
            return _marked(tried, f"Not yet. {slip or f'On {case.title}, {fault}'}", True)
    with reporter(text="Trying generated programs") as report:
        found = Search(subject).run(report, _MOST_SECONDS, _PROGRAMS, most=1)
    for each in found.counterexamples:
        lines = [f"Not yet. {each.summary}", each.step.verdict.reason]
        lines += [f"The program is {each.formula}."] * (each.formula not in each.summary)
        return _marked(each.trace, "\n".join(lines), True)
    solved = f"Exercise {number} is solved: the rule is right on all {len(cases)} graphs"
    challenged = ", and on the generated ones that it matched" * bool(found.matched)
    return _marked(traces[0], f"{solved}{challenged}.", False)


def _marked(tried: Trace, message: str, has_fault: bool) -> Marked:
    print(message)
    marked = Marked(tried.history, tried.samples, tried.request)
    marked.has_fault = has_fault
    return marked


def _is_empty(rule: Rule) -> bool:
    """Whether its body is still `...`."""
    code = getattr(rule.function, "__code__", None)
    return code is not None and not code.co_names and code.co_nlocals == code.co_argcount


def _slip(rules: Sequence[Rule], case: Case, tried: Trace) -> str | None:
    """A mistyped op or a forgotten `return`, which would otherwise look like a deeper fault."""
    kinds = {op.kind for op in tried.history.first} | {*(case.left or ())}
    run = tried.history.runs[-1]
    if run.remarks:
        last = [op.kind for op in tried.history.first][-2]
        return f"{run.remarks[0]} In this exercise, write @rule({last!r})."
    effects = [step.rewrite.edit.effect() for step in tried.steps]
    made = [state.name for each in effects for state in each.added.values()]
    wished = [name for refusal in run.refusals if refusal.wish for name in refusal.wish.names]
    if typo := mistyped([*wished, *made], KERNELS):
        return typo
    words = [word for rule in rules for word in clues_in(rule).words if word not in KERNELS]
    if typo := mistyped(filter(str.isidentifier, words), kinds, likeness=0.8):
        return typo
    changes = any(each.removed or each.changed or each.redirected for each in effects)
    only_builds = not changes and any(each.added for each in effects)
    if only_builds or not (tried.steps or run.refusals):
        return (
            f"On {case.title}, the rule does not refuse, but nothing takes the place of the op. "
            "Did you forget `return` before the new value?"
        )
    return None


def _fault(case: Case, tried: Trace) -> str | None:
    for step in tried.steps:
        if step.verdict not in ("exact", "close"):
            return f"step {step.index} is {step.verdict}. {step.verdict.reason}"
    if case.left is None:
        return None
    if not tried.steps:
        reasons = (refusal.reason for run in tried.history.runs for refusal in run.refusals)
        return f"the rule should match, but {next(reasons, 'it returned nothing')}."
    left = tuple(op.kind for op in tried.result if op.inputs and op.kind != "fetch")
    if left != case.left:
        return f"it leaves {', '.join(left)}, where {', '.join(case.left)} would do."
    return None
