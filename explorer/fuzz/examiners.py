"""The two ways of finding a fault in a program: checking its steps, or running the predictor."""

from __future__ import annotations

import re
import textwrap
from bisect import bisect_left
from collections.abc import Hashable
from pathlib import Path
from typing import NamedTuple, Protocol

from explorer.check.verdict import UNCHECKED, WRONG
from explorer.errors import ExplorerError
from explorer.evaluate.samples import Samples
from explorer.fuzz.pipelines import Pipeline
from explorer.fuzz.programs import Program
from explorer.ir.legacy import is_legacy
from explorer.passes.targets import GENERAL_PASSES, Setup
from explorer.predictor.answer import Runner
from explorer.predictor.judging import UNOPTIMISED, JudgedRun, Subject
from explorer.predictor.report import NO_BF16
from explorer.predictor.script import predictor_script
from explorer.reduce.reproduction import Reduction, write_reproduction
from explorer.replay.process import PaddleProcess
from explorer.tracing import Trace
from explorer.tracing.findings.finding import FAIL
from explorer.tracing.findings.foreseen import foreseen_faults

REWRITE, CRASH, KERNEL = "rewrite", "crash", "kernel"
# These only choose a kernel.
PLACEMENTS = ("onednn_placement_pass", "mkldnn_placement_pass")
# Without this pass the predictor hands back nothing.
_ALWAYS_RUN = "replace_fetch_with_shadow_output_pass"
_FOLDING = "constant_folding_pass"
_THROWN_AT = re.compile(r"\(at \S*?(\w+\.\w+:\d+)\)")
_VERBS = {"error": "throw", "crash": "crash", "hang": "hang", "done": "give wrong values"}


class Refused(Exception):
    """Paddle cannot run the program even with no passes, or nothing in it could be judged."""


class Sighting(NamedTuple):
    """`effect` is a clause, and `evidence` a sentence. Like faults have one `symptom`.

    It `is_specific` if faults of one pass that have it also have one cause.
    """

    kind: str
    pass_name: str | None
    symptom: Hashable
    effect: str
    evidence: str
    is_specific: bool = False


class Examiner(Protocol):
    notes: list[str]

    def examine(self, program: Program) -> Sighting | None: ...

    def shows(self, program: Program, sighting: Sighting) -> bool | None:
        """None if the program could not have shown it."""

    def write(
        self, program: Program, sighting: Sighting, folder: Path, fault: str
    ) -> Reduction: ...

    def remedy(self, program: Program, sighting: Sighting) -> str: ...


class StepExaminer:
    """For the built-in passes, and for those of Paddle's whose kernels are not run."""

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline = pipeline
        self.notes: list[str] = []
        if pipeline.request.paddle is None:
            self.notes.append(
                "These are the built-in passes, with the executor's arithmetic. "
                "Add --backend paddle to try the installed Paddle."
            )
        else:
            self.notes.append("The steps were checked. No kernel of Paddle's was run.")

    def _traced(self, program: Program) -> Trace:
        request = self.pipeline.request_for(program.graph)
        try:
            history = request.run()
        except ExplorerError:
            raise Refused from None
        return Trace(history, Samples(history, [program.feeds]), request)

    def examine(self, program: Program) -> Sighting | None:
        return self._sighting(self._traced(program))

    def _sighting(self, traced: Trace) -> Sighting | None:
        for step in traced.steps:
            if step.verdict == WRONG:
                effect = f"{step.pass_name} {'fails' if step.rewrite.failure else 'is wrong'}"
                evidence = f"{step.summary} {step.verdict.reason}"
                return Sighting(REWRITE, step.pass_name, step.pattern, effect, evidence)
        if failure := traced.failure:
            # Folding runs ops, and a CPU build has no kernels for those of a GPU.
            if traced.target == "gpu" and failure.pass_name == _FOLDING:
                raise Refused
            symptom = _place_of(failure.message)
            effect = f"Paddle fails in {failure.pass_name}"
            return Sighting(
                CRASH, failure.pass_name, symptom, effect, str(failure), failure.ending == "error"
            )
        imitates = traced.target and traced.backend == "builtin"
        foreseen = foreseen_faults(traced.review.evidence) if imitates else ()
        for finding in (each for each in foreseen if each.severity == FAIL):
            name = finding.pass_name
            effect = f"Paddle is known to fail {'in' if finding.kind == CRASH else 'after'} {name}"
            return Sighting(finding.kind, name, "foreseen", effect, finding.summary)
        if traced.steps and all(step.verdict == UNCHECKED for step in traced.steps):
            raise Refused
        return None

    def shows(self, program: Program, sighting: Sighting) -> bool | None:
        try:
            traced = self._traced(program)
            found = self._sighting(traced)
        except Refused:
            return None
        if found is not None:
            return found[:3] == sighting[:3] or None
        has_run = any(step.pass_name == sighting.pass_name for step in traced.steps)
        return False if has_run else None

    def write(self, program: Program, sighting: Sighting, folder: Path, fault: str) -> Reduction:
        traced, setup = self._traced(program), self.pipeline.request.setup
        if sighting.symptom != "foreseen" or setup is None:
            try:
                return traced.reduce(folder)
            except ExplorerError:
                # It did not happen again.
                raise Refused from None
        script = predictor_script(fault, setup, [])
        return write_reproduction(folder, program.graph, program.feeds, script)

    def remedy(self, program: Program, sighting: Sighting) -> str:
        return ""


