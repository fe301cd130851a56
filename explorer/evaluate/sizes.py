"""Feeds of other sizes than the given ones, on which the original model runs."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from explorer.building import constant_of
from explorer.evaluate.recording import Recording
from explorer.evaluate.samples import Samples
from explorer.evaluate.terms import Term
from explorer.executor.interpreter import Feeds
from explorer.executor.seeded import TooLarge
from explorer.ir import Array, Graph, TensorType
from explorer.ir.types import is_float

# Networks that halve an image and join it again need sizes that are multiples of their stride.
_UNITS = (1, 32)
_SMALL = (7, 35)
_CHEAP_ELEMENTS = 2**16
_LONGEST = 2100
_MOST_GROWTH, _MOST_ELEMENTS = 64, 2**21


class _Axis(NamedTuple):
    """A dynamic axis, and the `size` that it has in the sample."""

    name: str
    axis: int
    size: int


Sizes: TypeAlias = dict[_Axis, int]


def other_sizes(samples: Samples) -> list[dict[str, Term]]:
    """The first sample, cut or extended. Each aim gives the first of its sizes that are legal."""
    graph, sample = samples.history.first, samples.feeds[0]
    axes = [
        _Axis(name, axis, sample[name].shape[axis])
        for name, value in graph.inputs.items()
        for axis, size in enumerate(value.shape or ())
        if size < 0
    ]
    if not axes or not all(array.size for array in sample.values()):
        return []
    own, found = samples.record_one(graph, 0), []
    legal = {tuple(axis.size for axis in axes): True}
    for aim in (*_aims(axes, sample), *_beyond_slices(graph, axes, sample)):
        for sizes in aim:
            key = tuple(sizes[axis] for axis in axes)
            if key not in legal and not _is_affordable(sample, sizes):
                continue
            if key not in legal:
                feeds = {name: Term(array) for name, array in _resized(sample, sizes).items()}
                legal[key] = _is_legal(graph, feeds, own)
                found += [feeds] * legal[key]
            if legal[key]:
                break
    return found


def _is_affordable(sample: Feeds, sizes: Sizes) -> bool:
    """With four or five dynamic axes, even modest sizes multiply to gigabytes."""
    for name, array in sample.items():
        growth = math.prod(sizes[axis] / axis.size for axis in sizes if axis.name == name)
        if growth > _MOST_GROWTH and array.size * growth > _MOST_ELEMENTS:
            return False
    return True


def _aims(axes: list[_Axis], sample: Feeds) -> Iterator[Iterator[Sizes]]:
    """Larger at batch 1; smaller in a larger batch; all 1; and each input alone at 1."""
    yield _tries(axes, is_larger=True)
    yield _tries(axes, is_larger=False)
    yield iter([dict.fromkeys(axes, 1)])
    names = list(dict.fromkeys(axis.name for axis in axes))
    free = [name for name in names if not _follows_tokens(name, axes, sample)]
    for name in free[:3] if len(names) > 1 else ():
        yield iter([{axis: 1 if axis.name == name else max(axis.size, 3) for axis in axes}])


def _follows_tokens(name: str, axes: list[_Axis], sample: Feeds) -> bool:
    """A text's ids, segments and mask describe the same tokens, so they share their sizes."""
    tokens = {
        axis.size
        for axis in axes
        if sample[axis.name].dtype.kind in "iu" and sample[axis.name].ndim == 2
    }
    return all(axis.size in tokens for axis in axes if axis.name == name)


def _beyond_slices(graph: Graph, axes: list[_Axis], sample: Feeds) -> Iterator[Iterator[Sizes]]:
    """A slice to a fixed bound takes everything, until an axis grows past that bound."""
    slices = (op for op in graph if op.base_kind in ("slice", "strided_slice"))
    settings = (constant_of(graph, value) for op in slices for value in op.inputs[1:3] if value)
    bounds = {
        abs(n) for each in settings if isinstance(each, np.ndarray) for n in each.ravel().tolist()
    }
    room = max(_CHEAP_ELEMENTS, *(array.size for array in sample.values()))
    for place in dict.fromkeys((axis.axis, axis.size) for axis in axes):
        tied = [axis for axis in axes if (axis.axis, axis.size) == place]
        most = min(room * axis.size // sample[axis.name].size for axis in tied)
        beyond = sorted(
            (n + 1 for n in bounds if max(place[1], 2) < n < min(most, _LONGEST)), reverse=True
        )
        yield iter([{axis: n if axis in tied else axis.size for axis in axes} for n in beyond[:3]])


def _tries(axes: list[_Axis], is_larger: bool) -> Iterator[Sizes]:
    """All sizes distinct, if the model allows it. Then equal where the sample's are."""
    batches = [axis for axis in axes if axis.axis == 0]
    inner = [axis for axis in axes if axis.axis]

    def sized(start: int, unit: int, ties: int) -> Sizes:
        keys = {axis: (axis.size, axis.axis, axis.name)[: 3 - ties] for axis in axes}
        order = list(dict.fromkeys(keys[axis] for axis in (inner if is_larger else inner[::-1])))
        rows = list(dict.fromkeys(keys[axis] for axis in batches))
        # Where the sample is odd, the small sizes are even, so that both are seen.
        shift = unit == 1 and not is_larger and all(axis.size % 2 for axis in inner)
        sizes = {
            axis: 1 if is_larger else _odd_above(axis.size, rows.index(keys[axis]))
            for axis in batches
        }
        for axis in inner:
            floor = axis.size // unit if is_larger else start // unit
            sizes[axis] = unit * _odd_above(floor, order.index(keys[axis])) + shift
        return sizes

    for unit in _UNITS:
        for start in _SMALL:
            yield from (sized(start, unit, ties) for ties in range(3))
    yield sized(0, 1, 2) | {axis: axis.size for axis in inner}
    yield sized(0, 1, 2) | {axis: axis.size for axis in batches}


def _odd_above(size: int, skipped: int) -> int:
    return ((size + 1) | 1) + 2 * skipped


def _resized(sample: Feeds, sizes: Sizes) -> Feeds:
    feeds = dict(sample)
    for axis, size in sizes.items():
        feeds[axis.name] = _along(feeds[axis.name], axis.axis, size)
    return feeds


def _along(array: Array, axis: int, size: int) -> Array:
    """New entries hold the sample's own values, so they are legal, but in another order."""
    result = array.take(range(size), axis, mode="wrap")
    # In a short row of integers, each column may have a meaning and a range of its own.
    if is_float(array.dtype) or array.shape[-1] > 4 or axis == array.ndim - 1:
        added = result.swapaxes(0, axis)[array.shape[axis] :]
        added[...] = np.random.default_rng(axis).choice(array.ravel(), added.shape)
    return result


def _is_legal(graph: Graph, feeds: dict[str, Term], own: Recording) -> bool:
    """Whether every op runs, and gives what it declares, as far as it does on the sample."""
    try:
        other = Recording(own.terms, graph, feeds)
        values = (value for op in graph.block for value in op.outputs if value.use_count)
        return all(
            _fits(other, value.id, value.type) or not _fits(own, value.id, value.type)
            for value in values
        )
    except TooLarge:
        return False


def _fits(recording: Recording, value: int, type_: object) -> bool:
    term = recording.frames[recording.graph.block.id][0].terms[value]
    data = recording.terms.value(term)
    if term.failure or any(arg.failure for arg in term.args):
        return False
    if not (isinstance(type_, TensorType) and isinstance(data, np.ndarray)):
        return True
    return bool(data.size) and type_.admits(data.shape)
