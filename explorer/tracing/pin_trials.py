"""Measures sets of pins: in Paddle's real predictor where that can be done, or else in numpy."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec

from explorer.analysis.precision.accuracy import Metric, accuracy_of, measure_accuracy
from explorer.analysis.precision.baseline import Baseline
from explorer.analysis.precision.fences import Fences
from explorer.analysis.precision.pin_search import PinSet
from explorer.errors import ExplorerError
from explorer.evaluate.outputs import SampleOutputs
from explorer.predictor.answer import Runner
from explorer.predictor.runnable import runnable
from explorer.predictor.runner import open_predictor
from explorer.progress import Progress
from explorer.replay.process import PaddleProcess
from explorer.rewrite import History
from explorer.tracing.request import Request

_NO_TARGET = (
    "these passes are not those of Paddle's predictor. Use target='bf16' for a repair that the "
    "predictor honours"
)
_NO_PADDLE = "Paddle is not installed, so the pins were only simulated"
_NO_SWITCH = "Paddle cannot switch off one pattern or match, as this trace does"


@dataclass(frozen=True)
class SimulatedTrials:
    """`untried` says why the real predictor is not used."""

    request: Request
    history: History
    baseline: Baseline
    metric: Metric | None
    fences: Fences | None
    untried: str

    def measure(self, ops: Sequence[int], report: Progress) -> PinSet:
        history = self.request.pinning(ops).run(self.history) if ops else self.history
        accuracy = measure_accuracy(self.baseline, history.result, self.metric, report)
        return PinSet(frozenset(ops), accuracy, history)


class RealTrials:
    """Each set is written into the model, which the predictor then optimises, runs and times."""

    untried = ""

    def __init__(
        self,
        request: Request,
        fences: Fences,
        baseline: Baseline,
        metric: Metric | None,
        runner: Runner,
    ) -> None:
        assert request.setup is not None
        self._setup = request.setup.without(*(switch.key for switch in request.off))
        self.fences, self._baseline, self._metric, self._runner = fences, baseline, metric, runner
        self._first = self._run(())

    def measure(self, ops: Sequence[int], report: Progress) -> PinSet | None:
        """None if the predictor fails with these pins."""
        try:
            return self._run(ops) if ops else self._first
        except _NotRun:
            return None

    def _run(self, ops: Sequence[int]) -> PinSet:
        model, feeds = self.fences.model(ops), self._baseline.samples.feeds
        answer = self._runner.run(runnable(model), feeds, self._setup, True)
        if answer.ending != "done":
            raise _NotRun("Paddle's predictor fails on this model. trace.run_predictor() says why")
        if not answer.used_bf16:
            raise _NotRun("Paddle does not enable bf16 on this CPU, which lacks AVX-512")
        pairs = (
            (self._baseline.outputs(index), SampleOutputs.of(model, arrays))
            for index, arrays in enumerate(answer.outputs)
        )
        accuracy = accuracy_of(pairs, self._metric, simulated=False)
        return PinSet(frozenset(ops), accuracy, None, answer.latency_ms)


class _NotRun(Exception):
    pass


@contextmanager
def open_trials(
    request: Request, history: History, baseline: Baseline, metric: Metric | None
) -> Iterator[SimulatedTrials | RealTrials]:
    fences = Fences(history) if request.takes_fences else None
    simulated = partial(SimulatedTrials, request, history, baseline, metric, fences)
    if fences is None:
        yield simulated(_NO_TARGET)
    elif request.paddle is None and find_spec("paddle") is None:
        yield simulated(_NO_PADDLE)
    elif any(switch.kind != "pass" for switch in request.off):
        yield simulated(_NO_SWITCH)
    else:
        with open_predictor(request.paddle or PaddleProcess()) as runner:
            trials: SimulatedTrials | RealTrials
            try:
                trials = RealTrials(request, fences, baseline, metric, runner)
            except (_NotRun, ExplorerError) as reason:
                trials = simulated(str(reason).rstrip("."))
            yield trials
