"""Reads `.npy` and `.npz` files, once their headers show that the arrays are within the limit."""

from __future__ import annotations

import math
import zipfile
from pathlib import Path
from typing import IO

from numpy.lib import format as npy

from explorer.errors import ExplorerError
from explorer.ir import Array
from explorer.limits import MAX_TENSOR_BYTES

IMAGES_HINT = "For images, use explorer.images(path, size=...), or the command's --images."
_FEEDS = "the feeds"


def load_arrays(path: Path, what: str = _FEEDS) -> Array | dict[str, Array]:
    try:
        with path.open("rb") as file:
            is_archive = file.read(2) == b"PK"
            file.seek(0)
            return _archive(file) if is_archive else _array(file, path.stat().st_size)
    except (OSError, ExplorerError) as error:
        cause = getattr(error, "strerror", None) or error
        raise ExplorerError(f"Cannot read {what} {path}: {cause}.") from None
    except MemoryError:
        raise ExplorerError(
            f"Cannot read {what} {path}: there is not enough memory for it. Use a smaller batch."
        ) from None
    except Exception:
        # zipfile, its decompressors and numpy's header parser each raise errors of their own.
        call = f"input_name=array). {IMAGES_HINT}" if what == _FEEDS else "*arrays)."
        raise ExplorerError(
            f"Cannot read {what} {path}: it is not a whole .npz or .npy file of plain arrays. "
            f"Write it with numpy.savez(path, {call}"
        ) from None


def _archive(file: IO[bytes]) -> dict[str, Array]:
    arrays = {}
    with zipfile.ZipFile(file) as archive:
        _require_room(sum(member.file_size for member in archive.infolist()))
        for member in archive.infolist():
            with archive.open(member) as content:
                arrays[member.filename.removesuffix(".npy")] = _array(content, member.file_size)
    return arrays


def _array(file: IO[bytes], stored_bytes: int) -> Array:
    is_first_version = npy.read_magic(file) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
    shape, _, dtype = read_header(file)
    declared_bytes = math.prod(shape) * dtype.itemsize
    _require_room(declared_bytes)
    if declared_bytes > stored_bytes:
        raise EOFError
    file.seek(0)
    return npy.read_array(file, allow_pickle=False)


def _require_room(size: int) -> None:
    if size > MAX_TENSOR_BYTES:
        raise ExplorerError(
            f"its arrays take {size:,} bytes, over the limit of {MAX_TENSOR_BYTES >> 30} GiB. "
            "Use a smaller batch"
        )
