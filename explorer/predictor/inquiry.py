"""Runs a traced model in the predictor and, if it fails, decides what is to blame."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

from explorer.analysis.table import Table
from explorer.check.verdict import LARGE_LOSS_DB
from explorer.errors import ExplorerError
from explorer.executor.interpreter import Feeds
from explorer.formats.files import PathLike
from explorer.ir import Graph
from explorer.ir.legacy import is_legacy
from explorer.ir.op import OpLabel
from explorer.passes.targets import Setup
from explorer.predictor.answer import Runner, is_bf16_pass
from explorer.predictor.avoidance import Avoidance, Deletions
from explorer.predictor.judging import JudgedRun, Subject
from explorer.predictor.locating import Cut, Locator, as_pir
from explorer.predictor.narrower import detours
from explorer.predictor.op_errors import COLUMNS, OpError, op_errors
from explorer.predictor.report import NO_BF16, PredictorReport
from explorer.predictor.runnable import runnable
from explorer.predictor.script import predictor_script
from explorer.reduce.reproduction import Reduction, write_reproduction
from explorer.replay.pipeline import registered_name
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

    `translated` is Paddle's own translation of a legacy `graph`. A trace that follows a predictor
    has its `setup` and its `last` program. `doubted` are then the passes whose steps are lossy or
    unchecked, the likeliest to have moved the outputs first.
    """

    graph: Graph
    samples: Sequence[Feeds]
    passes: Sequence[str] = ()
    wrong: Mapping[str, int] = {}
    failed_pass: str | None = None
    switched_off: Sequence[str] = ()
    translated: Graph | None = None
    setup: Setup | None = None
    last: Graph | None = None
    doubted: Sequence[str] = ()


