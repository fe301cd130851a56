"""Checks a history's steps in order, and measures the drift at the end of each pass."""

from __future__ import annotations

import threading
from functools import cached_property

from explorer.check.defects import Defects
from explorer.check.edge_types import Mismatch, blame_mismatches
from explorer.check.judge import Judge
from explorer.check.region import Region
from explorer.check.verdict import EXACT, LOSSY, UNCHECKED, WRONG, Verdict
from explorer.check.whole_pass import keeps_the_outputs
from explorer.evaluate.drift import Drift, measure_drift
from explorer.evaluate.recording import Recording
from explorer.evaluate.samples import Samples
from explorer.executor.call import Data
from explorer.ir import Graph
from explorer.progress import Progress, reporter
from explorer.rewrite import Cursor, History

_HALF_A_REWRITE = "This may be half of a rewrite: the whole pass leaves the outputs as they were."


class Checker:
    """A step runs on what earlier steps left, so its verdict is the same however it is reached."""

    def __init__(self, history: History, samples: Samples) -> None:
        self.history = history
        self.samples = samples
        self.verdicts: list[Verdict] = []
        self.drifts: list[Drift] = []
        self.defects = Defects(history, samples)
        self._lock = threading.Lock()
        self._sound_runs: dict[int, bool] = {}
        self._cursor: Cursor | None = None
        self._recordings: list[Recording] | None = None
        # Whether some recorded values downstream of a step predate it.
        self._is_stale = False
        # How the recordings came about: the position recorded, and each step's region since.
        self._origin: tuple[int, dict[int, Region]] | None = None

    def check(self, upto: int | None = None, progress: Progress | None = None) -> None:
        """Give a verdict to every step, or to the first `upto`."""
        total = len(self.history.rewrites)
        goal = total if upto is None else min(upto, total)
        with reporter(progress, "Checking the steps") as report:
            while (upto is None or len(self.verdicts) < upto) and self.advance():
                done = len(self.verdicts)
                report(done / max(goal, 1), f"Checked {done:,} of {goal:,} steps")

    def advance(self) -> bool:
        """Check one more step. False when there are none left."""
        with self._lock, self.defects.suspected():
            try:
                self._measure_finished_passes()
                if len(self.verdicts) == len(self.history.rewrites):
                    return False
                self.verdicts.append(self._fair_verdict(len(self.verdicts)))
                self._measure_finished_passes()
            except BaseException:
                # An interrupt can land in the middle of an edit. The verdicts so far still hold.
                self._cursor = self._recordings = None
                raise
        return True

    def _graph_at(self, position: int) -> Graph:
        self._cursor = self._cursor or Cursor(self.history)
        return self._cursor.seek(position)

    def _record(self, position: int, fresh: bool = False) -> list[Recording]:
        if self._origin is None or (fresh and self._is_stale):
            self._recordings, self._origin, self._is_stale = None, (position, {}), False
        if self._recordings is None:
            # After an interrupt the same way is gone again, so that the same errors are measured.
            start, regions = self._origin
            self._recordings = self.samples.record(self._graph_at(start))
            for index in range(start, position):
                members = regions[index].members(self._graph_at(index + 1))
                for recording in self._recordings:
                    recording.recompute(members)
        return self._recordings

    def _fair_verdict(self, index: int) -> Verdict:
        verdict = self._check(index)
        if verdict == WRONG and (defect := self.defects.behind(index, verdict.involved)):
            reason = f"The model was malformed before any pass ran: {defect}."
            return Verdict(UNCHECKED, reason, notes=(verdict.reason,))
        return verdict

    def _check(self, index: int) -> Verdict:
        judge = Judge(self.history.rewrites[index], lambda after: self._graph_at(index + after))
        verdict = judge.verdict(self._record(index))
        if verdict == WRONG and self._is_stale:
            # Two recordings of different ages can disagree where the step is not to blame.
            verdict = judge.verdict(self._record(index, fresh=True))

        graph = self._graph_at(index + 1)
        members = judge.region.members(graph)
        self._is_stale |= verdict != EXACT
        if verdict == WRONG or any(op.blocks for op in members):
            self._recordings = self._origin = None
        elif self._origin:
            self._origin[1][index] = judge.region
        for recording in self._recordings or ():
            recording.recompute(members)

        if verdict == WRONG and self._is_made_good(index):
            return Verdict(UNCHECKED, f"{_HALF_A_REWRITE} Alone, {verdict.reason}")
        if verdict != WRONG and (mismatch := self._mismatches.get(index)):
            reason = f"Once the bf16 passes are done, {mismatch.reason}"
            return Verdict(WRONG, reason, involved=mismatch.ops)
        return verdict

    def _is_made_good(self, index: int) -> bool:
        run = next(run for run in self.history.runs if index < run.stop)
        if run.is_split_guessed and run.start not in self._sound_runs:
            self._sound_runs[run.start] = keeps_the_outputs(run, self.samples)
        return self._sound_runs.get(run.start, False)

    @cached_property
    def _mismatches(self) -> dict[int, Mismatch]:
        return blame_mismatches(self.history)

    @cached_property
    def _references(self) -> tuple[list[Data], str | None]:
        return self._outputs(self.samples.record(self.history.first))

    def _outputs(self, recordings: list[Recording]) -> tuple[list[Data], str | None]:
        terms = [term for recording in recordings for term in recording.outputs]
        outputs = [self.samples.terms.value(term) for term in terms]
        return outputs, next((term.seeded for term in terms if term.seeded), None)

    def _measure_finished_passes(self) -> None:
        for run in self.history.runs[len(self.drifts) :]:
            if run.stop > len(self.verdicts):
                return
            if run.start == run.stop:
                self.drifts.append(
                    self.drifts[-1] if self.drifts else Drift(0.0, float("inf"), None)
                )
                continue
            references, seeded_before = self._references
            self._origin = None
            outputs, seeded_after = self._outputs(self._record(run.stop))
            seeded = seeded_before or seeded_after
            note = f"on seeded values, because {seeded}" if seeded else None
            self.drifts.append(measure_drift(references, outputs, LOSSY in self.verdicts, note))
