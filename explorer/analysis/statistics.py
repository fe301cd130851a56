"""A summary of the values that a tensor takes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from explorer.ir import Array


@dataclass(frozen=True, slots=True)
class Statistics:
    """Over the finite elements of all the samples. `zeros` is a share, `not_finite` a count."""

    shape: tuple[int, ...]
    dtype: str
    min: float
    max: float
    mean: float
    std: float
    zeros: float
    not_finite: int


def summarise(tensors: Sequence[Array]) -> Statistics | None:
    if not tensors or tensors[0].dtype.kind == "c":
        return None
    values = np.concatenate([tensor.astype(np.float64).ravel() for tensor in tensors])
    finite = values[np.isfinite(values)]
    if not finite.size:
        finite = np.array([np.nan])
    return Statistics(
        tensors[0].shape,
        tensors[0].dtype.name,
        float(finite.min()),
        float(finite.max()),
        float(finite.mean()),
        float(finite.std()),
        float((finite == 0).mean()),
        int(values.size - np.isfinite(values).sum()),
    )
