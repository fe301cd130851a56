"""How far a model's outputs have moved from the original's."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest

import numpy as np

from explorer.evaluate.difference import Difference, summable
from explorer.evaluate.outputs import SampleOutputs
from explorer.executor.call import Data
from explorer.ir.types import is_float


@dataclass(frozen=True, slots=True)
class Drift:
    """Over all outputs and samples. `top1` is the share of rows whose largest class is unchanged.

    `simulated` figures come from int8 or bf16 arithmetic in numpy, not from a real back end. A
    `saturated` softmax or sigmoid hides loss, so `logits_sqnr_db` is measured before it.
    """

    max_abs: float
    sqnr_db: float
    top1: float | None
    simulated: bool = False
    note: str | None = None
    saturated: str | None = None
    logits_sqnr_db: float | None = None

    @property
    def least_sqnr_db(self) -> float:
        return min(self.sqnr_db, math.inf if self.logits_sqnr_db is None else self.logits_sqnr_db)

    def __str__(self) -> str:
        if self.note and not math.isfinite(self.max_abs):
            return self.note
        if self.max_abs == 0:
            text = "none"
        else:
            text = f"SQNR {self.sqnr_db:z.1f} dB, largest difference {self.max_abs:.3g}"
            text += "" if self.top1 is None else f", top-1 agreement {self.top1:.1%}"
            text += " (simulated)" if self.simulated else ""
        if self.logits_sqnr_db is not None:
            text += f"; {self.logits_sqnr_db:z.1f} dB before {self.saturated}, which is saturated"
        return f"{text}; {self.note}" if self.note else text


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

    @classmethod
    def of(cls, reference: SampleOutputs, other: SampleOutputs) -> DriftMeter:
        if len(reference.arrays) != len(other.arrays):
            return cls((Difference(mismatch="been added or removed"),))
        pairs = list(zip(reference.arrays, other.arrays, strict=True))
        outputs = tuple(summable(*pair) for pair in pairs)
        alike = [
            old.argmax(-1) == new.argmax(-1)
            for (old, new), difference in zip(pairs, outputs, strict=True)
            if _has_classes(old) and not difference.mismatch
        ]
        logits, saturated = Difference(), None
        for index, old in reference.squashed.items():
            if old.is_saturated and (new := other.squashed.get(index)):
                found = summable(old.logits, new.logits)
                if not found.mismatch:
                    logits, saturated = logits + found, saturated or old.op
        rows, agreeing = sum(each.size for each in alike), sum(int(each.sum()) for each in alike)
        return cls(outputs, rows, agreeing, logits, saturated, reference.seeded or other.seeded)

    @classmethod
    def over(
        cls, references: Sequence[SampleOutputs], others: Sequence[SampleOutputs]
    ) -> DriftMeter:
        return sum(map(cls.of, references, others), cls())

    def __add__(self, other: DriftMeter) -> DriftMeter:
        pairs = zip_longest(self.outputs, other.outputs, fillvalue=Difference())
        return DriftMeter(
            tuple(first + second for first, second in pairs),
            self.rows + other.rows,
            self.agreeing + other.agreeing,
            self.logits + other.logits,
            self.saturated or other.saturated,
            self.seeded or other.seeded,
        )

    def drift(self, simulated: bool) -> Drift:
        total = sum(self.outputs, Difference())
        if total.mismatch:
            return Drift(math.inf, -math.inf, None, simulated, f"an output has {total.mismatch}")
        top1 = self.agreeing / self.rows if self.rows else None
        note = self.seeded and f"on seeded values, because {self.seeded}"
        drift = Drift(total.max_abs, total.sqnr_db, top1, simulated, note)
        if self.logits.is_zero:
            return drift
        return replace(drift, saturated=self.saturated, logits_sqnr_db=self.logits.sqnr_db)


def drift_between(
    references: Sequence[SampleOutputs], others: Sequence[SampleOutputs], simulated: bool = True
) -> Drift:
    return DriftMeter.over(references, others).drift(simulated)


def measure_drift(references: Sequence[Data], outputs: Sequence[Data], simulated: bool) -> Drift:
    return drift_between([SampleOutputs([*references])], [SampleOutputs([*outputs])], simulated)


def _has_classes(data: Data) -> bool:
    """Scores per sample or per time step. In an image, the last axis is not a class."""
    if not isinstance(data, np.ndarray):
        return False
    return data.ndim in (2, 3) and data.shape[-1] > 1 and is_float(data.dtype)
