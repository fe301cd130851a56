"""The verdict that the values before and after a step deserve, on one set of inputs."""

from __future__ import annotations

import math

import numpy as np

from explorer.check.closeness import TOLERANCE, Outliers
from explorer.check.comparison import Comparison, Pair
from explorer.check.readings import AFTER, BEFORE, Readings
from explorer.check.region import Watch
from explorer.check.rounded_weights import rounded_weights_explain
from explorer.check.verdict import CLOSE, EXACT, LOSSY, UNCHECKED, WRONG, Ground, Verdict
from explorer.evaluate.difference import Difference, compare, severity, weakest_channel
from explorer.evaluate.terms import Term
from explorer.executor.registry import REAL, UNROUNDED, WIDE, Arithmetic

# The jitter stands for long float32 sums. In float64 only the rounding of folded constants is
# left, which is this share of it.
_FOLDING_SHARE = 1 / 8
# Past this, "it may be rounding" would excuse real faults too.
_LARGEST_EXCUSE = 1e-3
_RUINED_CHANNEL_DB = 10.0
_COARSER = 1.5
_MOST_PAIRS = 8


class Measure:
    """`culprit` is the place that the verdict is about, if there is one."""

    def __init__(self, readings: Readings) -> None:
        self.readings = readings
        self.culprit: Watch | None = None
        self._rounds_weights = False
        # The arithmetic of the verdict's figures, and a pair of which its reason names a part.
        self._arithmetic = REAL
        self._named: Pair | None = None

    def verdict(self) -> Verdict:
        verdict = self._failure() or self._compared()
        if verdict == LOSSY:
            verdict = self._weighed(verdict)
        if self.culprit is None or verdict == EXACT:
            return verdict
        return verdict.but(comparison=self._comparison(self.culprit))

    def _comparison(self, culprit: Watch) -> Comparison:
        readings = self.readings
        differing = (w for w, found in readings.differences(REAL).items() if not found.is_zero)
        pairs = [self._pair(culprit, self._arithmetic), *filter(None, [self._named])]
        pairs += [self._pair(watch, REAL) for watch in differing]
        # Many readers may get the same two tensors.
        distinct: dict[tuple[Term, Term], Pair] = {}
        for pair in pairs:
            if (named := self._named) and pair.watch == named.watch:
                pair = pair._replace(axis=named.axis, element=named.element)
            distinct.setdefault((pair.before, pair.after), pair)
        return Comparison(
            tuple(distinct.values())[:_MOST_PAIRS],
            readings.recording.feeds,
            readings.frame.iteration,
            bool(readings.swaps),
            readings.seeded,
            readings.skips_overflow,
        )

    def _pair(self, watch: Watch, arithmetic: Arithmetic) -> Pair:
        old, new = (self.readings.term(watch, arithmetic, side) for side in (BEFORE, AFTER))
        return Pair(watch, old, new, is_wide=arithmetic == WIDE)

    def _weighed(self, verdict: Verdict) -> Verdict:
        """A loss may be grave whatever its SQNR."""
        if any(each.integral for each in self.readings.differences(REAL).values()):
            reason = f"Integers change. {verdict.reason}"
            return self._by_accuracy(verdict.but(ruins_a_part=True, reason=reason))
        if not verdict.is_large_loss and (ruin := self._ruined_channel() or self._coarser()):
            return verdict.but(ruins_a_part=True, reason=f"{ruin} {verdict.reason}")
        return verdict

    def _ruined_channel(self) -> str | None:
        """An integer grid has one step for all, so it can wipe out a channel that is small."""
        readings = self.readings
        for watch in readings.watches if self.quantises(AFTER) or self._rounds_weights else ():
            old, new = (readings.value(watch, REAL, side) for side in (BEFORE, AFTER))
            sqnr, axis, index = weakest_channel(old, new)
            if sqnr < _RUINED_CHANNEL_DB:
                self._named = self._pair(watch, REAL)._replace(axis=axis)
                return f"Channel {index} of axis {axis} keeps only {sqnr:z.1f} dB."
        return None

    def _coarser(self) -> str | None:
        """A step that puts a worse quantiser in the place of another has no reason to."""
        if not (self.quantises(BEFORE) and self.quantises(AFTER)):
            return None
        for watch in self.readings.watches:
            old, new = (self._own_noise(watch, side) for side in (BEFORE, AFTER))
            if 0 < old * _COARSER < new:
                return f"The quantiser now has {10 * math.log10(new / old):.1f} dB more noise."
        return None

    def quantises(self, after: bool) -> bool:
        """Whether that side rounds a tensor to integer levels."""
        ops = (op for op, _ in self.readings.of(REAL, after).scope.computed)
        return any("quantize" in op.kind.split("_") and "bfloat16" not in op.attrs for op in ops)

    def _own_noise(self, watch: Watch, after: bool) -> float:
        exact, real = (self.readings.value(watch, mode, after) for mode in (WIDE, REAL))
        return compare(exact, real, dtypes=False).noise

    def _failure(self) -> Verdict | None:
        """The verdict if either side cannot run."""
        terms = self.readings.terms
        for after in (BEFORE, AFTER):
            scope = self.readings.of(REAL, after).scope
            for value, term in scope.inputs.items():
                terms.value(term)
                if value.parameter_name is not None and term.failure:
                    reason = f"No weights: {term.failure[0]}."
                    return Verdict(UNCHECKED, reason, ground=Ground.NO_WEIGHTS)
            for _, term in scope.computed:
                terms.value(term)
                if term.failure is None:
                    continue
                reason, unsupported = term.failure
                if unsupported:
                    return Verdict(UNCHECKED, f"No kernel: {reason}.", ground=Ground.NO_KERNEL)
                if after:
                    return Verdict(WRONG, f"After the step, {reason}.")
                return Verdict(UNCHECKED, f"Not run: {reason}.")
        return None

    def _compared(self) -> Verdict:
        differences = self.readings.differences(REAL)
        self.culprit, real = max(differences.items(), key=lambda item: severity(item[1]))
        if real.is_zero:
            return Verdict(EXACT, "The values before and after are identical.", real)
        if real.mismatch:
            return Verdict(WRONG, real.mismatch, real)
        if self._agrees(REAL):
            return Verdict(CLOSE, f"{_size(real)}, as reordered float arithmetic does.", real)
        if self._agrees(UNROUNDED):
            return _lossy(real, "and agree once rounding is switched off")
        return self._compared_in_float64(real)

    def _agrees(self, arithmetic: Arithmetic) -> bool:
        found = {w: d for w, d in self.readings.differences(arithmetic).items() if not d.is_zero}
        if any(d.mismatch or d.integral or d.relative > TOLERANCE for d in found.values()):
            return False
        return not any(self._outliers(watch, arithmetic) for watch in found)

    def _outliers(self, watch: Watch, arithmetic: Arithmetic) -> Outliers:
        readings = self.readings
        old, new = (readings.value(watch, arithmetic, side) for side in (BEFORE, AFTER))
        peak = 1.0 if readings.skips_overflow else readings.differences(arithmetic)[watch].peak
        outliers = Outliers(old, new, peak)
        if arithmetic == WIDE:
            return outliers.beyond(readings.jittered(watch, BEFORE, AFTER), _FOLDING_SHARE)
        return outliers.beyond(readings.jittered(watch, BEFORE))

    def _compared_in_float64(self, real: Difference) -> Verdict:
        """Cancellation can make a correct fold look wrong in float32."""
        is_hidden = False
        for watch, wide in self.readings.differences(WIDE).items():
            if wide.is_zero:
                continue
            has_size = not (wide.mismatch or wide.integral)
            outliers = self._outliers(watch, WIDE) if has_size else None
            if has_size and not outliers:
                is_hidden |= wide.relative > _LARGEST_EXCUSE
            elif not wide.mismatch and rounded_weights_explain(self.readings, watch):
                self._rounds_weights = True
            else:
                return self._wrong(watch, wide, outliers)
        if is_hidden:
            reason = (
                f"These inputs cancel so far that float32 noise could hide a fault ({_gap(real)})."
            )
            return Verdict(UNCHECKED, reason, real, ground=Ground.BLIND)
        if self._rounds_weights:
            return _lossy(real, "which the rounding of the new weights explains")
        if self._rounding_matters():
            return _lossy(real, "and agree once rounding is switched off")
        if all(map(self._keeps_its_digits, self.readings.watches)):
            return Verdict(CLOSE, f"{_size(real)} through cancellation; float64 agrees.", real)
        return self._by_accuracy(
            _lossy(real, "since float32 has too few digits here; float64 agrees")
        )

    def _wrong(self, watch: Watch, wide: Difference, outliers: Outliers | None) -> Verdict:
        self.culprit = watch
        shown = self.readings.differences(REAL)[watch]
        if shown.is_zero:
            shown, self._arithmetic = wide, WIDE
        # Beside a large value, the largest difference would not say what is wrong.
        is_faint = outliers is not None and shown.relative < _LARGEST_EXCUSE
        gap = _gap(shown)
        if outliers and is_faint:
            gap = outliers.example()
            self._named = self._pair(watch, WIDE)._replace(element=outliers.worst)
        return Verdict(WRONG, shown.mismatch or f"other values: {gap}", shown)

    def _keeps_its_digits(self, watch: Watch) -> bool:
        """Whether the step is no less accurate in float32 than the inputs allow."""
        real = self.readings.differences(REAL)[watch]
        if real.integral or not math.isfinite(real.max_abs):
            return False
        is_noise = real.relative <= TOLERANCE or not self._outliers(watch, REAL)
        return is_noise or not self._is_less_accurate(watch)

    def _by_accuracy(self, verdict: Verdict) -> Verdict:
        is_worse = any(map(self._is_less_accurate, self.readings.watches))
        return verdict.but(ground=Ground.FEWER_DIGITS) if is_worse else verdict

    def _is_less_accurate(self, watch: Watch) -> bool:
        return self._own_noise(watch, AFTER) > self._own_noise(watch, BEFORE)

    def _rounding_matters(self) -> bool:
        terms = self.readings.terms
        for after in (BEFORE, AFTER):
            real, plain = (self.readings.of(mode, after).seen for mode in (REAL, UNROUNDED))
            for watch in (each for each in real if real[each] is not plain[each]):
                if not compare(terms.value(real[watch]), terms.value(plain[watch]), False).is_zero:
                    return True
        return False


def _gap(difference: Difference) -> str:
    return f"off by up to {difference.max_abs:.3g}, where the largest is {difference.peak:.3g}"


def _size(difference: Difference) -> str:
    return f"The values differ by {difference.relative:.2g} of the largest"


def _lossy(real: Difference, why: str) -> Verdict:
    if not np.isfinite(real.max_abs):
        return Verdict(LOSSY, "Some values overflowed before the step, and no longer do.", real)
    return Verdict(LOSSY, f"{_size(real)} (SQNR {real.sqnr_db:z.1f} dB, simulated), {why}.", real)
