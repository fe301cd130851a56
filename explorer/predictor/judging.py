"""One run of the predictor, judged against the executor."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from explorer.errors import ExplorerError
from explorer.evaluate.drift import Drift, measure_drift
from explorer.executor.interpreter import Feeds
from explorer.executor.registry import Unsupported
from explorer.ir import Graph
from explorer.predictor.answer import Answer, Runner, Settings
from explorer.predictor.tolerance import Reference

_VERBS = {"error": "throws", "crash": "crashes", "hang": "hangs"}


@dataclass(frozen=True, slots=True)
class JudgedRun:
    """`blind` lists the outputs that could have shown no difference on any sample.

    `uncompared` says why the executor gave nothing to compare with.
    """

    answer: Answer
    mismatch: str | None = None
    drift: Drift | None = None
    blind: tuple[int, ...] = ()
    uncompared: str | None = None

    @property
    def failed(self) -> bool:
        return self.answer.ending != "done" or self.mismatch is not None

    @property
    def symptom(self) -> tuple[str, str | None, str] | None:
        """What stays the same when a failing program is cut down. Sizes and addresses do not."""
        answer = self.answer
        if not self.failed:
            return None
        return answer.ending, answer.stopped_in, re.sub(r"0x\w+|-?\d+", "", answer.message)

    @property
    def behaviour(self) -> str:
        """Completes "The predictor ...", for an attempt that failed."""
        answer = self.answer
        if answer.ending == "done":
            return f"gives wrong values: {self.mismatch}"
        where = f" in {answer.stopped_in}" if answer.stopped_in else ""
        return f"{_VERBS[answer.ending]}{where}: {answer.message.rstrip('.')}"


class Subject:
    """A program and its samples. The executor runs them once, however often the predictor does."""

    def __init__(self, graph: Graph, samples: Sequence[Feeds]) -> None:
        self.graph = graph
        self.samples = samples

    @cached_property
    def references(self) -> list[Reference] | str:
        """One for each sample, or the reason why the executor cannot run the program."""
        try:
            return [Reference(self.graph, feeds) for feeds in self.samples]
        except Unsupported as problem:
            return str(problem)

    def allowed(self, bf16: bool) -> list[float]:
        """The error that rounding explains in each output, on the first sample."""
        return [] if isinstance(self.references, str) else self.references[0].allowed(bf16)

    def attempt(self, runner: Runner, settings: Settings, timed: bool = False) -> JudgedRun:
        answer = runner.run(self.graph, self.samples, settings, timed)
        if answer.ending != "done" and not answer.passes:
            raise ExplorerError(
                f"Paddle {runner.version}'s predictor cannot load {self.graph.name}: "
                f"{answer.message.rstrip('.')}. Trace with backend='paddle', and name a Paddle 3 "
                "that runs this model with paddle_python= (--paddle-python)."
            )
        if answer.ending != "done":
            return JudgedRun(answer)
        if isinstance(self.references, str):
            return JudgedRun(answer, uncompared=self.references)
        pairs = list(zip(self.references, answer.outputs, strict=True))
        found = [reference.judge(outputs, answer.used_bf16) for reference, outputs in pairs]
        ours = [output for reference in self.references for output in reference.outputs]
        drift = measure_drift(ours, [a for outputs in answer.outputs for a in outputs], False)
        mismatch = next((each.mismatch for each in found if each.mismatch), None)
        blind = tuple(i for i in found[0].blind if all(i in each.blind for each in found))
        return JudgedRun(answer, mismatch, drift, blind)
