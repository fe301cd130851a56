"""Weights as `.pdiparams` holds them: tensors end to end, without names, in sorted-name order."""

from __future__ import annotations

import math
import mmap
import shutil
import struct
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from explorer.errors import ExplorerError
from explorer.formats.legacy.program_desc import message
from explorer.formats.locate import refuse_wrong_kind
from explorer.ir import Array, TensorType, Type
from explorer.ir.legacy import DTYPES
from explorer.limits import MAX_RANK

_REMEDY = "They belong to another model: give this model's file as params="
_READ_BYTES = 2**27
_DTYPE_NUMBERS = {name: number for number, name in DTYPES.items()}


def read_params(path: Path, declared: Mapping[str, Type]) -> dict[str, Array]:
    """Read-only arrays. The stored dtype wins over the declared one.

    The file has no names, so the count and the shapes are the only defence against the wrong one.
    """
    arrays = list(read_tensors(path))
    if len(arrays) != len(declared):
        raise ExplorerError(
            f"it holds {len(arrays)} tensors, but the program has {len(declared)} parameters. "
            + _REMEDY
        )
    return _as_declared(dict(zip(sorted(declared), arrays, strict=True)), declared)


def read_param_files(files: Mapping[str, Path], declared: Mapping[str, Type]) -> dict[str, Array]:
    """One file for each parameter."""
    weights = {}
    for name, path in files.items():
        try:
            refuse_wrong_kind(path)
            weights[name] = _Cursor(_snapshot(path)).tensor()
        except ExplorerError as error:
            raise ExplorerError(f"for the weight {name!r}, {error}") from None
    return _as_declared(weights, declared)


def _as_declared(weights: dict[str, Array], declared: Mapping[str, Type]) -> dict[str, Array]:
    for name, array in weights.items():
        type_ = declared[name]
        if not isinstance(type_, TensorType) or type_.admits(array.shape):
            continue
        # Older exporters store a 0-d parameter as [1], and n per-channel scales as [1, n].
        if _squeezed(array.shape) != _squeezed(type_.shape):
            raise ExplorerError(
                f"the tensor for {name!r} has the shape {list(array.shape)}, but the program "
                f"declares {list(type_.shape)}. {_REMEDY}"
            )
        weights[name] = array.reshape(type_.shape)
    return weights


def _squeezed(shape: tuple[int, ...]) -> list[int]:
    return [size for size in shape if size != 1]


def read_tensors(path: Path) -> Iterator[Array]:
    cursor = _Cursor(_snapshot(path))
    while cursor.offset < len(cursor.content):
        yield cursor.tensor()


def _snapshot(path: Path) -> mmap.mmap | bytes:
    """The file is never held, because people export to it again while the model is in use.

    A large one is copied to a temporary file, and that is mapped.
    """
    if path.stat().st_size <= _READ_BYTES:
        return path.read_bytes()
    with path.open("rb") as file:
        try:
            with tempfile.TemporaryFile() as copy:
                shutil.copyfileobj(file, copy)
                copy.flush()
                return mmap.mmap(copy.fileno(), 0, access=mmap.ACCESS_READ)
        except OSError as error:
            raise ExplorerError(
                f"its working copy cannot be made ({error.strerror}). "
                "Set TMPDIR to a folder with room for it"
            ) from None


def write_params(file: BinaryIO, weights: Mapping[str, Array]) -> None:
    for name in sorted(weights):
        array = weights[name]
        number = _DTYPE_NUMBERS.get(array.dtype.name)
        if number is None:
            raise ExplorerError(
                f"Cannot save the weight {name!r}: a weights file cannot hold {array.dtype.name}. "
                "Convert it with astype."
            )
        description = message("Tensor")(data_type=number, dims=array.shape).SerializeToString()
        file.write(struct.pack("<IQIi", 0, 0, 0, len(description)) + description)
        file.write(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)


class _Cursor:
    def __init__(self, content: mmap.mmap | bytes) -> None:
        self.content = content
        self.offset = 0

    def tensor(self) -> Array:
        self._expect(self._number("<I") == 0)
        levels = self._number("<Q")
        self._expect(levels < 64)
        for _ in range(levels):
            self._take(self._number("<Q"))
        self._expect(self._number("<I") == 0)
        dtype, shape = self._description(self._number("<i"))
        size = math.prod(shape)
        start = self._take(size * dtype.itemsize)
        return np.frombuffer(self.content, dtype, size, start).reshape(shape)

    def _description(self, length: int) -> tuple[np.dtype[Any], tuple[int, ...]]:
        from google.protobuf.message import DecodeError

        self._expect(0 < length < 4096)
        start = self._take(length)
        description = message("Tensor")()
        try:
            description.ParseFromString(self.content[start : start + length])
        except DecodeError:
            self._expect(False)
        shape = tuple(description.dims)
        is_sane = len(shape) <= MAX_RANK and min(shape, default=0) >= 0
        is_sane = is_sane and math.prod(filter(None, shape)) < 2**56
        self._expect(description.data_type in DTYPES and is_sane)
        return np.dtype(DTYPES[description.data_type]), shape

    def _number(self, layout: str) -> int:
        return int(struct.unpack_from(layout, self.content, self._take(struct.calcsize(layout)))[0])

    def _take(self, size: int) -> int:
        start, self.offset = self.offset, self.offset + size
        if self.offset > len(self.content):
            raise ExplorerError(
                f"it is cut off: it ends at byte {len(self.content):,}, inside a tensor. "
                "Copy or download it again"
            )
        return start

    def _expect(self, holds: bool) -> None:
        if not holds:
            raise ExplorerError(
                f"it is not a .pdiparams file, or is damaged near byte {self.offset:,}. "
                "Give the file that was exported with the program"
            )
