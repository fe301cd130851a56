"""What it means for an op to be placed in bfloat16."""

from __future__ import annotations

import numpy as np

from explorer.ir import Array, Attrs
from explorer.ir.types import BFLOAT16, is_float


def is_placed(attrs: Attrs) -> bool:
    return "bfloat16" in (attrs.get("mkldnn_data_type"), attrs.get("onednn_data_type"))


def round_to_bf16(array: Array) -> Array:
    """The nearest bfloat16 values, ties to even, held in float32 or in the array's own type."""
    if not is_float(array.dtype):
        return array
    with np.errstate(all="ignore"):
        return array.astype(BFLOAT16).astype(np.float32 if array.dtype == BFLOAT16 else array.dtype)
