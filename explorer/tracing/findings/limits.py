"""Holds the outputs to the user's limits, or else to the outputs that the user expects."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

import numpy as np

from explorer.analysis.precision.accuracy import Accuracy, Metric, accuracy_of
from explorer.analysis.precision.goal import require_number
from explorer.check.closeness import Outliers
from explorer.check.verdict import LARGE_LOSS_DB, LOSSY
from explorer.errors import ExplorerError
from explorer.evaluate.drift import DriftMeter
from explorer.evaluate.outputs import SampleOutputs
from explorer.executor.call import Data
from explorer.executor.registry import REAL
from explorer.ir import Array, Graph
from explorer.predictor import PredictorReport
from explorer.predictor.tolerance import RELATIVE, Reference
from explorer.tracing.findings.evidence import Evidence, least_sqnr_db
from explorer.tracing.findings.finding import FAIL, INCONCLUSIVE, Finding

GIVEN, FINAL, MEASURED = "the model as given", "the final graph", "the real predictor"
_JITTERED_RUNS, _NOISE_MARGIN = 8, 16
# Between two CPUs or versions, as a share of an output's largest value.
_PADDLES_NOISE = 1e-3
_NOT_THE_PASSES = (
    "No pass is to blame. Make sure that the expected outputs belong to this model and these "
    "feeds, and are in the right order."
)


@dataclass(frozen=True)
class Limits:
    """`limit` bounds the metric's mean, or the largest difference if there is no metric."""

    min_sqnr: float | None = None
    metric: Metric | None = None
    limit: float | None = None

    def __post_init__(self) -> None:
        for name, value in (("--min-sqnr", self.min_sqnr), ("--limit", self.limit)):
            if value is not None:
                require_number(name, value, -math.inf)

    @property
    def are_set(self) -> bool:
        return self.min_sqnr is not None or self.limit is not None

    def breaches(self, accuracy: Accuracy) -> Iterator[str]:
        drift = accuracy.overall
        what, measured = "The largest difference", drift.max_abs
        if accuracy.metric is not None:
            what, measured = "The metric", accuracy.metric
        # Written so that a NaN breaks a limit.
        if self.limit is not None and not measured <= self.limit:
            yield f"{what}, {measured:.4g}, is over the limit of {self.limit:g}"
        if self.min_sqnr is not None and not drift.least_sqnr_db >= self.min_sqnr:
            place = (
                "" if drift.sqnr_db < self.min_sqnr else f" before the saturated {drift.saturated}"
            )
            sqnr = drift.least_sqnr_db if place else drift.sqnr_db
            if drift.measured_at and not place:
                place = f" of the tensors that enter {drift.measured_at}"
            yield f"The SQNR{place}, {sqnr:z.1f} dB, is under the limit of {self.min_sqnr:g}"


