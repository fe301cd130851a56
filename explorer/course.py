"""The exercises on writing a pass: small graphs, and what a rule must make of each."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from explorer.building import Builder
from explorer.errors import ExplorerError
from explorer.ir import Graph, Value
from explorer.rewrite import Pass, Rule
from explorer.tracing import Trace, trace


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


def check(number: int, answer: Rule | Pass) -> Trace | None:
    """Say whether `answer` solves an exercise. If it goes wrong, gives the trace that shows how."""
    if number not in EXERCISES:
        raise ExplorerError(f"There is no exercise {number!r}. They are 1 to {len(EXERCISES)}.")
    hint, cases = EXERCISES[number]
    traces = [trace(case.graph(), [answer]) for case in cases]
    if not any(each.steps or _reasons(each) for each in traces):
        print(f"Exercise {number} is not solved yet. Hint: {hint}")
        return None
    for case, tried in zip(cases, traces, strict=True):
        if fault := _fault(case, tried):
            print(f"Not yet. On {case.title}, {fault}")
            return tried
    print(f"Exercise {number} is solved: the rule is right on all {len(cases)} graphs.")
    return None


def _reasons(tried: Trace) -> list[str]:
    return [refusal.reason for run in tried.history.runs for refusal in run.refusals]


def _fault(case: Case, tried: Trace) -> str | None:
    for step in tried.steps:
        if step.verdict not in ("exact", "close"):
            return f"step {step.index} is {step.verdict}. {step.verdict.reason}"
    if case.left is None:
        return None
    if not tried.steps:
        reason = next(iter(_reasons(tried)), "it returned nothing")
        return f"the rule should match, but {reason}."
    left = tuple(op.kind for op in tried.result if op.inputs and op.kind != "fetch")
    if left != case.left:
        return f"it leaves {', '.join(left)}, where {', '.join(case.left)} would do."
    return None
