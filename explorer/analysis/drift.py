"""How far a model's outputs have moved from the original's."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from explorer.analysis.difference import compare, sqnr_db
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
            text = f"SQNR {self.sqnr_db:.1f} dB, largest difference {self.max_abs:.3g}"
            text += "" if self.top1 is None else f", top-1 agreement {self.top1:.1%}"
            text += " (simulated)" if self.simulated else ""
        return f"{text}; {self.note}" if self.note else text


def measure_drift(
    references: Sequence[Data], outputs: Sequence[Data], simulated: bool, note: str | None = None
) -> Drift:
    if len(references) != len(outputs):
        return Drift(math.inf, -math.inf, None, simulated, "the number of outputs changed")
    largest = signal = noise = 0.0
    rows = agreeing = 0
    for reference, output in zip(references, outputs, strict=True):
        difference = compare(reference, output, dtypes=False)
        if difference.mismatch:
            return Drift(
                math.inf, -math.inf, None, simulated, f"an output has {difference.mismatch}"
            )
        largest, noise = max(largest, difference.max_abs), noise + difference.noise
        signal += _power(reference)
        if _has_classes(reference):
            same = reference.argmax(-1) == output.argmax(-1)
            rows, agreeing = rows + same.size, agreeing + int(same.sum())
    return Drift(
        largest, sqnr_db(signal, noise), agreeing / rows if rows else None, simulated, note
    )


def _power(data: Data) -> float:
    if not isinstance(data, np.ndarray):
        return 0.0
    return float(np.square(np.abs(data[np.isfinite(data)]).astype(np.float64)).sum())


def _has_classes(data: Data) -> bool:
    """Scores per sample or per time step. In an image, the last axis is not a class."""
    if not isinstance(data, np.ndarray):
        return False
    return data.ndim in (2, 3) and data.shape[-1] > 1 and is_float(data.dtype)
