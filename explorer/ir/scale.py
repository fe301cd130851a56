"""A quantisation scale that a pass recorded against a value."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Scale:
    """`values` are largest magnitudes: one for the tensor, or one per slice along `axis`.

    A weight with a recorded scale still holds integers, and is read as `w × scale / qmax`.
    """

    kind: Literal["activation", "weight"]
    values: tuple[float, ...]
    axis: int | None
    bits: int
    qmax: int
