"""Reads a model's inputs from what the user gave."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from explorer.errors import ExplorerError
from explorer.executor.interpreter import Feeds
from explorer.formats.arrays import IMAGES_HINT, load_arrays
from explorer.ir import Array, Graph, TensorType, Value
from explorer.ir.types import is_float

FeedSource: TypeAlias = Mapping[str, Any] | str | os.PathLike[str]


def read_samples(graph: Graph, source: FeedSource | Sequence[FeedSource]) -> list[Feeds]:
    return [read_feeds(graph, each) for each in sample_sources(source)]


def sample_sources(source: FeedSource | Sequence[FeedSource]) -> Sequence[Any]:
    """From one sample, a list of samples, or a folder of them."""
    if isinstance(source, str | os.PathLike) and os.path.isdir(folder := user_path(source)):  # noqa: PTH112
        if not (files := array_files(folder)):
            raise ExplorerError(
                f"{source} holds no .npz or .npy files to use as feeds. {IMAGES_HINT}"
            )
        return files
    if isinstance(source, list | tuple) and not is_array(source):
        if not source:
            raise ExplorerError("The list of feeds is empty. Pass None for seeded inputs.")
        return source
    return [source]


def read_feeds(graph: Graph, source: Any) -> Feeds:
    """One array for each input of `graph`, in the declared dtype."""
    inputs = graph.inputs
    origin = "The feeds"
    if isinstance(source, str | os.PathLike):
        origin, source = f"The feeds in {source}", load_arrays(user_path(source))
        # numpy.savez gives this name to an array that has none.
        if isinstance(source, dict) and source.keys() == {"arr_0"} != inputs.keys():
            source = source["arr_0"]
    if is_array(source) and len(inputs) == 1:
        source = dict.fromkeys(inputs, source)
    if not isinstance(source, Mapping):
        raise ExplorerError(
            f"{origin} must be arrays by input name ({_names(inputs)}), as a dict or an .npz "
            f"file, not {type(source).__name__}."
        )
    if source.keys() != inputs.keys():
        raise ExplorerError(
            f"{origin} are named {_names(source)}, but {graph.name} takes {_names(inputs)}."
        )
    return {name: _convert(source[name], value, origin) for name, value in inputs.items()}


def array_files(folder: Path) -> list[Path]:
    return sorted(p for p in folder.glob("[!.]*") if p.suffix.lower() in (".npz", ".npy"))


def user_path(source: str | os.PathLike[str]) -> Path:
    return Path(os.path.expanduser(source))  # noqa: PTH111  (Path's raises on a name like ~draft)


def is_array(source: object) -> bool:
    """An array of any library, or nested lists of numbers. A list of arrays is several samples."""
    if not isinstance(source, list | tuple):
        return hasattr(source, "__array__")
    while isinstance(source, list | tuple) and source:
        source = source[0]
    return isinstance(source, int | float | np.number)


def _convert(given: Any, value: Value, origin: str) -> Array:
    what = f"{origin} give {value.label!r}"
    try:
        array = np.asarray(given)
    except ValueError:
        raise ExplorerError(f"{what} rows of different lengths.") from None
    if array.dtype.kind not in "biuc" and not is_float(array.dtype):
        raise ExplorerError(f"{what} values that are not numbers ({array.dtype}).")
    declared = value.type
    if not isinstance(declared, TensorType):
        return array
    if not declared.admits(array.shape):
        raise ExplorerError(
            f"{what} the shape {list(array.shape)}, but the model takes {list(declared.shape)}"
            + (" (-1 is any size)." if -1 in declared.shape else ".")
        )
    converted = _cast(array, np.dtype(declared.dtype))
    if converted is None:
        raise ExplorerError(f"{what} values that its type, {value.dtype}, cannot hold.")
    converted.flags.writeable = False
    return converted


def _cast(array: Array, dtype: np.dtype[Any]) -> Array | None:
    """None if more than rounding would be lost."""
    if array.dtype.kind == "c" and dtype.kind != "c":
        return None
    with np.errstate(all="ignore"):
        converted = array.astype(dtype)
        if is_float(dtype) or dtype.kind == "c":
            is_kept = np.array_equal(np.isinf(converted), np.isinf(array))
        else:
            is_kept = np.array_equal(converted, array)
    return converted if is_kept else None


def _names(mapping: Mapping[str, Any]) -> str:
    return ", ".join(map(repr, mapping)) or "nothing"
