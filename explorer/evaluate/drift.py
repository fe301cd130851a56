"""How far a model's outputs have moved from the original's."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest

import numpy as np

from explorer.evaluate.boxes import BoxChange, match_boxes
from explorer.evaluate.difference import Difference, summable
from explorer.evaluate.outputs import SampleOutputs
from explorer.executor.call import Data
from explorer.ir.types import is_float


@dataclass(frozen=True, slots=True)
class Drift:
    """Over all outputs and samples. `top1` is the share of rows whose largest class is unchanged.

    `simulated` figures come from int8 or bf16 arithmetic in numpy, not from a real back end. A
    `saturated` softmax or sigmoid hides loss, so `logits_sqnr_db` is measured before it.
    For a list of `boxes`, the figures are of the tensors that enter the op `measured_at`, or else
    of the boxes that were kept.
    """

    max_abs: float
    sqnr_db: float
    top1: float | None
    simulated: bool = False
    note: str | None = None
    saturated: str | None = None
    logits_sqnr_db: float | None = None
    boxes: BoxChange | None = None
    measured_at: str | None = None

    @property
    def least_sqnr_db(self) -> float:
        return min(self.sqnr_db, math.inf if self.logits_sqnr_db is None else self.logits_sqnr_db)

    @property
    def is_none(self) -> bool:
        return self.max_abs == 0 and not (self.boxes and self.boxes.changed)

    def __str__(self) -> str:
        if self.note and not math.isfinite(self.max_abs):
            return self.note
        if self.max_abs == 0 and not self.is_none:
            return str(self.boxes)
        if self.max_abs == 0:
            text = "none"
        else:
            text = f"SQNR {self.sqnr_db:z.1f} dB, largest difference {self.max_abs:.3g}"
            text += "" if self.top1 is None else f", top-1 agreement {_rounded_down(self.top1)}"
            text += " (simulated)" if self.simulated else ""
        if self.measured_at:
            text += f", on the tensors that enter {self.measured_at}"
        if self.boxes and self.max_abs:
            text += f"; {self.boxes}"
        if self.logits_sqnr_db is not None:
            text += f"; {self.logits_sqnr_db:z.1f} dB before {self.saturated}, which is saturated"
        return f"{text}; {self.note}" if self.note else text


def _rounded_down(share: float) -> str:
    """So that 100.0% means every row."""
    return f"{math.floor(share * 1000 + 1e-9) / 10:.1f}%"


NOT_MEASURED = Drift(
    math.nan, math.nan, None, note="not measured, because the folded constants have no values"
)


@dataclass(frozen=True, slots=True)
class DriftMeter:
    """The sums behind a drift. `outputs` has one for each output."""

    outputs: tuple[Difference, ...] = ()
    rows: int = 0
    agreeing: int = 0
    logits: Difference = field(default_factory=Difference)
    saturated: str | None = None
    seeded: str | None = None
    boxes: BoxChange | None = None
    entering: tuple[Difference, ...] = ()
    picker: str | None = None

    @classmethod
    def of(cls, reference: SampleOutputs, other: SampleOutputs) -> DriftMeter:
        if len(reference.arrays) != len(other.arrays):
            return cls((Difference(mismatch="been added or removed"),))
        picked = reference.picked | other.picked
        ours, theirs, boxes = match_boxes(reference.arrays, other.arrays, picked)
        pairs = list(zip(ours, theirs, strict=True))
        outputs, entering = [summable(*pair) for pair in pairs], _entering(reference, other)
        if any(not each.is_zero for each in entering):
            # The loss in a second stage shows only in its boxes.
            for index in () if boxes and reference.is_staged else picked:
                outputs[index] = Difference()
        elif boxes and boxes.changed:
            # With nothing else to explain them, lost and gained boxes are the error.
            outputs[min(picked)] += _as_noise(boxes, outputs, bool(entering))
        alike = [
            old.argmax(-1) == new.argmax(-1)
            for index, (old, new) in enumerate(pairs)
            if index not in picked and _has_classes(old) and not outputs[index].mismatch
        ]
        logits, saturated = Difference(), None
        for index, old in reference.squashed.items():
            if old.is_saturated and (new := other.squashed.get(index)):
                found = summable(old.logits, new.logits)
                if not found.mismatch:
                    logits, saturated = logits + found, saturated or old.op
        rows, agreeing = sum(each.size for each in alike), sum(int(each.sum()) for each in alike)
        seeded, picker = reference.seeded or other.seeded, reference.picker
        return cls((*outputs,), rows, agreeing, logits, saturated, seeded, boxes, entering, picker)

    @classmethod
    def over(
        cls, references: Sequence[SampleOutputs], others: Sequence[SampleOutputs]
    ) -> DriftMeter:
        return sum(map(cls.of, references, others), cls())

    def __add__(self, other: DriftMeter) -> DriftMeter:
        return DriftMeter(
            _added(self.outputs, other.outputs),
            self.rows + other.rows,
            self.agreeing + other.agreeing,
            self.logits + other.logits,
            self.saturated or other.saturated,
            self.seeded or other.seeded,
            self.boxes + other.boxes if self.boxes and other.boxes else self.boxes or other.boxes,
            _added(self.entering, other.entering),
            self.picker or other.picker,
        )

    def drift(self, simulated: bool) -> Drift:
        total = sum(self.outputs, Difference())
        if total.mismatch:
            return Drift(math.inf, -math.inf, None, simulated, f"an output has {total.mismatch}")
        top1 = self.agreeing / self.rows if self.rows else None
        note = self.seeded and f"on seeded values, because {self.seeded}"
        drift = Drift(total.max_abs, total.sqnr_db, top1, simulated, note, boxes=self.boxes)
        if any(not each.is_zero for each in self.entering):
            # Summed, the large coordinates would hide the small scores.
            parts = (total, *self.entering)
            largest, least = max(p.max_abs for p in parts), min(p.sqnr_db for p in parts)
            drift = replace(drift, max_abs=largest, sqnr_db=least, measured_at=self.picker)
        if self.logits.is_zero:
            return drift
        return replace(drift, saturated=self.saturated, logits_sqnr_db=self.logits.sqnr_db)


def drift_between(
    references: Sequence[SampleOutputs], others: Sequence[SampleOutputs], simulated: bool = True
) -> Drift:
    return DriftMeter.over(references, others).drift(simulated)


def _added(first: Sequence[Difference], second: Sequence[Difference]) -> tuple[Difference, ...]:
    return tuple(a + b for a, b in zip_longest(first, second, fillvalue=Difference()))


def _entering(reference: SampleOutputs, other: SampleOutputs) -> tuple[Difference, ...]:
    """By shape, since a legacy op and its translation list their operands in different orders."""
    ours, theirs = (sorted(each.entering, key=np.shape) for each in (reference, other))
    is_alike = [*map(np.shape, ours)] == [*map(np.shape, theirs)]
    return tuple(map(summable, ours, theirs)) if is_alike else ()


def _as_noise(boxes: BoxChange, outputs: Sequence[Difference], same_inputs: bool) -> Difference:
    """Each counts as much as a kept box. In a real run, rounding may explain a few."""
    signal = sum(each.signal for each in outputs)
    if not boxes.kept or not signal:
        return Difference(max_abs=1.0, peak=1.0, signal=1.0, noise=1.0)
    each = signal / boxes.kept
    size = math.sqrt(each)
    return Difference(size, size, noise=each * boxes.changed) if same_inputs else Difference()


def _has_classes(data: Data) -> bool:
    """Scores per sample or per time step. In an image, the last axis is not a class."""
    if not isinstance(data, np.ndarray):
        return False
    return data.ndim in (2, 3) and data.shape[-1] > 1 and is_float(data.dtype)
