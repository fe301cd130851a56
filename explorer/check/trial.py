"""The verdict on a step in one frame of one sample, and what else is worth trying."""

from __future__ import annotations

from functools import cached_property

from explorer.check.counterexamples import BLIND, Challenge, inputs_of
from explorer.check.declared import declares_new_sizes, misdeclared_result
from explorer.check.explain import explain
from explorer.check.measure import Measure
from explorer.check.readings import AFTER, BEFORE, Readings
from explorer.check.verdict import LOSSY, UNCHECKED, WRONG, Ground, Verdict
from explorer.evaluate.terms import Term
from explorer.executor.legacy import is_declared
from explorer.executor.registry import REAL, UNROUNDED


class Trial:
    def __init__(self, readings: Readings) -> None:
        self.readings = readings

    @cached_property
    def verdict(self) -> Verdict:
        readings, measure = self.readings, Measure(self.readings)
        verdict = explain(measure.verdict(), measure.culprit, readings.region, readings.sides)
        if verdict not in (WRONG, UNCHECKED):
            if misfit := misdeclared_result(readings):
                verdict = Verdict(WRONG, f"After the step, {misfit}.")
            elif self._is_blind():
                return Verdict(UNCHECKED, f"{BLIND}: they are constant.", ground=Ground.BLIND)
        if verdict == WRONG:
            verdict = verdict.but(counterexample=inputs_of(readings))
        if verdict != UNCHECKED and self.seeded:
            note = f"Checked on seeded values, because {self.seeded}."
            return verdict.but(notes=(*verdict.notes, note))
        return verdict

    @property
    def seeded(self) -> str | None:
        return self.readings.seeded

    @cached_property
    def changes_the_computation(self) -> bool:
        """If only the rounding changes, no other input can show a fault."""
        if self.readings.is_same_computation(REAL):
            return False
        return bool(self._activations) and not self.readings.is_same_computation(UNROUNDED)

    @property
    def depends_on_sizes(self) -> bool:
        may_differ = self.changes_the_computation and not self._is_pointwise()
        return may_differ or declares_new_sizes(self.readings)

    def challenged(self, is_strict: bool) -> Verdict:
        """Agreement counts only if other values show no difference either."""
        if self.verdict == LOSSY:
            is_worth_trying = self.changes_the_computation
        else:
            is_worth_trying = bool(self._activations) and not self.readings.is_same_computation(
                REAL
            )
        if not is_worth_trying:
            return self.verdict
        return Challenge(self.readings, self.verdict, is_strict).verdict()

    @cached_property
    def _activations(self) -> list[Term]:
        scopes = (self.readings.of(REAL, after).scope for after in (BEFORE, AFTER))
        return [term for scope in scopes for term in scope.inputs.values() if not term.fixed]

    def _is_pointwise(self) -> bool:
        scopes = [self.readings.of(REAL, after).scope for after in (BEFORE, AFTER)]
        return len(set(self._activations)) == 1 and all(
            is_declared(op, "pointwise") for scope in scopes for op, _ in scope.computed
        )

    def _is_blind(self) -> bool:
        # Real models have dead branches, where one and the same computation is still exact.
        is_same = self.readings.is_same_computation(REAL)
        telling = [*self._activations, *(self.readings.recording.feeds.values() if is_same else ())]
        return bool(self._activations) and all(map(self.readings.terms.is_flat, telling))
