"""A model's inputs: read from what the user gave, or seeded."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from explorer.errors import ExplorerError
from explorer.executor.arrays import IMAGES_HINT, load_arrays
from explorer.executor.call import ExecutionError
from explorer.executor.interpreter import EndlessLoop
from explorer.executor.seeded import SeededInterpreter, TooLarge, seeded_data
from explorer.ir import Array, Graph, TensorType, Value
from explorer.ir.types import is_float

Feeds: TypeAlias = dict[str, Array]
FeedSource: TypeAlias = Mapping[str, Any] | str | os.PathLike[str]

# A batch of 2 shows faults that a batch of 1 hides. The other sizes suit common strides.
_BATCHES = (2, 1)
_SIZES = (32, 64, 48, 224, 320, 16, 8, 3, 2, 1)


def read_samples(graph: Graph, source: FeedSource | Sequence[FeedSource]) -> list[Feeds]:
    """One sample, a list of samples, or a folder of them."""
    if isinstance(source, str | os.PathLike) and os.path.isdir(folder := _path(source)):  # noqa: PTH112
        files = [p for p in folder.glob("[!.]*") if p.suffix.lower() in (".npz", ".npy")]
        if not files:
            raise ExplorerError(
                f"{source} holds no .npz or .npy files to use as feeds. {IMAGES_HINT}"
            )
        return [read_feeds(graph, file) for file in sorted(files)]
    if isinstance(source, list | tuple) and not _is_array(source):
        if not source:
            raise ExplorerError("The list of feeds is empty. Pass None for seeded inputs.")
        return [read_feeds(graph, item) for item in source]
    return [read_feeds(graph, source)]


def read_feeds(graph: Graph, source: Any) -> Feeds:
    """One array for each input of `graph`, in the declared dtype."""
    inputs = graph.inputs
    origin = "The feeds"
    if isinstance(source, str | os.PathLike):
        origin, source = f"The feeds in {source}", load_arrays(_path(source))
        # numpy.savez gives this name to an array that has none.
        if isinstance(source, dict) and source.keys() == {"arr_0"} != inputs.keys():
            source = source["arr_0"]
    if _is_array(source) and len(inputs) == 1:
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


def seeded_feeds(graph: Graph) -> Feeds:
    """Seeded random inputs, with the first of some usual dynamic sizes on which the model runs."""
    inputs = graph.inputs
    if not any(-1 in (value.shape or ()) for value in inputs.values()):
        return {name: seeded_data(value) for name, value in inputs.items()}
    first = None
    tried = set()
    for size, batch in product(_SIZES, _BATCHES):
        try:
            feeds = {name: seeded_data(value, batch, size) for name, value in inputs.items()}
        except TooLarge:
            continue
        first = first or feeds
        shapes = tuple(np.shape(array) for array in feeds.values())
        if shapes not in tried and _fits(graph, feeds):
            return feeds
        tried.add(shapes)
    return first or {name: seeded_data(value, 1, 1) for name, value in inputs.items()}


def _fits(graph: Graph, feeds: Feeds) -> bool:
    try:
        SeededInterpreter(graph, feeds, strict=True).run()
    except EndlessLoop:
        # The sizes fit as far as the model ran, and each other try would be as slow.
        return True
    except (ExecutionError, TooLarge):
        return False
    return True


def _path(source: str | os.PathLike[str]) -> Path:
    return Path(os.path.expanduser(source))  # noqa: PTH111  (Path's raises on a name like ~draft)


def _is_array(source: object) -> bool:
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
