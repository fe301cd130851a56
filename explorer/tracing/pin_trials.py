"""Measures sets of pins: in Paddle's real predictor where that can be done, or else in numpy."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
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


class SimulatedTrials:
    """`untried` says why the real predictor is not used."""

    def __init__(
        self, request: Request, history: History, baseline: Baseline, metric: Metric | None
    ) -> None:
        self._request, self._history = request, history
        self._baseline, self._metric = baseline, metric
        self.fences = Fences(history) if request.takes_fences else None
        self.untried = _NO_TARGET

    def allows(self, op_id: int) -> bool:
        return self.fences is None or self.fences.can_hold(op_id)

    def measure(self, ops: Sequence[int], report: Progress) -> PinSet:
        history = self._request.pinning(ops).run(self._history) if ops else self._history
        accuracy = measure_accuracy(self._baseline, history.result, self._metric, report)
        return PinSet(frozenset(ops), accuracy, history)


class RealTrials:
    """Each set is written into the model, which the predictor then optimises, runs and times."""

    untried = ""

    def __init__(
        self,
        request: Request,
        history: History,
        baseline: Baseline,
        metric: Metric | None,
        runner: Runner,
    ) -> None:
        self._request, self._given = request, [pin.id for pin in history.pins]
        self._baseline, self._metric, self._runner = baseline, metric, runner
        self.fences = Fences(history)
        self._first = self._run(())

    def allows(self, op_id: int) -> bool:
        return self.fences.can_hold(op_id)

    def measure(self, ops: Sequence[int], report: Progress) -> PinSet | None:
        """None if the predictor fails with these pins."""
        try:
            return self._run(ops) if ops else self._first
        except _NotRun:
            return None

    def _run(self, ops: Sequence[int]) -> PinSet:
        assert self._request.setup is not None
        model, feeds = self.fences.model([*self._given, *ops]), self._baseline.samples.feeds
        off = (switch.key for switch in self._request.off if switch.kind == "pass")
        answer = self._runner.run(runnable(model), feeds, self._request.setup.without(*off), True)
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
    simulated = SimulatedTrials(request, history, baseline, metric)
    if not request.takes_fences:
        yield simulated
    elif request.paddle is None and find_spec("paddle") is None:
        simulated.untried = "Paddle is not installed, so the pins were only simulated"
        yield simulated
    elif any(switch.kind != "pass" for switch in request.off):
        simulated.untried = "Paddle cannot switch off one pattern or match, as this trace does"
        yield simulated
    else:
        with open_predictor(request.paddle or PaddleProcess()) as runner:
            trials: SimulatedTrials | RealTrials = simulated
            try:
                trials = RealTrials(request, history, baseline, metric, runner)
            except (_NotRun, ExplorerError) as reason:
                simulated.untried = str(reason).rstrip(".")
            yield trials
