"""A stand-in for Paddle's predictor: the executor, with a fault planted in it."""

import numpy as np

from explorer.executor.interpreter import Interpreter
from explorer.ir import Builder
from explorer.predictor import Inquiry, Traced
from explorer.predictor.answer import Answer
from tests.support.small import normal

PIPELINE = ("idle_pass", "fuse_pass", "placement_pass")


class FakePredictor:
    """`spoil(op, result)` changes results, and `fails(graph)` may give an ending and a message.

    Deleting a pass in `cures` removes both.
    """

    version = "0.0"

    def __init__(self, spoil=None, fails=None, cures=("placement_pass",), stops_in=None):
        self.spoil, self.fails, self.cures, self.stops_in = spoil, fails, cures, stops_in
        self.runs = []

    def run(self, graph, samples, settings, timed=False):
        self.runs.append(settings)
        names = [*PIPELINE, *(["cpu_bfloat16_pass"] if settings.target == "bf16" else [])]
        passes = {name: name != "idle_pass" for name in names if name not in settings.deleted}
        cured = bool(set(self.cures) & set(settings.deleted))
        if self.fails and not cured and (failure := self.fails(graph)):
            return Answer(*failure, passes=passes, stopped_in=self.stops_in)
        spoil = None if cured else self.spoil
        outputs = [_Spoilt(graph, feeds, spoil).run() for feeds in samples]
        latency = 1.0 + sum(PIPELINE.index(n) for n in settings.deleted if n in PIPELINE)
        return Answer("done", "", outputs, passes, None, latency if timed else None)


class _Spoilt(Interpreter):
    def __init__(self, graph, feeds, spoil):
        super().__init__(graph, feeds)
        self.spoil = spoil

    def compute(self, op):
        first, *others = super().compute(op)
        return [np.asarray(self.spoil(op, first)) if self.spoil else first, *others]


def chain(*kinds):
    b = Builder("chain")
    value = b.input("x", (4, 4))
    for kind in kinds:
        value = b.op(kind, value)
    return b.finish(value)


def inquiry(graph, predictor, samples=None, **known):
    known.setdefault("passes", PIPELINE)
    return Inquiry(Traced(graph, samples or [{"x": normal(4, 4)}], **known), predictor)
