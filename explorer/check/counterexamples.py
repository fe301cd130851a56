"""Tries a step that agrees on the feeds on other values, and says when it goes wrong."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property

from explorer.check.measure import Measure
from explorer.check.probes import Probe, Prober
from explorer.check.readings import AFTER, BEFORE, Readings
from explorer.check.verdict import CLOSE, EXACT, LOSSY, UNCHECKED, WRONG, Ground, Verdict
from explorer.executor.interpreter import Feeds
from explorer.executor.registry import REAL
from explorer.ir.traits import INPUT_OPS

BLIND = "The inputs could not show a difference"
_BISECTIONS = 18


class Challenge:
    """With `is_strict`, a difference on ordinary values leaves the step wrong."""

    def __init__(self, readings: Readings, verdict: Verdict, is_strict: bool) -> None:
        self.readings = readings
        self.agreed = verdict
        self.is_strict = is_strict
        self.prober = Prober(readings)
        self._verdicts: dict[Probe, Verdict] = {}

    def verdict(self) -> Verdict:
        verdict, is_flat = self.agreed, self._is_flat(self.readings)
        for probe in self.prober.probes(self.is_strict):
            if self._fails(probe):
                parts = (Probe((kind,)) for kind in probe.kinds if len(probe.kinds) > 1)
                return self._refuted(next(filter(self._fails, parts), probe))
            other = self._verdicts[probe]
            if other == LOSSY and verdict == EXACT and probe.kinds[0].is_ordinary:
                note = f"These inputs happen to need no rounding. Others do{_by(other)}."
                verdict = self.agreed.but(notes=(note, *self.agreed.notes))
            if other == CLOSE and verdict == EXACT:
                verdict = verdict.but(ground=Ground.LAST_DIGITS)
            is_flat = is_flat and self._is_flat(self.prober.readings_on(probe))
        if is_flat and verdict != LOSSY:
            return Verdict(UNCHECKED, f"{BLIND}: the result is constant.", ground=Ground.BLIND)
        return verdict

    @cached_property
    def _keeps_a_quantiser(self) -> bool:
        """If it rounds just as before on the feeds, it is meant to do so on any values."""
        quantises = Measure(self.readings).quantises
        return self.agreed == EXACT and quantises(BEFORE) and quantises(AFTER)

    def _is_flat(self, readings: Readings) -> bool:
        return all(map(readings.terms.is_flat, readings.of(REAL, BEFORE).seen.values()))

    def _fails(self, probe: Probe) -> bool:
        if probe not in self._verdicts:
            self._verdicts[probe] = Measure(self.prober.readings_on(probe)).verdict()
        other = self._verdicts[probe]
        if other == LOSSY and self._keeps_a_quantiser:
            return True
        # A quantiser is made for the real range, so what it loses on other values says nothing.
        is_telling = other.ground is Ground.FEWER_DIGITS
        return other == WRONG or (is_telling and other.is_large_loss > self.agreed.is_large_loss)

    def _refuted(self, probe: Probe) -> Verdict:
        other = self._verdicts[probe]
        inputs = inputs_of(self.prober.readings_on(probe))
        if self.is_strict and other == WRONG and all(kind.is_ordinary for kind in probe.kinds):
            return other.but(counterexample=inputs)
        reason = (
            f"It agrees on these inputs, but on seeded values, the step is wrong "
            f"{self._when(probe)}. "
            "The model may never produce such values."
        )
        verdict = Verdict(UNCHECKED, reason, ground=Ground.PROBE)
        return verdict.but(counterexample=inputs, comparison=other.comparison)

    def _when(self, probe: Probe) -> str:
        """If the probe passes once it is clipped to the real range, name the bound that matters."""
        low, high = self.prober.real_range
        swaps = self.prober.readings_on(probe).swaps
        lowest, highest = self.prober.range_of(list(swaps.values()))
        is_whole = self.prober.has_only_integers

        def fails(least: float, most: float) -> bool:
            return self._fails(probe._replace(bounds=(least, most)))

        if len(probe.kinds) > 1:
            return "for a mixture of unusual values"
        if probe.kinds[0].is_spread and not fails(low, high):
            if highest > high and fails(low, highest):
                bound = _bound(lambda most: fails(low, most), high, highest, is_whole)
                return f"for values above {bound:g}" if bound else "for positive values"
            if lowest < low and fails(lowest, high):
                bound = _bound(lambda least: fails(least, high), low, lowest, is_whole)
                return f"for values below {bound:g}" if bound else "for negative values"
        return probe.kinds[0].when


def inputs_of(readings: Readings) -> Feeds:
    """The model's feeds, and what the probe put in place of them or of the region's operands."""
    terms = {**readings.recording.feeds}
    for after in (BEFORE, AFTER):
        for value, term in readings.of(REAL, after).scope.inputs.items():
            if term in readings.swaps:
                is_fed = value.op is not None and value.op.name in INPUT_OPS
                name = value.op.attrs["name"] if value.op and is_fed else value.label
                terms[name] = readings.swaps[term]
    return {name: readings.terms.value(term) for name, term in terms.items()}


def _bound(fails: Callable[[float], bool], good: float, bad: float, is_whole: bool) -> float:
    """Where failing starts, to three digits. Halving asinh suits sizes of 1 and of 1e10 alike."""
    near, far = math.asinh(good), math.asinh(bad)
    for _ in range(_BISECTIONS):
        middle = (near + far) / 2
        near, far = (near, middle) if fails(math.sinh(middle)) else (middle, far)
    bound = math.sinh(near)
    return float(f"{math.trunc(bound) if is_whole else round(bound, 2):.3g}")


def _by(verdict: Verdict) -> str:
    is_sized = verdict.error and math.isfinite(verdict.error) and verdict.error >= 1e-3
    return f", by {verdict.error:.2g} of the largest value" if is_sized else ""
