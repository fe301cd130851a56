"""How far a model's outputs have moved from the original's."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from explorer.evaluate.difference import Difference, summable
from explorer.executor.call import Data
from explorer.ir.types import is_float


@dataclass(frozen=True, slots=True)
class Drift:
    """Over all outputs and samples. `top1` is the share of rows whose largest class is unchanged.

    `simulated` figures come from int8 or bf16 arithmetic in numpy, not from a real back end.
    """

    max_abs: float
    sqnr_db: float
    top1: float | None
    simulated: bool = False
    note: str | None = None

    def __str__(self) -> str:
        if self.max_abs == 0:
            text = "none"
        else:
            text = f"SQNR {self.sqnr_db:z.1f} dB, largest difference {self.max_abs:.3g}"
            text += "" if self.top1 is None else f", top-1 agreement {self.top1:.1%}"
            text += " (simulated)" if self.simulated else ""
        return f"{text}; {self.note}" if self.note else text


@dataclass(frozen=True, slots=True)
class DriftMeter:
    """The sums behind a drift."""

    difference: Difference = field(default_factory=Difference)
    rows: int = 0
    agreeing: int = 0

    @classmethod
    def of(cls, references: Sequence[Data], outputs: Sequence[Data]) -> DriftMeter:
        if len(references) != len(outputs):
            return cls(Difference(mismatch="been added or removed"))
        return sum(map(_meter, references, outputs), cls())

    def __add__(self, other: DriftMeter) -> DriftMeter:
        rows, agreeing = self.rows + other.rows, self.agreeing + other.agreeing
        return DriftMeter(self.difference + other.difference, rows, agreeing)

    def drift(self, simulated: bool, note: str | None = None) -> Drift:
        if mismatch := self.difference.mismatch:
            return Drift(math.inf, -math.inf, None, simulated, f"an output has {mismatch}")
        top1 = self.agreeing / self.rows if self.rows else None
        return Drift(self.difference.max_abs, self.difference.sqnr_db, top1, simulated, note)


def measure_drift(
    references: Sequence[Data], outputs: Sequence[Data], simulated: bool, note: str | None = None
) -> Drift:
    return DriftMeter.of(references, outputs).drift(simulated, note)


def _meter(reference: Data, output: Data) -> DriftMeter:
    difference = summable(reference, output)
    if difference.mismatch or not _has_classes(reference):
        return DriftMeter(difference)
    same = reference.argmax(-1) == output.argmax(-1)
    return DriftMeter(difference, same.size, int(same.sum()))


def _has_classes(data: Data) -> bool:
    """Scores per sample or per time step. In an image, the last axis is not a class."""
    if not isinstance(data, np.ndarray):
        return False
    return data.ndim in (2, 3) and data.shape[-1] > 1 and is_float(data.dtype)
