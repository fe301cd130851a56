"""How far a model's outputs have moved from the original's."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from explorer.evaluate.difference import compare, sqnr_db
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
    """The sums behind a drift. Meters add, so samples need not be held all at once."""

    largest: float = 0.0
    signal: float = 0.0
    noise: float = 0.0
    rows: int = 0
    agreeing: int = 0
    mismatch: str | None = None

    @classmethod
    def of(cls, references: Sequence[Data], outputs: Sequence[Data]) -> DriftMeter:
        if len(references) != len(outputs):
            return cls(mismatch="the number of outputs changed")
        return sum(map(_meter, references, outputs), cls())

    def __add__(self, other: DriftMeter) -> DriftMeter:
        return DriftMeter(
            max(self.largest, other.largest),
            self.signal + other.signal,
            self.noise + other.noise,
            self.rows + other.rows,
            self.agreeing + other.agreeing,
            self.mismatch or other.mismatch,
        )

    def drift(self, simulated: bool, note: str | None = None) -> Drift:
        if self.mismatch:
            return Drift(math.inf, -math.inf, None, simulated, self.mismatch)
        top1 = self.agreeing / self.rows if self.rows else None
        return Drift(self.largest, sqnr_db(self.signal, self.noise), top1, simulated, note)


def measure_drift(
    references: Sequence[Data], outputs: Sequence[Data], simulated: bool, note: str | None = None
) -> Drift:
    return DriftMeter.of(references, outputs).drift(simulated, note)


def _meter(reference: Data, output: Data) -> DriftMeter:
    difference = compare(reference, output, dtypes=False)
    if difference.mismatch:
        return DriftMeter(mismatch=f"an output has {difference.mismatch}")
    rows = agreeing = 0
    if _has_classes(reference):
        same = reference.argmax(-1) == output.argmax(-1)
        rows, agreeing = same.size, int(same.sum())
    return DriftMeter(difference.max_abs, power(reference), difference.noise, rows, agreeing)


def power(data: Data) -> float:
    if not isinstance(data, np.ndarray):
        return 0.0
    return float(np.square(np.abs(data[np.isfinite(data)]).astype(np.float64)).sum())


def _has_classes(data: Data) -> bool:
    """Scores per sample or per time step. In an image, the last axis is not a class."""
    if not isinstance(data, np.ndarray):
        return False
    return data.ndim in (2, 3) and data.shape[-1] > 1 and is_float(data.dtype)
