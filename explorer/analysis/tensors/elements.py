"""A tensor's elements as text, a page at a time, and as the bytes of a .npy file."""

from __future__ import annotations

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib import format as npy

from explorer.analysis.statistics import flat_slice
from explorer.ir import Array


def plain_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """numpy alone does not know bfloat16 or float8. float32 holds each of their values exactly."""
    return dtype if dtype.type.__module__ == "numpy" else np.dtype(np.float32)


def full_text(element: Any) -> str:
    """As many digits as tell it from its neighbours in its own type."""
    number = np.asarray(element).astype(plain_dtype(element.dtype))[()]
    return _spelled(str(number).lower().strip("()"))


def short_text(element: Any) -> str:
    if element.dtype.kind in "biu":
        return full_text(element)
    return _spelled(
        f"{complex(element):.3g}" if element.dtype.kind == "c" else f"{float(element):.5g}"
    )


def _spelled(text: str) -> str:
    return text.replace("nan", "NaN").replace("inf", "∞")


def page(
    array: Array, start: Sequence[int], axes: Sequence[int], size: Sequence[int]
) -> list[Array]:
    """The rows of a page of `size`, from the element `start`, down and across two `axes`.

    A single axis is wrapped like text, and with no axis the page is that one element.
    """
    height, width = size
    lengths = dict(zip(axes, size if len(axes) == 2 else [height * width], strict=False))
    cuts = tuple(slice(at, at + lengths.get(axis, 1)) for axis, at in enumerate(start))
    box = np.asarray(array[cuts])
    if len(axes) == 2:
        return list(np.moveaxis(box, axes, (0, 1)).reshape([box.shape[axis] for axis in axes]))
    return [box.ravel()[at : at + width] for at in range(0, box.size, width)]


def npy_piece(array: Array, start: int, most_bytes: int) -> tuple[bytes, int]:
    """The file's bytes from the element `start`, and the element at which the next piece starts."""
    dtype, file = plain_dtype(array.dtype), io.BytesIO()
    if not start:
        header = {"descr": dtype.str, "fortran_order": False, "shape": array.shape}
        npy.write_array_header_1_0(file, header)
    stop = min(start + most_bytes // dtype.itemsize, array.size)
    file.write(flat_slice(array, start, stop).astype(dtype).tobytes())
    return file.getvalue(), stop