class Inquiry:
    def __init__(self, traced: Traced, runner: Runner, paddle: PaddleProcess | None = None) -> None:
        self._traced = traced
        self._paddle = paddle
        self._runner = runner
        self._subject = Subject(runnable(traced.graph), traced.samples)
        bf16 = any(map(is_bf16_pass, [*traced.passes, traced.failed_pass or ""]))
        deleted = tuple(map(registered_name, traced.switched_off))
        self._setup = traced.setup or Setup("bf16" if bf16 else "onednn", deleted)
        self._suspects = [*traced.wrong, *filter(None, [traced.failed_pass])]

    @cached_property
    def _baseline(self) -> JudgedRun:
        # Feeds that the model cannot take are refused here, before Paddle is blamed for them.
        self._subject.references(self._runner)
        return self._subject.attempt(self._runner, self._setup, timed=True)

    @cached_property
    def _op_errors(self) -> list[OpError]:
        last, feeds = self._traced.last, self._traced.samples[0]
        if last is None or self._baseline.answer.ending != "done":
            return []
        with self._runner.watch(self._subject.graph, feeds, self._setup) as watched:
            return op_errors(last, feeds, watched)

    @property
    def _deletions(self) -> Deletions:
        return Deletions(self._subject, self._baseline, self._runner, self._setup)

    def avoid(self, pass_name: str | None) -> Avoidance:
        if pass_name is not None:
            if not isinstance(pass_name, str):
                raise ExplorerError(f"avoid takes a pass's name, not {type(pass_name).__name__}.")
            is_run = pass_name in self._baseline.answer.passes
            return self._deletions.of(pass_name if is_run else registered_name(pass_name))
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
            notes=tuple(note for note in self._precision_note() if note != NO_BF16),
            lacks_bf16=self._lacks_bf16,
            stack=baseline.answer.stack,
            ops=Table(self._op_errors, "ops", COLUMNS),
            reference="unoptimised Paddle" if self._subject.lacking else "the executor",
            outputs=baseline.answer.outputs,
            reference_outputs=[each.outputs for each in self._subject.references(self._runner)],
        )
        if baseline.failed:
            return self._blame_a_step(report) or self._blame_a_pass(report) or self._locate(report)
        if baseline.uncompared:
            report = _adding(replace(report, conclusive=False), baseline.uncompared)
        elif baseline.blind:
            report = self._look_further_in(report)
        if report.ok and self._suspects:
            return replace(report, avoidance=self._deletions.best(self._suspects, None))
        return report

    def _opening(self, attempt: JudgedRun) -> str:
        setup, answer = self._setup, attempt.answer
        is_float32 = answer.ending == "done" and not (answer.used_bf16 or answer.used_int8)
        if setup.target in ("bf16", "int8") and is_float32:
            setup = setup._replace(target="onednn")
        who = f"Paddle {self._runner.version}'s predictor, with {setup},"
        if attempt.failed:
            return f"{who} {attempt.behaviour}."
        if attempt.uncompared:
            return f"{who} runs, but there is nothing to compare its values with."
        if not self._subject.lacking and attempt.drift and attempt.drift.sqnr_db < LARGE_LOSS_DB:
            return f"{who} is far from the executor: {attempt.drift}. Rounding can explain that."
        if not self._subject.lacking:
            return f"{who} agrees with the executor. Difference: {attempt.drift}."
        verb = "agrees with" if is_float32 else "runs, and was measured against"
        return f"{who} {verb} unoptimised Paddle. Difference: {attempt.drift}."

    @property
    def _lacks_bf16(self) -> bool:
        answer = self._baseline.answer
        return self._setup.target == "bf16" and answer.ending == "done" and not answer.used_bf16

    def _precision_note(self) -> list[str]:
        answer, notes = self._baseline.answer, []
        if self._lacks_bf16:
            notes.append(NO_BF16)
        if self._setup.target == "int8" and answer.ending == "done" and not answer.used_int8:
            notes.append("Paddle has int8 passes only for a .pdmodel file, so none was run.")
        if is_legacy(self._subject.graph) and not self._traced.setup:
            notes.append("It read the legacy program, and so ran its legacy passes, not PIR's.")
        return notes

    def _blame_a_step(self, report: PredictorReport) -> PredictorReport | None:
        """A wrong step or a failure is to blame, unless deleting its pass changes nothing."""
        baseline = self._baseline
        ran = [name for name in self._suspects if name in baseline.answer.passes]
        if not ran or baseline.answer.stopped_in in ran:
            return None
        without = self._subject.attempt(self._runner, self._setup.without(*ran))
        if without.behaviour == baseline.behaviour:
            return None
        avoidance = self._deletions.best(ran, None)
        name = avoidance.pass_name if avoidance.pass_name in ran else ran[0]
        report = replace(report, kind="rewrite", pass_name=name, avoidance=avoidance)
        step = self._traced.wrong.get(str(name))
        cause = f"{name} fails" if step is None else f"step {step}, of {name}, is wrong"
        report = _adding(report, f"The fault is a rewrite's: {cause}.")
        # A wrong step is reduced by the checks, which need no predictor.
        return self._with_a_program(report) if step is None else report

    def _blame_a_pass(self, report: PredictorReport) -> PredictorReport | None:
        """If each kernel does what its op says, it is the program that has gone wrong."""
        if not report.ops or any(each.is_astray for each in report.ops):
            return None
        for name in self._traced.doubted:
            if (avoidance := self._deletions.of(name)).works:
                report = replace(report, kind="rewrite", pass_name=name, avoidance=avoidance)
                finding = f"No kernel goes astray, and the fault goes with {name}."
                return self._with_a_program(_adding(report, finding))
        return None

    def _smallest(self) -> tuple[Locator, Cut] | None:
        for feeds in self._traced.samples if self._baseline.answer.ending != "hang" else ():
            locator = self._locator(feeds)
            if cut := locator.narrow(locator.ops, self._baseline):
                return locator, cut
        return None

    def _with_a_program(self, report: PredictorReport, cut: Cut | None = None) -> PredictorReport:
        if cut is None and (found := self._smallest()):
            cut = found[1]
        if cut is None:
            return report
        labels = ", ".join(op.label for op in cut.ops)
        return replace(
            _adding(report, f"A program of only {labels} fails in the same way."),
            program=cut.subject.graph,
            feeds=cut.subject.samples[0],
            _write=partial(self._write, cut),
        )

    def _locate(self, report: PredictorReport) -> PredictorReport:
        baseline = self._baseline
        if astray := next((each for each in report.ops if each.is_astray), None):
            report = _adding(replace(report, culprit=astray.op), _first_astray(astray))
        if found := self._smallest():
            return self._blame(report, baseline, *found)
        report = self._classify(report, baseline, f" at {astray.op}" if astray else "")
        reason = "no cut-down program fails in the same way"
        if baseline.answer.ending == "hang":
            reason = "each trial could take the whole time limit"
        missing = "No small program was found" if astray else "No op is named"
        report = _adding(report, f"{missing}, since {reason}.")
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
                return _adding(report, f"{where} agrees too. Difference: {cut.attempt.drift}.")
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
        translated = " of the translated program" * (self._cuttable is not self._subject.graph)
        report = self._classify(report, cut.attempt, f" at {culprit.label}{layer}{translated}")
        deletions = Deletions(subject or self._subject, failure, self._runner, self._setup)
        avoidance = deletions.best(_stopped_in(failure), cut.subject)
        if report.kind == "kernel" and self._traced.setup and self._setup.target != "cpu":
            graph = (subject or self._subject).graph
            ways = detours(graph, self._traced.last or graph, culprit.kind, self._setup)
            avoidance = deletions.narrowed(avoidance, ways)
        report = replace(report, culprit=OpLabel.of(culprit), avoidance=avoidance)
        return self._with_a_program(report, cut)

    def _write(self, cut: Cut, folder: PathLike) -> Reduction:
        subject = cut.subject
        fault = f"With {self._setup}, the predictor {cut.attempt.behaviour}."
        script = predictor_script(fault, self._setup, subject.allowed(self._setup.target == "bf16"))
        return write_reproduction(folder, subject.graph, subject.samples[0], script, self._paddle)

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

    @cached_property
    def _cuttable(self) -> Graph:
        """A trace of PIR passes speaks of a legacy model's translation."""
        graph = self._subject.graph
        return graph if self._traced.setup else self._traced.translated or as_pir(graph)

    def _locator(self, feeds: Feeds) -> Locator:
        return Locator(self._cuttable, feeds, self._runner, self._setup)


def _adding(report: PredictorReport, finding: str) -> PredictorReport:
    return replace(report, findings=(*report.findings, finding))


def _first_astray(error: OpError) -> str:
    sqnr = error.own_sqnr_db
    how = f"keeps {sqnr:z.1f} dB" if sqnr is not None and math.isfinite(sqnr) else "is malformed"
    return f"The first op to go astray is {error.op}: given its real operands, its result {how}."


def _stopped_in(attempt: JudgedRun) -> list[str]:
    name = attempt.answer.stopped_in
    return [] if name is None or name == _FOLDING else [name]
