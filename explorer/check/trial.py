"""Runs a region before and after a step, in one frame of one sample, and judges what it sees."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from explorer.check.probes import probes
from explorer.check.region import Region, Sides, Watch
from explorer.check.verdict import CLOSE, EXACT, LOSSY, UNCHECKED, WRONG, Verdict
from explorer.evaluate.difference import Difference, compare, is_flat, severity
from explorer.evaluate.frames import Frame
from explorer.evaluate.recording import Recording
from explorer.evaluate.scope import Scope
from explorer.evaluate.terms import Term
from explorer.executor.registry import REAL, UNROUNDED, WIDE, Arithmetic
from explorer.ir import Op

# As a share of the tensor's largest magnitude. Reordering a float32 sum costs about 1e-7 of its
# terms, and a few times 1e-6 over thousands of them.
TOLERANCE = 1e-5

# A folded weight is off by its own rounding, which moves the result about as much as float32 does.
_NOISE_ALLOWANCE = 4

# Past this, "it may be rounding" would excuse real faults too.
_LARGEST_EXCUSE = 1e-3

_BLIND = "The inputs could not show a difference"


class Reading(NamedTuple):
    scope: Scope
    seen: dict[Watch, Term]


class Trial:
    """`watches` are those of the region that can be seen from `frame`."""

    def __init__(
        self,
        region: Region,
        watches: list[Watch],
        sides: Sides,
        recording: Recording,
        frame: Frame,
        swaps: Mapping[Term, Term] | None = None,
    ) -> None:
        self.region = region
        self.watches = watches
        self.sides = sides
        self.recording = recording
        self.terms = recording.terms
        self.frame = frame
        self.swaps = swaps or {}
        self.culprit: Watch | None = None
        self._readings: dict[tuple[Arithmetic, bool], Reading] = {}
        self._compared: dict[tuple[Term, Term, bool], Difference] = {}

    def verdict(self, strict: bool = False) -> Verdict:
        """With `strict`, a difference that only seeded values show is still a fault."""
        verdict = self._failure() or self._measure()
        if verdict not in (WRONG, UNCHECKED):
            verdict = self._doubt(verdict, strict) or verdict
        inputs = self._reading(REAL, False).scope.inputs.values()
        if verdict != UNCHECKED and (seeded := next((t.seeded for t in inputs if t.seeded), None)):
            return verdict.but(
                notes=(*verdict.notes, f"Checked on seeded values, because {seeded}.")
            )
        return verdict

    def _failure(self) -> Verdict | None:
        """The verdict if either side cannot run."""
        for after in (False, True):
            scope = self._reading(REAL, after).scope
            for value, term in scope.inputs.items():
                self.terms.value(term)
                if value.parameter_name is not None and term.failure:
                    return Verdict(UNCHECKED, f"No weights: {term.failure[0]}.")
            for _, term in scope.computed:
                self.terms.value(term)
                if term.failure is None:
                    continue
                reason, unsupported = term.failure
                if after and not unsupported:
                    return Verdict(WRONG, f"After the step, {reason}.")
                return Verdict(UNCHECKED, f"{'No kernel' if unsupported else 'Not run'}: {reason}.")
        return None

    def _measure(self) -> Verdict:
        self.culprit, real = self._worst(REAL)
        if real.is_zero:
            return Verdict(EXACT, "The values before and after are identical.", real)
        if real.mismatch:
            return Verdict(WRONG, real.mismatch, real)
        if all(map(_is_close, self._differences(REAL).values())):
            return Verdict(CLOSE, f"{_size(real)}, as reordered float arithmetic does.", real)
        if all(map(_is_close, self._differences(UNROUNDED).values())):
            return Verdict(LOSSY, _lossy_reason(real), real)
        return self._measure_in_float64(real)

    def _measure_in_float64(self, real: Difference) -> Verdict:
        """Cancellation can make a correct fold look wrong in float32."""
        excused = None
        for watch, wide in self._differences(WIDE).items():
            if _is_close(wide):
                continue
            self.culprit = watch
            noise = max(self._float32_noise(watch, after) for after in (False, True))
            allowed = TOLERANCE * wide.peak + _NOISE_ALLOWANCE * noise
            if wide.mismatch or wide.integral or not wide.max_abs <= allowed < np.inf:
                shown = self._differences(REAL)[watch]
                shown = wide if shown.is_zero else shown
                return Verdict(WRONG, shown.mismatch or f"other values: {_gap(shown)}", shown)
            excused = wide if wide.relative > _LARGEST_EXCUSE else excused
        if excused:
            reason = (
                f"These inputs cancel so far that float32 noise could hide a fault ({_gap(real)})."
            )
            return Verdict(UNCHECKED, reason, real)
        if self._rounding_matters():
            return Verdict(LOSSY, _lossy_reason(real), real)
        return Verdict(CLOSE, f"{_size(real)} through cancellation; float64 agrees.", real)

    def _float32_noise(self, watch: Watch, after: bool) -> float:
        wide, narrow = (self._reading(mode, after).seen[watch] for mode in (WIDE, UNROUNDED))
        return compare(self.terms.value(wide), self.terms.value(narrow), dtypes=False).max_abs

    def _rounding_matters(self) -> bool:
        for after in (False, True):
            real, plain = (self._reading(mode, after).seen for mode in (REAL, UNROUNDED))
            if not all(self._compare(real[watch], plain[watch], False).is_zero for watch in real):
                return True
        return False

    def _doubt(self, verdict: Verdict, strict: bool) -> Verdict | None:
        """Agreement counts only if these inputs could have shown a difference."""
        before, after = self._reading(REAL, False), self._reading(REAL, True)
        inputs = [t for side in (before, after) for t in side.scope.inputs.values() if not t.fixed]
        is_same_computation = before.seen == after.seen
        # Real models have dead branches, where one and the same computation is still exact.
        telling = self.recording.feeds.values() if is_same_computation else ()
        if inputs and all(map(self._is_flat, [*inputs, *telling])):
            return Verdict(UNCHECKED, f"{_BLIND}: they are constant.")
        if not inputs or is_same_computation or self._is_same_but_for_rounding(verdict):
            return None
        return self._doubt_on_seeded_values(verdict, strict, inputs)

    def _doubt_on_seeded_values(
        self, verdict: Verdict, strict: bool, inputs: list[Term]
    ) -> Verdict | None:
        results = list(self._reading(REAL, False).seen.values())
        doubt = None
        for probe in probes(self.terms, inputs, at_least=2 if strict else 1):
            trial = Trial(self.region, self.watches, self.sides, self.recording, self.frame, probe)
            other = trial._failure() or trial._measure()
            size = f", by {other.error:.2g} of the largest value" if other.error else ""
            if other == WRONG:
                self.culprit = trial.culprit
                reason = f"{_BLIND} that is there: on seeded values, the step is wrong{size}."
                return other if strict else Verdict(UNCHECKED, reason)
            if other == LOSSY and verdict == EXACT:
                doubt = verdict.but(notes=(f"These inputs need no rounding. Others do{size}.",))
            results += trial._reading(REAL, False).seen.values()
        if verdict != LOSSY and all(map(self._is_flat, results)):
            return Verdict(UNCHECKED, f"{_BLIND}: the result is constant.")
        return doubt

    def _is_same_but_for_rounding(self, verdict: Verdict) -> bool:
        if verdict != LOSSY:
            return False
        return self._reading(UNROUNDED, False).seen == self._reading(UNROUNDED, True).seen

    def _is_flat(self, term: Term) -> bool:
        if term.is_flat is None:
            term.is_flat = is_flat(self.terms.value(term))
        return term.is_flat

    def _worst(self, arithmetic: Arithmetic) -> tuple[Watch, Difference]:
        return max(self._differences(arithmetic).items(), key=lambda item: severity(item[1]))

    def _differences(self, arithmetic: Arithmetic) -> dict[Watch, Difference]:
        before, after = (self._reading(arithmetic, side).seen for side in (False, True))
        dtypes = arithmetic == REAL
        return {watch: self._compare(before[watch], after[watch], dtypes) for watch in before}

    def _compare(self, first: Term, second: Term, dtypes: bool) -> Difference:
        if first is second:
            return Difference()
        key = first, second, dtypes
        if key not in self._compared:
            self._compared[key] = compare(self.terms.value(first), self.terms.value(second), dtypes)
        return self._compared[key]

    def _reading(self, arithmetic: Arithmetic, after: bool) -> Reading:
        if (arithmetic, after) not in self._readings:
            self._readings[arithmetic, after] = self._read(arithmetic, after)
        return self._readings[arithmetic, after]

    def _read(self, arithmetic: Arithmetic, after: bool) -> Reading:
        """Run the members and read the watches in program order, so that overwriting shows."""
        graph = self.sides(after)
        visible = graph.blocks_by_id[self.frame.block].lineage
        events: list[tuple[Op, Watch | None]] = [
            (op, None) for op in self.region.members(graph) if op.block in visible
        ]
        events += [(place[0], watch) for watch in self.watches if (place := watch.locate(graph))]
        scope = self.recording.scope(self.frame, arithmetic, self.swaps)
        seen = {}
        for op, watch in sorted(events, key=lambda event: event[0].position):
            if watch is None:
                scope.execute(op)
            elif watch.kind == "result":
                seen[watch] = scope.load(op.outputs[watch.operand])
            else:
                seen[watch] = scope.read(op, watch.operand)
        return Reading(scope, seen)


def _is_close(difference: Difference) -> bool:
    if difference.mismatch or difference.integral:
        return difference.is_zero
    return difference.relative <= TOLERANCE


def _gap(difference: Difference) -> str:
    return f"off by up to {difference.max_abs:.3g}, where the largest is {difference.peak:.3g}"


def _size(difference: Difference) -> str:
    return f"The values differ by {difference.relative:.2g} of the largest"


def _lossy_reason(real: Difference) -> str:
    return f"{_size(real)} (SQNR {real.sqnr_db:z.1f} dB, simulated), and agree with rounding off."