class Gate:
    """Both the model as given and the final graph must meet the limits, as must a `real` run."""

    def __init__(
        self, evidence: Evidence, limits: Limits, real: PredictorReport | None = None
    ) -> None:
        self.real = real if real and real.outputs and real.reference_outputs else None
        self.evidence = evidence
        self.limits = limits
        self.expected = evidence.samples.expected

    @property
    def stands_in(self) -> bool:
        """Whether Paddle's runs take the place of the executor's, which lacks a kernel."""
        return self.real is not None and bool(self.evidence.made_up)

    @property
    def reference_name(self) -> str:
        if self.expected is not None:
            return "the expected outputs"
        if self.real and self.stands_in:
            return self.real.reference
        return "the model with no rounding" if self.evidence.rounds else "the float32 run"

    @property
    def obstacle(self) -> str | None:
        """Why nothing can be measured."""
        if self.real and self.stands_in:
            return None if self.real.conclusive else "the real outputs could show nothing"
        made_up = self.evidence.made_up
        return "the outputs rest on made-up values" if made_up else self.evidence.blindness

    @cached_property
    def accuracies(self) -> dict[str, Accuracy]:
        """The model as given is left out where it is itself the reference."""
        evidence, references = self.evidence, self._references
        held = {FINAL: evidence.final}
        if self.expected is not None or evidence.rounds:
            held = {GIVEN: evidence.given, **held}
        if self.real:
            held = {} if self.stands_in else held
            held[MEASURED] = self._as_samples(self.real.outputs)
        found = {
            name: accuracy_of(zip(references, outputs, strict=True), self.limits.metric)
            for name, outputs in held.items()
        }
        if real := found.get(MEASURED):
            drifts = (replace(each, simulated=False) for each in (real.overall, real.worst))
            found[MEASURED] = replace(real, overall=next(drifts), worst=next(drifts))
        return found

    @cached_property
    def breaches(self) -> list[tuple[str, str]]:
        """Outputs that can show little may still show a breach. Made-up ones cannot."""
        is_real = self.stands_in or not self.evidence.made_up
        held = self.accuracies.items() if self.limits.are_set and is_real else ()
        return [(name, text) for name, accuracy in held for text in self.limits.breaches(accuracy)]

    def findings(self) -> list[Finding]:
        if self.limits.are_set:
            faults, doubt = [*self._broken_limits()], "The limit could not be measured"
        elif self.expected is not None:
            faults, doubt = [*self._unlike_expected()], "The expected outputs confirm nothing"
        else:
            return []
        if faults or not self.obstacle:
            return faults
        advice = "Deal with the finding above, and check again."
        return [Finding(INCONCLUSIVE, "limit", f"{doubt}, because {self.obstacle}.", advice)]

    def _as_samples(self, runs: Sequence[Sequence[Array]]) -> list[SampleOutputs]:
        return [SampleOutputs.of(self.evidence.history.first, each) for each in runs]

    def _broken_limits(self) -> Iterator[Finding]:
        for name, breach in self.breaches:
            summary = f"{breach}, for {name} against {self.reference_name}."
            if name == MEASURED:
                advice = "--verbose gives the drift after each pass, and --json each op's error."
            elif name == FINAL:
                advice = (
                    "--verbose gives the drift after each pass. For bf16, --pin keeps an op in "
                    "float32, and trace.repair finds the ops to pin."
                )
            elif self.expected is None:
                advice = "The quantisers cause this. --json or the Scales tab ranks their scales."
            else:
                advice = _NOT_THE_PASSES
            harm = self.accuracies[name].overall.least_sqnr_db
            yield Finding(FAIL, "limit", summary, advice, output_sqnr_db=harm)

    @cached_property
    def _references(self) -> list[SampleOutputs]:
        """Expected outputs have no logits, so those are still held to the model's own."""
        own = self.evidence.unrounded
        if self.real and self.stands_in:
            own = self._as_samples(self.real.reference_outputs)
        if self.expected is None:
            return own
        pairs = zip(own, self.expected, strict=True)
        return [each._replace(arrays=list(arrays)) for each, arrays in pairs]

    def _unlike_expected(self) -> Iterator[Finding]:
        evidence = self.evidence
        if self.real and self.stands_in:
            plain = self._as_samples(self.real.reference_outputs)
            meter = DriftMeter.over(self._references, plain)
            if any(each.mismatch or each.relative > _PADDLES_NOISE for each in meter.outputs):
                summary = "The outputs of unoptimised Paddle are unlike the expected ones: "
                summary += f"{meter.drift(simulated=False)}."
                yield Finding(FAIL, "limit", summary, _NOT_THE_PASSES)
        for name, outputs in (
            () if evidence.made_up else ((GIVEN, evidence.given), (FINAL, evidence.final))
        ):
            meter = DriftMeter.over(self._references, outputs)
            mismatch = self._given_mismatch(meter) if name == GIVEN else self._final_mismatch(meter)
            if mismatch:
                summary = f"The outputs of {name} are unlike the expected ones. {mismatch}."
                advice = _NOT_THE_PASSES if name == GIVEN else "See the findings about the steps."
                yield Finding(FAIL, "limit", summary, advice, output_sqnr_db=least_sqnr_db(meter))
                return

    def _given_mismatch(self, meter: DriftMeter) -> str | None:
        mismatch = self._mismatch(self.evidence.history.first)
        # A ruined quantiser would be its own excuse.
        return mismatch or (_too_far(meter) if self.evidence.rounds else None)

    def _final_mismatch(self, meter: DriftMeter) -> str | None:
        evidence = self.evidence
        if LOSSY not in evidence.verdicts:
            return self._mismatch(evidence.history.result) if evidence.end else None
        # bf16 explains whatever it costs, and so does a pass that only takes rounding away.
        is_bf16 = any(run.pass_.precision == "bf16" for run in evidence.history.runs)
        if is_bf16 or not _too_far(DriftMeter.over(evidence.unrounded, evidence.final)):
            return None
        return _too_far(meter)

    def _mismatch(self, graph: Graph) -> str | None:
        samples = self.evidence.samples.feeds
        for index, (feeds, expected) in enumerate(zip(samples, self.expected or (), strict=True)):
            try:
                mismatch = Reference(graph, feeds).judge(expected, bf16=False).mismatch
            except (ExplorerError, KeyError):
                # Only a wrong step leaves a graph that cannot run, and that is a finding already.
                return None
            if mismatch := mismatch or self._faint_mismatch(graph, index, expected):
                return f"In the expected ones of sample {index}, {mismatch}"
        return None

    def _faint_mismatch(self, graph: Graph, index: int, expected: list[Array]) -> str | None:
        """The predictor's tolerance follows the largest value, which could hide the small ones."""
        terms = self.evidence.samples.terms
        record = cache(partial(self.evidence.samples.record_one, graph, index, REAL, ()))

        def output(number: int, jitter: int = 0) -> Data:
            return terms.value(record(jitter).outputs[number])

        picked = self.evidence.given[index].picked
        for number, theirs in enumerate(() if self.evidence.rounds or picked else expected):
            ours = output(number)
            moved = (output(number, jitter) for jitter in range(1, _JITTERED_RUNS + 1))
            noises = ((ours, each) for each in moved if np.shape(each) == np.shape(ours))
            outliers = Outliers(ours, theirs, 1.0).above(RELATIVE).beyond(noises, _NOISE_MARGIN)
            if outliers and np.asarray(ours).dtype.kind == "f":
                return f"output {number} is {outliers.example()}"
        return None


def _too_far(meter: DriftMeter) -> str | None:
    sqnr = min((each.sqnr_db for each in meter.outputs if not each.integral), default=math.inf)
    if sqnr >= LARGE_LOSS_DB:
        return None
    return f"The SQNR is {sqnr:z.1f} dB, and rounding should leave {LARGE_LOSS_DB:g} dB or more"