class PredictorExaminer:
    """The first pass with which a program goes wrong is blamed, as with a compiler's bisection."""

    def __init__(
        self, setup: Setup, passes: list[str], runner: Runner, paddle: PaddleProcess
    ) -> None:
        self.setup = setup
        self.passes = [name for name in dict.fromkeys(passes) if name != _ALWAYS_RUN]
        self.runner = runner
        self.paddle = paddle
        self.notes: list[str] = []

    def _attempt(self, subject: Subject, setup: Setup) -> JudgedRun:
        try:
            attempt = subject.attempt(self.runner, setup)
        except ExplorerError:
            raise Refused from None
        if attempt.uncompared:
            raise Refused
        return attempt

    def _with_first(self, count: int) -> Setup:
        return self.setup.without(*self.passes[count:]) if count else UNOPTIMISED

    def examine(self, program: Program) -> Sighting | None:
        subject = Subject(program.graph, [program.feeds])
        attempt = self._attempt(subject, self.setup)
        if not attempt.failed:
            if self.setup.target == "bf16" and not attempt.answer.used_bf16:
                self.notes = [NO_BF16]
            return None
        plain = self._attempt(subject, UNOPTIMISED)
        if plain.answer.ending == "error":
            raise Refused
        if plain.failed:
            return _sighting(plain, None)
        # Folding runs ops, so it is often the first to meet what an earlier pass has broken.
        if (name := attempt.answer.stopped_in) in self.passes and name != _FOLDING:
            return _sighting(attempt, name)
        counts = [n for n, each in enumerate(self.passes, 1) if _may_match(each, attempt, program)]
        if not counts:
            raise Refused
        attempts = {counts[-1]: attempt}

        def fails(count: int) -> bool:
            attempts[count] = self._attempt(subject, self._with_first(count))
            return attempts[count].failed

        count = counts[bisect_left(counts, True, hi=len(counts) - 1, key=fails)]
        return _sighting(attempts[count], self.passes[count - 1])

    def shows(self, program: Program, sighting: Sighting) -> bool | None:
        subject, name = Subject(program.graph, [program.feeds]), sighting.pass_name
        count = 0 if name is None else self.passes.index(name) + 1
        try:
            attempt = self._attempt(subject, self._with_first(count))
            if not attempt.failed:
                return False if name is None or _may_match(name, attempt, program) else None
            if _sighting(attempt, name).symptom != sighting.symptom:
                return None
            is_earlier = count and self._attempt(subject, self._with_first(count - 1)).failed
            return None if is_earlier else True
        except Refused:
            return None

    def write(self, program: Program, sighting: Sighting, folder: Path, fault: str) -> Reduction:
        subject = Subject(program.graph, [program.feeds])
        setup = self.setup if sighting.pass_name else UNOPTIMISED
        subject.references(self.runner)
        script = predictor_script(fault, setup, subject.allowed(setup.target == "bf16"))
        return write_reproduction(folder, program.graph, program.feeds, script, self.paddle)

    def remedy(self, program: Program, sighting: Sighting) -> str:
        if (name := sighting.pass_name) is None:
            return "It happens with no pass at all, so no deletion avoids it."
        attempt = self._attempt(Subject(program.graph, [program.feeds]), self.setup.without(name))
        line = f'config.delete_pass("{name}")'
        return f"{line} does not avoid it." if attempt.failed else f"{line} avoids it."


def _may_match(name: str, attempt: JudgedRun, program: Program) -> bool:
    """The general passes and the legacy ones do not all report their matches."""
    return (
        attempt.answer.passes.get(name, False) or name in GENERAL_PASSES or is_legacy(program.graph)
    )


def _sighting(attempt: JudgedRun, name: str | None) -> Sighting:
    answer = attempt.answer
    verb = _VERBS[answer.ending]
    if name is None:
        kind, effect = KERNEL, f"A plain kernel makes the predictor {verb}"
    elif answer.stopped_in == name:
        kind, effect = CRASH, f"{name} makes the predictor {verb}"
    elif name in PLACEMENTS:
        kind, effect = KERNEL, f"A oneDNN kernel makes the predictor {verb}"
    else:
        kind, effect = REWRITE, f"{name} makes the predictor {verb}"
    evidence = textwrap.shorten(f"The predictor {attempt.behaviour}.", 600, placeholder=" …")
    is_specific = answer.ending == "error" and kind != KERNEL
    symptom = answer.ending, _place_of(answer.message)
    return Sighting(kind, name, symptom, effect, evidence, is_specific)


def _place_of(message: str) -> str:
    """The line of Paddle that threw, or else the message without its sizes and addresses."""
    found = _THROWN_AT.search(message)
    return found[1] if found else re.sub(r"0x\w+|[^A-Za-z]+", "", message)
