"""Checks a history's steps in order, and measures the drift at the end of each pass."""

from __future__ import annotations

import threading
from functools import cached_property, partial

from explorer.check.activations import Activations
from explorer.check.census import Census
from explorer.check.defects import Defects
from explorer.check.edge_types import Mismatch, blame_mismatches
from explorer.check.judge import Judge
from explorer.check.verdict import EXACT, LOSSY, UNCHECKED, WRONG, Ground, Verdict
from explorer.check.whole_pass import keeps_the_outputs
from explorer.evaluate.drift import NOT_MEASURED, Drift, drift_between
from explorer.evaluate.recording import Recording
from explorer.evaluate.samples import Samples
from explorer.evaluate.sizes import other_sizes
from explorer.evaluate.terms import Term
from explorer.ir import Graph
from explorer.ir.traits import PARAMETER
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
        self._given = Activations(self._graph_at, samples.record)
        self._resized = Activations(self._graph_at, self._record_resized)
        self._moving_runs: dict[int, bool] = {}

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
                self._cursor = None
                self._given.forget()
                self._resized.forget()
                raise
        return True

    def _graph_at(self, position: int) -> Graph:
        self._cursor = self._cursor or Cursor(self.history)
        return self._cursor.seek(position)

    @cached_property
    def _census(self) -> Census:
        return Census(self.history)

    @cached_property
    def _other_sizes(self) -> list[dict[str, Term]]:
        return other_sizes(self.samples)

    def _record_resized(self, graph: Graph) -> list[Recording]:
        return [Recording(self.samples.terms, graph, feeds) for feeds in self._other_sizes]

    def _fair_verdict(self, index: int) -> Verdict:
        verdict = self._check(index)
        if verdict == WRONG and (defect := self.defects.behind(index, verdict.involved)):
            reason = f"The model was malformed before any pass ran: {defect}."
            return Verdict(UNCHECKED, reason, notes=(verdict.reason,))
        return verdict

    def _check(self, index: int) -> Verdict:
        both = self._given, self._resized
        self._given.at(index)
        judge = Judge(
            self.history.rewrites[index],
            lambda after: self._graph_at(index + after),
            self._census,
            *(partial(each.at, index) for each in both),
        )
        verdict = judge.verdict()
        if verdict == WRONG and any(each.is_stale for each in both):
            # Two recordings of different ages can disagree where the step is not to blame.
            for each in both:
                each.restart()
            verdict = judge.verdict()
        is_sampled = judge.changes_the_computation and judge.enclosing_ops()
        # A loop may amplify a last digit without bound, which does not make the step wrong.
        is_identical = verdict in (EXACT, UNCHECKED) and verdict.ground is not Ground.LAST_DIGITS
        if is_identical and is_sampled and self._moves_the_outputs(index):
            verdict = judge.fault_in_any_iteration() or verdict

        has_blocks = any(op.blocks for op in judge.region.members(self._graph_at(index + 1)))
        for each in both:
            if verdict == WRONG or has_blocks:
                each.restart()
            each.follow(index, judge.region, changes_values=verdict != EXACT)

        if verdict == WRONG and self._is_made_good(index):
            return Verdict(UNCHECKED, f"{_HALF_A_REWRITE} Alone, {verdict.reason}")
        if verdict != WRONG and (mismatch := self._mismatches.get(index)):
            reason = f"Once the bf16 passes are done, {mismatch.reason}"
            return Verdict(WRONG, reason, involved=mismatch.ops)
        return verdict

    def _is_made_good(self, index: int) -> bool:
        run = self.history.run_of(index)
        if run.is_split_guessed and run.start not in self._sound_runs:
            self._sound_runs[run.start] = keeps_the_outputs(run, self.samples)
        return self._sound_runs.get(run.start, False)

    def _moves_the_outputs(self, index: int) -> bool:
        """Whether the pass of this step changes the outputs at all."""
        run = self.history.run_of(index)
        if run.start not in self._moving_runs:
            before, after = (self.samples.outputs_at(at) for at in (run.start, run.stop))
            self._moving_runs[run.start] = bool(drift_between(before, after).max_abs)
        return self._moving_runs[run.start]

    @cached_property
    def _mismatches(self) -> dict[int, Mismatch]:
        return blame_mismatches(self.history)

    def _reads_unknown_constants(self, position: int) -> bool:
        """A log holds no folded values. Made-up ones would move the outputs of a sound model."""
        graph = self._graph_at(position)
        unknown = {*graph.missing_weights} - {*self.history.first.missing_weights}
        return bool(unknown) and any(
            op.output.label in unknown and not op.is_unused for op in graph.find(PARAMETER)
        )

    def _measure_finished_passes(self) -> None:
        for run in self.history.runs[len(self.drifts) :]:
            if run.stop > len(self.verdicts):
                return
            if run.start == run.stop:
                self.drifts.append(
                    self.drifts[-1] if self.drifts else Drift(0.0, float("inf"), None)
                )
                continue
            if self._reads_unknown_constants(run.stop):
                self.drifts.append(NOT_MEASURED)
                continue
            self._given.restart()
            outputs = self.samples.outputs_at(run.stop, self._given.at(run.stop))
            original = self.samples.outputs_at(0)
            self.drifts.append(drift_between(original, outputs, LOSSY in self.verdicts))
