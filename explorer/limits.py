"""The most that an input may ask for. Each is well above real use, and is in docs/formats.md."""

from __future__ import annotations

import math
from collections.abc import Iterable
from pathlib import Path

from explorer.errors import ExplorerError

MAX_PROGRAM_BYTES = 2**29
MAX_TEXT_BYTES = 2**30
MAX_TENSOR_BYTES = 2**33
MAX_ARCHIVE_BYTES = 2**33
MAX_ARCHIVE_FILES = 100_000
MAX_CONFIG_BYTES = 2**23
MAX_IMAGE_PIXELS = 80_000_000
MAX_OPS = 1_000_000
MAX_NESTING = 32
MAX_RANK = 32
MAX_ITERATIONS = 20_000


def read_limited(path: Path, limit: int) -> bytes:
    if (size := path.stat().st_size) > limit:
        raise ExplorerError(
            f"it has {size:,} bytes, over the limit of {limit >> 20:,} MiB. "
            "Give a part of the model, or a log of fewer passes"
        )
    return path.read_bytes()


def require_shallow(depth: int, what: str) -> None:
    if depth > MAX_NESTING:
        raise ValueError(f"its {what} are nested deeper than the limit of {MAX_NESTING}")


def require_few_ops(count: int) -> None:
    if count > MAX_OPS:
        raise ExplorerError(f"it has over {MAX_OPS:,} ops, the limit. Export a part of the model")


def require_few_pixels(height: int, width: int, what: object) -> None:
    if height * width > MAX_IMAGE_PIXELS:
        raise ExplorerError(
            f"{what} is {height} by {width}, over the limit of {MAX_IMAGE_PIXELS:,} pixels. "
            "Make it smaller."
        )


def excess(shape: Iterable[int], itemsize: int) -> str | None:
    """Why a tensor of this shape may not be allocated, if it may not."""
    sizes = list(shape)
    if len(sizes) > MAX_RANK:
        return f"a tensor of {len(sizes)} axes is over the limit of {MAX_RANK}"
    # numpy refuses huge sizes even beside a 0.
    if math.prod(filter(None, sizes)) * itemsize > MAX_TENSOR_BYTES:
        return f"a tensor of shape {sizes} is over the limit of {MAX_TENSOR_BYTES >> 30} GiB"
    return None
