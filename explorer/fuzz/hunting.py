"""Runs generated programs through a pipeline, and writes a folder for each different fault."""

from __future__ import annotations

import re
import shutil
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count as numbers
from pathlib import Path
from tempfile import TemporaryFile
from time import monotonic
from typing import NamedTuple

from explorer.analysis.precision.goal import require_number
from explorer.errors import ExplorerError
from explorer.formats.atomic import replacing
from explorer.formats.files import PathLike, as_path
from explorer.fuzz.causes import conditions, smallest, when
from explorer.fuzz.examiners import (
    KERNEL,
    Examiner,
    PredictorExaminer,
    Refused,
    Sighting,
    StepExaminer,
)
from explorer.fuzz.formula import formula
from explorer.fuzz.legacy import as_legacy
from explorer.fuzz.pipelines import Pipeline
from explorer.fuzz.programs import Program
from explorer.fuzz.site import Unfit
from explorer.fuzz.sketch import Sketch
from explorer.predictor.runner import open_predictor
from explorer.progress import reporter
from explorer.reduce.reproduction import SCRIPT, Reduction
from explorer.replay.process import PaddleProcess
from explorer.words import count

REPORT = "report.txt"
# A generated program takes Paddle a twentieth of a second.
_HANG_SECONDS = 5.0
_REDUCING_SECONDS = 12.0
# Of the programs that miss the rule at which they were aimed, one in so many is run.
_MISSES_PER_RUN = 8


class Fault(NamedTuple):
    """`in_paddle` is whether the folder's script showed it, and None if that was not tried."""

    kind: str
    pass_name: str | None
    summary: str
    folder: Path
    formula: str
    in_paddle: bool | None


@dataclass
class Hunt:
    """`programs` were judged. `refused` are those that could not be.

    `unconfirmed` counts the faults that were left out, since a fresh Paddle did not show them.
    """

    subject: str
    faults: list[Fault] = field(default_factory=list)
    programs: int = 0
    refused: int = 0
    unconfirmed: int = 0
    seconds: float = 0.0
    is_interrupted: bool = False
    notes: list[str] = field(default_factory=list)

    @property
    def summary(self) -> str:
        effort = (
            f"{count(self.programs, 'program')} in {self.seconds:.0f} s, "
            f"{self.programs / max(self.seconds, 1e-9):.1f} a second"
        )
        found = f"Found {count(len(self.faults), 'fault') if self.faults else 'no fault'} in"
        lines = [
            f"{found if self.programs else 'Could judge nothing of'} {self.subject}: {effort}."
        ]
        for fault in self.faults:
            lines += ["", fault.summary, f"  {fault.formula}", f"  {fault.folder}"]
        notes = ["It was stopped early."] * self.is_interrupted + self.notes
        if self.refused:
            notes.append(f"{count(self.refused, 'more program')} could not be run, or not judged.")
        if self.unconfirmed:
            others = count(self.unconfirmed, "more fault")
            notes.append(f"Left out: {others} that a fresh Paddle did not show.")
        return "\n".join([*lines, *[""] * bool(self.faults and notes), *notes])


def hunt(pipeline: Pipeline, out: PathLike, seconds: float, seed: int = 0) -> Hunt:
    """An interrupt ends it early. The folders that were written by then are whole."""
    require_number("seconds", seconds, 0)
    found, start = Hunt(str(pipeline)), monotonic()
    folder = _made(as_path(out))
    try:
        with reporter(text="Starting") as report, _examiner(pipeline) as examiner:
            hunter = _Hunter(pipeline, examiner, folder, found)
            for number, grown in enumerate(pipeline.grower(seed)):
                if grown.is_hit or number % _MISSES_PER_RUN == 0:
                    hunter.try_(grown.program)
                    found.notes = examiner.notes
                if (done := (monotonic() - start) / max(seconds, 1e-9)) >= 1:
                    break
                report(done, f"{found.programs:,} programs, {count(len(found.faults), 'fault')}")
    except KeyboardInterrupt:
        found.is_interrupted = True
    found.seconds = monotonic() - start
    return found


def _made(folder: Path) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except (OSError, ValueError) as error:
        cause = (
            "it is a file"
            if isinstance(error, FileExistsError)
            else getattr(error, "strerror", error)
        )
        raise ExplorerError(f"Cannot write to {folder}: {cause}. Choose another folder.") from None
    return folder


