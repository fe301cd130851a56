"""Gathers a trace's findings, once."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from explorer.analysis.precision.prices import Pricer
from explorer.analysis.scales import Scales
from explorer.check.checker import Checker
from explorer.check.verdict import WRONG
from explorer.errors import ExplorerError
from explorer.evaluate.drift import Drift
from explorer.formats.files import weights_remedy
from explorer.predictor import PredictorReport
from explorer.predictor.report import NO_BF16
from explorer.progress import Progress, reporter
from explorer.tracing.findings import steps
from explorer.tracing.findings.evidence import Evidence
from explorer.tracing.findings.finding import (
    INCONCLUSIVE,
    NOTE,
    PASS,
    WARN,
    Finding,
    outcome_of,
    ranked,
)
from explorer.tracing.findings.foreseen import foreseen_faults
from explorer.tracing.findings.limits import Gate, Limits
from explorer.tracing.findings.losses import losses
from explorer.tracing.findings.predictor import known_faults, measured_line, with_the_predictor
from explorer.tracing.findings.scales import flagged_scales
from explorer.words import count, listed

_WEIGHING = "Measuring the harm to the outputs"


class Review:
    """The findings also tell of `predictor`, once the real one has been run.

    With `predict`, running it is part of the review. `unfollowed` names settings of that
    predictor which the trace leaves out. Without `may_use_int8`, no back end will miss a scale.
    With `imitates`, built-in passes stand in for a predictor's: its known faults are listed.
    """

    def __init__(
        self,
        checker: Checker,
        scales: Scales,
        pricer: Callable[[], Pricer],
        predict: Callable[[], PredictorReport] | None = None,
        unfollowed: Sequence[str] = (),
        may_use_int8: bool = True,
        imitates: bool = False,
        remark_on_pins: Callable[[], str] = str,
    ) -> None:
        self._remark_on_pins = remark_on_pins
        self._imitates = imitates
        self._may_use_int8 = may_use_int8
        self._unfollowed = unfollowed
        self._predict = predict
        self._trouble: str | None = None
        self._checker = checker
        self._scales = scales
        self._pricer = pricer
        self._found: list[Finding] | None = None
        self.limits = Limits()
        self.predictor: PredictorReport | None = None

    @property
    def is_done(self) -> bool:
        return self._found is not None

    @cached_property
    def evidence(self) -> Evidence:
        self._checker.check()
        return Evidence(self._checker)

    @cached_property
    def gate(self) -> Gate:
        """Set `limits` before anything is asked."""
        if self._predict and self.predictor is None:
            try:
                self.predictor = self._predict()
            except ExplorerError as error:
                self._trouble = str(error)
        return Gate(self.evidence, self.limits, self.predictor if self._predict else None)

    @property
    def measured(self) -> str:
        """What the real kernels gave, in one line. It is empty if they were not run."""
        if self.predictor is None:
            return ""
        drifts = [] if self.evidence.made_up else self._checker.drifts[-1:]
        return measured_line(self.predictor, next(map(self.figures, drifts), None))

    def findings(self, progress: Progress | None = None) -> list[Finding]:
        if self._found is None:
            self._checker.check(progress=progress)
            with reporter(progress, _WEIGHING) as report, self._checker.defects.suspected():
                found = []
                for finding in self._gather(lambda *_: report(0.0, _WEIGHING)):
                    found.append(finding)
                    report(0.0, _WEIGHING)
                self._found = found
        return [
            self._marked(each) for each in ranked(with_the_predictor(self._found, self.predictor))
        ]

    @property
    def headline(self) -> str:
        """One sentence that says what the outcome means here."""
        findings, verdicts = self.findings(), self._checker.verdicts
        outcome = outcome_of(findings)
        if outcome == PASS:
            checked = "No step is wrong" if verdicts else "No pass changes the model"
            agrees = ", the real predictor agrees" * (self.predictor is not None)
            return f"{checked}{agrees}, and no large loss was found."
        if outcome == INCONCLUSIVE:
            return "No fault was found, but the outputs could not be checked."
        number = sum(finding.severity == outcome for finding in findings)
        if outcome == WARN:
            return f"No step is wrong, but see {count(number, 'warning')}."
        return f"Found {count(number, 'fault')}."

    def require_not_foreseen(self) -> None:
        """Before saying that there is nothing to reduce."""
        if self._imitates and next(foreseen_faults(self.evidence), None):
            raise ExplorerError(
                "This fault is in Paddle itself, so only its predictor can show it on a smaller "
                "program. Add backend='paddle' (--backend paddle), and reduce that."
            )

    def figures(self, drift: Drift) -> str:
        is_seeded = self._has_seeded_inputs and not drift.note
        text = str(drift) if not drift.is_none or drift.note or drift.saturated else "no difference"
        return f"{text}; on seeded inputs" if is_seeded else text

    @property
    def _has_seeded_inputs(self) -> bool:
        return self._checker.samples.seeded and bool(self._checker.history.first.inputs)

    def _marked(self, finding: Finding) -> Finding:
        has_figures = (
            finding.kind not in ("unchecked", "crash") and finding.severity != INCONCLUSIVE
        )
        if self._has_seeded_inputs and has_figures:
            return replace(finding, summary=f"{finding.summary} The inputs are seeded, not real.")
        return finding

    def _gather(self, report: Progress) -> Iterator[Finding]:
        evidence = self.evidence
        yield from steps.failed_pass(evidence.history)
        if self._imitates:
            yield from foreseen_faults(evidence)
        yield from steps.wrong_steps(evidence)
        if not self.gate.stands_in:
            yield from _obstacles(evidence)
        if self._trouble:
            summary = "The predictor's kernels were not run."
            yield Finding(INCONCLUSIVE, "unchecked", summary, self._trouble)
        if self._predict and self.predictor and self.predictor.lacks_bf16:
            advice = (
                "The steps are those of float32. Check on a CPU with AVX-512, or simulate bf16: "
                "leave out --backend paddle. For a legacy model, use --passes bf16 and no target."
            )
            yield Finding(INCONCLUSIVE, "unchecked", NO_BF16, advice)
        if self._unfollowed:
            summary = f"A fault could lie in what was not followed: {listed(self._unfollowed)}."
            advice = "Run your predictor with and without that, and compare its outputs."
            yield Finding(WARN, "unchecked", summary, advice)
        yield from self.gate.findings()
        yield from steps.hidden_moves(evidence)
        yield from flagged_scales(evidence, self._scales, self._may_use_int8, report)
        yield from losses(evidence, self._scales, self._pricer(), report)
        if not evidence.made_up and (remark := self._remark_on_pins()):
            yield Finding(NOTE, "loss", remark, "trace.repair looks for pins that work together.")
        yield from steps.unchecked_steps(evidence)
        if not (self._predict or self._imitates):
            yield from known_faults(evidence.history.result)


def _obstacles(evidence: Evidence) -> Iterator[Finding]:
    if evidence.made_up:
        summary = f"The outputs rest on made-up values, because {evidence.made_up.rstrip('.')}."
        advice = "The steps before that op are still checked. Only Paddle can check the outputs."
        if evidence.history.first.missing_weights:
            advice = weights_remedy(evidence.history.first)
        yield Finding(INCONCLUSIVE, "unchecked", summary, advice)
    elif evidence.blindness and WRONG not in evidence.verdicts:
        summary = f"The outputs can show very little, because {evidence.blindness}."
        advice = "Give feeds with real values, on which the outputs vary."
        yield Finding(INCONCLUSIVE, "unchecked", summary, advice)
