"""A model's inputs: read from what the user gave, or seeded."""

from __future__ import annotations

import os
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from explorer.errors import ExplorerError
from explorer.executor.call import ExecutionError
from explorer.executor.seeded import SeededInterpreter, seeded_data
from explorer.ir import Array, Graph, TensorType, Value
from explorer.ir.types import is_float

Feeds: TypeAlias = dict[str, Array]
FeedSource: TypeAlias = Mapping[str, Any] | str | os.PathLike[str]

# A batch of 2 shows faults that a batch of 1 hides. The other sizes suit common strides.
_BATCHES = (2, 1)
_SIZES = (32, 64, 48, 224, 320, 16, 8, 3, 2, 1)

_IMAGES = "For images, use explorer.images(path, size=...), or the command's --images."


def read_samples(graph: Graph, source: FeedSource | Sequence[FeedSource]) -> list[Feeds]:
    """One sample, a list of samples, or a folder of them."""
    if isinstance(source, str | os.PathLike) and Path(source).is_dir():
        files = sorted(p for p in Path(source).iterdir() if p.suffix.lower() in (".npz", ".npy"))
        if not files:
            raise ExplorerError(f"{source} holds no .npz or .npy files to use as feeds. {_IMAGES}")
        return [read_feeds(graph, file) for file in files]
    if isinstance(source, list | tuple):
        if not source:
            raise ExplorerError("The list of feeds is empty. Pass None for seeded inputs.")
        return [read_feeds(graph, item) for item in source]
    return [read_feeds(graph, source)]


def read_feeds(graph: Graph, source: Any) -> Feeds:
    """One array for each input of `graph`, in the declared dtype."""
    inputs = graph.inputs
    origin = "The feeds"
    if isinstance(source, str | os.PathLike):
        origin, source = f"The feeds in {source}", _load(Path(source))
    if isinstance(source, np.ndarray) and len(inputs) == 1:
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
    candidates: dict[tuple[tuple[int, ...], ...], Feeds] = {}
    for size in _SIZES:
        for batch in _BATCHES:
            feeds = {name: seeded_data(value, batch, size) for name, value in inputs.items()}
            shapes = tuple(np.shape(array) for array in feeds.values())
            if not any(-1 in (value.shape or ()) for value in inputs.values()):
                return feeds
            if shapes not in candidates and _runs(graph, candidates.setdefault(shapes, feeds)):
                return feeds
    return next(iter(candidates.values()))


def _runs(graph: Graph, feeds: Feeds) -> bool:
    interpreter = SeededInterpreter(graph, feeds, strict=True)
    try:
        interpreter.run()
    except ExecutionError:
        return False
    return True


def _load(path: Path) -> Array | dict[str, Array]:
    try:
        loaded = np.load(path, allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return loaded
        with loaded:
            return dict(loaded)
    except OSError as error:
        raise ExplorerError(f"Cannot read the feeds {path}: {error.strerror or error}.") from None
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error):
        raise ExplorerError(
            f"Cannot read the feeds {path}: it is not a whole .npz or .npy file of plain arrays. "
            "Write it with numpy.savez(path, input_name=array). " + _IMAGES
        ) from None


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
    with np.errstate(all="ignore"):
        converted = array.astype(declared.dtype)
    if not is_float(converted.dtype) and not np.array_equal(converted, array):
        raise ExplorerError(f"{what} values that its type, {value.dtype}, cannot hold.")
    converted.flags.writeable = False
    return converted


def _names(mapping: Mapping[str, Any]) -> str:
    return ", ".join(map(repr, mapping)) or "nothing"