@contextmanager
def _examiner(pipeline: Pipeline) -> Iterator[Examiner]:
    request = pipeline.request
    if request.paddle is not None:
        request.paddle.hurry(_HANG_SECONDS)
    if request.paddle is None or request.setup is None or not request.runs_kernels:
        yield StepExaminer(pipeline)
        return
    paddle: PaddleProcess = request.paddle
    with open_predictor(paddle) as runner:
        yield PredictorExaminer(
            request.setup, [each.name for each in request.passes], runner, paddle
        )


class _Hunter:
    def __init__(self, pipeline: Pipeline, examiner: Examiner, out: Path, found: Hunt) -> None:
        self.pipeline, self.examiner, self.out, self.found = pipeline, examiner, out, found
        self._known: list[Sketch] = []
        # For each pass, the sets of conditions that are known to make it go wrong.
        self._causes: defaultdict[str | None, list[frozenset[Hashable]]] = defaultdict(list)
        self._explained: set[Hashable] = set()
        self._sightings: Counter[Hashable] = Counter()

    def try_(self, program: Program) -> None:
        # A program that holds a known fault would only show that again.
        if any(map(program.sketch.holds, self._known)):
            return
        try:
            sighting = self.examiner.examine(self._in_format(program))
        except Unfit:
            return
        except Refused:
            self.found.refused += 1
            return
        self.found.programs += 1
        if sighting is not None and self._is_worth_reducing(sighting):
            with suppress(Refused):
                self._reduce(program, sighting)

    def _in_format(self, program: Program) -> Program:
        return as_legacy(program) if self.pipeline.is_legacy else program

    def _is_worth_reducing(self, sighting: Sighting) -> bool:
        """A symptom that keeps coming back to known causes is looked into ever more seldom."""
        self._sightings[sighting[:3]] += 1
        repeats = self._sightings[sighting[:3]]
        return sighting[:3] not in self._explained and (repeats.bit_count() == 1 or repeats == 3)

    def _reduce(self, program: Program, first: Sighting) -> None:
        deadline = monotonic() + _REDUCING_SECONDS

        def has_fault(other: Program) -> bool | None:
            with suppress(Unfit):
                if monotonic() < deadline:
                    return self.examiner.shows(self._in_format(other), first)
            return None

        least = smallest(program, has_fault)
        self._known.append(least.sketch)
        written = self._in_format(least)
        if (sighting := self.examiner.examine(written)) is None:
            return
        found = conditions(least, has_fault)
        ops = tuple(least.sketch.kinds[place] for place in least.sketch.in_order)
        # A dtype or a rank that one kernel cannot take says nothing about another kernel.
        is_by_op = not found or (sighting.kind == KERNEL and not any(each.op for each in found))
        cause = frozenset([*(each.key for each in found), *[(ops, sighting.symptom)] * is_by_op])
        known = self._causes[sighting.pass_name]
        # One faulty kernel upsets its neighbours in many ways.
        is_known = any(each & cause if sighting.kind == KERNEL else each <= cause for each in known)
        if is_known or sighting[:3] in self._explained:
            return
        if self._write(written, sighting, f"{sighting.effect} on {' → '.join(ops)}{when(found)}."):
            known.append(cause)
            self._sightings[first[:3]] = 0
            self._explained |= {sighting[:3]} if sighting.is_specific else set()

    def _write(self, program: Program, sighting: Sighting, summary: str) -> bool:
        name = re.sub(r"\W+", "_", sighting.pass_name or KERNEL)
        taken = {path.name.partition("_")[0] for path in self.out.iterdir()}
        number = next(each for each in map("{:02}".format, numbers(1)) if each not in taken)
        folder = self.out / f"{number}_{name}"
        remedy = self.examiner.remedy(program, sighting)
        is_kept = False
        try:
            reduction = self.examiner.write(program, sighting, folder, summary)
            # What a shared process saw may be the after-effect of an earlier program.
            needs_paddle = self.pipeline.request.paddle is not None
            if reduction.in_paddle or (reduction.in_paddle is None and not needs_paddle):
                line = formula(reduction.program)
                with replacing(folder / REPORT) as file:
                    file.write(_report(summary, line, sighting, remedy, reduction).encode())
                fault = Fault(*sighting[:2], summary, folder, line, reduction.in_paddle)
                self.found.faults.append(fault)
                is_kept = True
            self.found.unconfirmed += not is_kept
        finally:
            if not is_kept:
                shutil.rmtree(folder, ignore_errors=True)
        return is_kept


def _report(summary: str, line: str, sighting: Sighting, remedy: str, reduction: Reduction) -> str:
    paragraphs = [
        summary,
        f"The program: {line}",
        sighting.evidence,
        remedy,
        f"To see it, run `python {SCRIPT}` in this folder. {reduction.summary}",
    ]
    return "\n\n".join(filter(None, paragraphs)) + "\n"
