"""Reads the outputs that a user knows to be right."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from explorer.errors import ExplorerError
from explorer.formats.arrays import load_arrays
from explorer.formats.feeds import array_files, is_array, user_path
from explorer.ir import Array, Graph
from explorer.ir.types import is_float
from explorer.words import count, listed

ExpectedSource: TypeAlias = str | os.PathLike[str] | Mapping[str, Any] | Sequence[Any] | Array


def read_expected(graph: Graph, source: ExpectedSource, samples: int) -> list[list[Array]]:
    """For each sample, one array for each output of `graph`, in fetch order."""
    items = _by_sample(source, samples, len(graph.fetches))
    if len(items) != samples:
        raise ExplorerError(
            f"The expected outputs are for {count(len(items), 'sample')}, but the feeds hold "
            f"{samples}. Give an .npz file or a list of arrays for each sample."
        )
    return [_one_sample(graph, item) for item in items]


def _by_sample(source: Any, samples: int, outputs: int) -> Sequence[Any]:
    if isinstance(source, str | os.PathLike) and os.path.isdir(folder := user_path(source)):  # noqa: PTH112
        return array_files(folder)
    if not isinstance(source, list | tuple):
        return [source]
    # Bare arrays are one sample's outputs, unless each can only be a sample's one output.
    are_arrays = all(is_array([item] if np.isscalar(item) else item) for item in source)
    return [source] if are_arrays and (samples == 1 or outputs > 1) else source


def _one_sample(graph: Graph, source: Any) -> list[Array]:
    origin = "The expected outputs"
    if isinstance(source, str | os.PathLike):
        origin += f" in {source}"
        source = load_arrays(user_path(source), "the expected outputs")
    if isinstance(source, Mapping):
        source = _in_order(graph, source, origin)
    is_whole = (
        len(graph.fetches) == 1
        and is_array(source)
        and isinstance(source, list)
        and len(source) > 1
    )
    arrays = source if isinstance(source, list | tuple) and not is_whole else [source]
    if len(arrays) != len(graph.fetches):
        raise ExplorerError(
            f"{origin} hold {count(len(arrays), 'array')}, but {graph.name} has "
            f"{count(len(graph.fetches), 'output')}."
        )
    return [_numbers(array, origin) for array in arrays]


def _in_order(graph: Graph, arrays: Mapping[str, Any], origin: str) -> list[Any]:
    """By the outputs' names, or by the names that `numpy.savez` and `reduce` give to a list."""
    names = list(map(str, graph.output_names))
    numbered = [[f"{stem}_{i}" for i in range(len(arrays))] for stem in ("arr", "output")]
    for keys in (names, *numbered):
        if set(keys) == set(arrays):
            return [arrays[key] for key in keys]
    if len(arrays) == len(names) == 1:
        return list(arrays.values())
    given, known = (listed([repr(key) for key in keys]) or "nothing" for keys in (arrays, names))
    raise ExplorerError(
        f"{origin} are named {given}, but {graph.name} gives {known}. Use those names, or save "
        "the arrays in order with numpy.savez(path, *outputs)."
    )


def _numbers(given: Any, origin: str) -> Array:
    try:
        array = np.array(given)
    except ValueError:
        raise ExplorerError(f"{origin} have rows of different lengths.") from None
    if array.dtype.kind not in "biuc" and not is_float(array.dtype):
        raise ExplorerError(f"{origin} hold values that are not numbers ({array.dtype}).")
    return array
