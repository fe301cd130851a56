"""Runs a traced model in the predictor and, if it fails, decides what is to blame."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

from explorer.errors import ExplorerError
from explorer.executor.interpreter import Feeds
from explorer.formats.files import PathLike
from explorer.ir import Graph
from explorer.ir.legacy import is_legacy
from explorer.ir.op import OpLabel
from explorer.predictor.answer import Runner, Settings, is_bf16_pass, registered_name
from explorer.predictor.avoidance import Avoidance, Deletions
from explorer.predictor.judging import JudgedRun, Subject
from explorer.predictor.locating import Cut, Locator, as_pir
from explorer.predictor.report import PredictorReport
from explorer.predictor.runner import with_a_weight
from explorer.predictor.script import predictor_script
from explorer.reduce.reproduction import Reduction, write_reproduction
from explorer.replay.process import PaddleProcess

# It executes the ops that it folds, so a failure there is a kernel's.
_FOLDING = "constant_folding_pass"
# These match in nearly every program, and change no arithmetic.
_HOUSEKEEPING = (
    "add_shadow_output_after_dead_parameter_pass",
    "dead_code_elimination_pass",
    "replace_fetch_with_shadow_output_pass",
)


class Traced(NamedTuple):
    """What a trace knows. `wrong` holds the first wrong step's index for each pass that has one.

    `translated` is Paddle's own translation of a legacy `graph`.
    """

    graph: Graph
    samples: Sequence[Feeds]
    passes: Sequence[str] = ()
    wrong: Mapping[str, int] = {}
    failed_pass: str | None = None
    switched_off: Sequence[str] = ()
    translated: Graph | None = None


class Inquiry:
    def __init__(self, traced: Traced, runner: Runner, paddle: PaddleProcess | None = None) -> None:
        self._traced = traced
        self._paddle = paddle
        self._runner = runner
        self._subject = Subject(_runnable(traced.graph), traced.samples)
        bf16 = any(map(is_bf16_pass, [*traced.passes, traced.failed_pass or ""]))
        self._settings = Settings(bf16, tuple(map(registered_name, traced.switched_off)))
        self._suspects = [*traced.wrong, *filter(None, [traced.failed_pass])]

    @cached_property
    def _baseline(self) -> JudgedRun:
        # Feeds that the model cannot take are refused here, before Paddle is blamed for them.
        _ = self._subject.references
        return self._subject.attempt(self._runner, self._settings, timed=True)

    @property
    def _deletions(self) -> Deletions:
        return Deletions(self._subject, self._baseline, self._runner, self._settings)

    def avoid(self, pass_name: str | None) -> Avoidance:
        if pass_name is not None:
            if not isinstance(pass_name, str):
                raise ExplorerError(f"avoid takes a pass's name, not {type(pass_name).__name__}.")
            return self._deletions.of(registered_name(pass_name))
        if self._suspects:
            return self._deletions.best(self._suspects, None)
        return self.report().avoidance or Avoidance("There is no fault to avoid.")

    def report(self) -> PredictorReport:
        baseline = self._baseline
        report = PredictorReport(
            ok=not baseline.failed,
            version=self._runner.version,
            findings=(self._opening(baseline), *self._precision_note()),
            message=baseline.answer.message or None,
            drift=baseline.drift,
            latency_ms=baseline.answer.latency_ms,
        )
        if baseline.failed:
            return self._blame_a_step(report) or self._locate(report)
        if baseline.uncompared:
            report = _adding(replace(report, conclusive=False), baseline.uncompared)
        elif baseline.blind:
            report = self._look_further_in(report)
        if report.ok and self._suspects:
            return replace(report, avoidance=self._deletions.best(self._suspects, None))
        return report

    def _opening(self, attempt: JudgedRun) -> str:
        precision = " and bf16" if attempt.answer.used_bf16 else ""
        without = f", without {', '.join(self._settings.deleted)}" * bool(self._settings.deleted)
        who = f"Paddle {self._runner.version}'s predictor, with oneDNN{precision}{without},"
        if attempt.failed:
            return f"{who} {attempt.behaviour}."
        if attempt.uncompared:
            return f"{who} runs, but there is nothing to compare its values with."
        return f"{who} agrees with the executor. Error: {attempt.drift}."

    def _precision_note(self) -> list[str]:
        answer, notes = self._baseline.answer, []
        if self._settings.bf16 and answer.ending == "done" and not answer.used_bf16:
            notes.append("Paddle does not enable bf16 on this CPU, so no bf16 kernel was run.")
        if is_legacy(self._subject.graph):
            notes.append("It read the legacy program, and so ran its legacy passes, not PIR's.")
        return notes

    def _blame_a_step(self, report: PredictorReport) -> PredictorReport | None:
        """A wrong step is to blame, unless the predictor fails just the same without its pass."""
        baseline = self._baseline
        ran = [name for name in self._traced.wrong if name in baseline.answer.passes]
        if not ran or baseline.answer.stopped_in in ran:
            return None
        without = self._subject.attempt(self._runner, self._settings.without(*ran))
        if without.behaviour == baseline.behaviour:
            return None
        avoidance = self._deletions.best(ran, None)
        name = avoidance.pass_name if avoidance.pass_name in ran else ran[0]
        report = replace(report, kind="rewrite", pass_name=name, avoidance=avoidance)
        step = self._traced.wrong[str(name)]
        return _adding(report, f"The fault is a rewrite's: step {step}, of {name}, is wrong.")

    def _locate(self, report: PredictorReport) -> PredictorReport:
        baseline = self._baseline
        if baseline.answer.ending != "hang":
            for feeds in self._traced.samples:
                locator = self._locator(feeds)
                if cut := locator.narrow(locator.ops, baseline):
                    return self._blame(report, baseline, locator, cut)
        report = self._classify(report, baseline, "")
        reason = "no cut-down program fails in the same way"
        if baseline.answer.ending == "hang":
            reason = "each trial could take the whole time limit"
        report = _adding(report, f"No op is named, since {reason}.")
        return replace(report, avoidance=self._deletions.best(_stopped_in(baseline), None))

    def _look_further_in(self, report: PredictorReport) -> PredictorReport:
        outputs = ", ".join(map(str, self._baseline.blind))
        report = _adding(
            report,
            f"On these inputs output {outputs} could not have shown a wrong value: it varies no "
            "more than rounding may move it.",
        )
        locator = self._locator(self._traced.samples[0])
        for cut in locator.short_of_the_outputs():
            where = f"Cut off after {cut.ops[-1].label}, the model"
            if cut.attempt.mismatch and (small := locator.narrow(cut.ops, cut.attempt)):
                report = _adding(replace(report, ok=False), f"{where} {cut.attempt.behaviour}.")
                return self._blame(report, cut.attempt, locator, small, cut.subject)
            if not cut.attempt.failed and not cut.attempt.blind:
                return _adding(report, f"{where} agrees too. Error: {cut.attempt.drift}.")
        return _adding(replace(report, conclusive=False), "Give realistic feeds.")

    def _blame(
        self,
        report: PredictorReport,
        failure: JudgedRun,
        locator: Locator,
        cut: Cut,
        subject: Subject | None = None,
    ) -> PredictorReport:
        culprit = locator.culprit(cut)
        layer = f" ({culprit.layer})" if culprit.layer else ""
        translated = " of the translated program" * is_legacy(self._subject.graph)
        report = self._classify(report, cut.attempt, f" at {culprit.label}{layer}{translated}")
        labels = ", ".join(op.label for op in cut.ops)
        deletions = Deletions(subject or self._subject, failure, self._runner, self._settings)
        return replace(
            _adding(report, f"A program of only {labels} fails in the same way."),
            culprit=OpLabel.of(culprit),
            program=cut.subject.graph,
            feeds=cut.subject.samples[0],
            avoidance=deletions.best(_stopped_in(failure), cut.subject),
            _write=partial(self._write, cut, report.version),
        )

    def _write(self, cut: Cut, version: str, folder: PathLike) -> Reduction:
        subject = cut.subject
        fault = f"With oneDNN, the predictor {cut.attempt.behaviour}."
        script = predictor_script(fault, self._settings, subject.allowed(self._settings.bf16))
        program = with_a_weight(subject.graph) if version.startswith("3.0.") else subject.graph
        return write_reproduction(folder, program, subject.samples[0], script, self._paddle)

    def _classify(self, report: PredictorReport, failure: JudgedRun, place: str) -> PredictorReport:
        for name in _stopped_in(failure):
            report = replace(report, kind="rewrite", pass_name=name)
            return _adding(report, f"The fault is a rewrite's: {name} fails{place}.")
        finding = f"No rewrite in the trace explains it: a kernel fault{place}."
        known = {*self._traced.passes, *_HOUSEKEEPING}
        matched = (each for each, did in failure.answer.passes.items() if did)
        if unchecked := [each for each in matched if each not in known]:
            finding += f" Passes that matched but are not in the trace: {', '.join(unchecked)}."
        return _adding(replace(report, kind="kernel"), finding)

    def _locator(self, feeds: Feeds) -> Locator:
        graph = self._traced.translated or self._subject.graph
        return Locator(graph, feeds, self._runner, self._settings)


def _adding(report: PredictorReport, finding: str) -> PredictorReport:
    return replace(report, findings=(*report.findings, finding))


def _stopped_in(attempt: JudgedRun) -> list[str]:
    name = attempt.answer.stopped_in
    return [] if name is None or name == _FOLDING else [name]


def _runnable(graph: Graph) -> Graph:
    refusal = f"Cannot run {graph.name} in the predictor"
    if missing := graph.missing_weights:
        raise ExplorerError(
            f"{refusal}: it has no values for the weight {missing[0]!r}. Load it with params= "
            "naming its .pdiparams file."
        )
    if placed := next((op for op in graph if op.name.startswith("onednn_op.")), None):
        raise ExplorerError(
            f"{refusal}: {placed.label} is a oneDNN op, which Paddle cannot load. Give the model "
            "as it was before the passes."
        )
    if narrow := [name for name, value in graph.inputs.items() if value.dtype == "bfloat16"]:
        raise ExplorerError(
            f"{refusal}: Python cannot feed it the bfloat16 input {narrow[0]!r}. Export the model "
            "with a float32 input and a cast."
        )
    return graph if graph.sources else as_pir(graph)
