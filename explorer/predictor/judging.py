"""One run of the predictor, judged against the executor."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from explorer.errors import ExplorerError
from explorer.evaluate.drift import Drift, DriftMeter
from explorer.evaluate.outputs import SampleOutputs
from explorer.executor.chance import DRAWN, is_random
from explorer.executor.interpreter import Feeds
from explorer.executor.registry import Unsupported
from explorer.ir import Array, Graph
from explorer.passes.targets import GENERAL_PASSES, Setup
from explorer.predictor.answer import Answer, Runner
from explorer.predictor.tolerance import PaddleReference, Reference

# With oneDNN off, Paddle ignores a legacy model's list. With no placement, oneDNN runs no op.
UNOPTIMISED = Setup("onednn", (*GENERAL_PASSES[:3], "inplace_pass"), listed=())
_VERBS = {"error": "throws", "crash": "crashes", "hang": "hangs"}


@dataclass(frozen=True, slots=True)
class JudgedRun:
    """`blind` lists the outputs that could have shown no difference on any sample.

    `uncompared` says why there is nothing to compare with.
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
    """A program and its samples. The reference is run once, however often the predictor is."""

    def __init__(self, graph: Graph, samples: Sequence[Feeds]) -> None:
        self.graph = graph
        self.samples = samples
        # Why the executor cannot run the program, in which case unoptimised Paddle stands in.
        self.lacking: str | None = None
        self._references: list[Reference] | None = None

    def references(self, runner: Runner) -> list[Reference]:
        """One for each sample, or none if nothing can run the program."""
        if self._references is None and any(map(is_random, self.graph)):
            self.lacking, self._references = DRAWN, []
        if self._references is None:
            try:
                self._references = [Reference(self.graph, feeds) for feeds in self.samples]
            except Unsupported as problem:
                self.lacking, self._references = str(problem), []
                run = partial(self._unoptimised, runner)
                with suppress(Unsupported):
                    self._references = [
                        PaddleReference(self.graph, run, feeds) for feeds in self.samples
                    ]
        return self._references

    def _unoptimised(self, runner: Runner, samples: list[Feeds]) -> list[list[Array]]:
        answer = runner.run(self.graph, samples, UNOPTIMISED)
        if answer.ending != "done":
            raise Unsupported(answer.message)
        return answer.outputs

    def allowed(self, bf16: bool) -> list[float]:
        """The error that rounding explains in each output, on the first sample."""
        return self._references[0].allowed(bf16) if self._references and not self.lacking else []

    def attempt(
        self, runner: Runner, setup: Setup, timed: bool = False, twin: Graph | None = None
    ) -> JudgedRun:
        """`twin` is run in the program's place, and should give the same outputs."""
        answer = runner.run(twin or self.graph, self.samples, setup, timed)
        if answer.ending != "done" and not answer.passes and setup.listed != ():
            raise ExplorerError(
                f"Paddle {runner.version}'s predictor cannot load {self.graph.name}: "
                f"{answer.message.rstrip('.')}. Trace with backend='paddle', and name a Paddle "
                "that runs this model with paddle_python= (--paddle-python)."
            )
        if answer.ending != "done":
            return JudgedRun(answer)
        if not (references := self.references(runner)):
            return JudgedRun(answer, uncompared=self.lacking)
        rounds = answer.used_bf16 or (answer.used_int8 and self.lacking is not None)
        pairs = list(zip(references, answer.outputs, strict=True))
        found = [reference.judge(outputs, rounds) for reference, outputs in pairs]
        meters = (
            DriftMeter.of(
                SampleOutputs.of(self.graph, reference.outputs), SampleOutputs([*outputs])
            )
            for reference, outputs in pairs
        )
        drift = sum(meters, DriftMeter()).drift(simulated=False)
        mismatch = next((each.mismatch for each in found if each.mismatch), None)
        blind = tuple(i for i in found[0].blind if all(i in each.blind for each in found))
        return JudgedRun(answer, mismatch, drift, blind)
