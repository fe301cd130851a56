"""Whether a difference is what a rule would cause by rounding the weights that it made.

Switching rounding off cannot undo that. So the new weights are moved at random within their own
rounding, and the difference must look like what those moves cause.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from explorer.check.closeness import flattened
from explorer.check.readings import AFTER, BEFORE, Readings
from explorer.check.region import Watch
from explorer.evaluate.terms import Term
from explorer.executor.registry import REAL, WIDE
from explorer.ir import Array, Value
from explorer.ir.types import BFLOAT16, is_float

_DRAWS = 16
# Ones, halves and zeros lie on every grid. It takes this many distinct values to show one.
_DISTINCT = 8
_LARGEST_LEVELS = (127, 7)
_NARROW_FLOATS = {BFLOAT16: 2.0**-7, np.dtype(np.float16): 2.0**-10}


class _Grid(NamedTuple):
    """`step` is the distance between the values that each element could have had."""

    step: Array
    is_float: bool = False


def rounded_weights_explain(readings: Readings, watch: Watch) -> bool:
    grids = dict(_new_weights(readings))
    # Dropping the low bits is a usual way to make a narrow float, but a faulty way to make levels.
    may_be_cut = any(grid.is_float for grid in grids.values())
    return bool(grids) and any(
        _explains(readings, watch, grids, is_cut) for is_cut in (False, True)[: 1 + may_be_cut]
    )


def _explains(readings: Readings, watch: Watch, grids: dict[Term, _Grid], is_cut: bool) -> bool:
    def result(draw: int | None) -> Array:
        swaps = {term: _moved(term, grid, draw, is_cut) for term, grid in grids.items()}
        return flattened(readings.on(swaps, readings.skips_overflow).value(watch, WIDE, AFTER))

    old, new = flattened(readings.value(watch, WIDE, BEFORE)), result(None)
    moved = [result(draw) for draw in range(_DRAWS)]
    if any(each.shape != old.shape for each in (new, *moved)):
        return False
    with np.errstate(all="ignore"):
        kept = np.isfinite(old) | (old != new)
        return _looks_like((np.array(moved) - new)[:, kept], (new - old)[kept], old[kept])


def _looks_like(moves: Array, gap: Array, reference: Array) -> bool:
    """It is no larger, it is in the same places, and it is no wrong factor in disguise."""
    spread = np.sqrt(np.mean(moves**2, axis=0))
    return bool(
        gap @ gap <= 4 * (spread @ spread)
        and np.mean(np.abs(gap) > 6 * spread + 1e-6 * np.abs(reference)) <= 0.01
        and (gap @ reference) ** 2 <= 36 * np.mean((moves @ reference) ** 2)
    )


def _moved(term: Term, grid: _Grid, draw: int | None, is_cut: bool) -> Term:
    """With no `draw`, the weight as it most likely was before it was rounded."""
    weight = term.given.astype(np.float64)
    offsets = np.sign(weight) / 2 * (is_cut and grid.is_float)
    if draw is not None:
        offsets = offsets + np.random.default_rng(draw).uniform(-0.5, 0.5, weight.shape)
    return Term(np.asarray(weight + offsets * grid.step), fixed=True)


def _new_weights(readings: Readings) -> Iterator[tuple[Term, _Grid]]:
    old = set(readings.of(REAL, BEFORE).scope.inputs.values())
    inputs = readings.of(REAL, AFTER).scope.inputs
    graph = readings.sides(AFTER)
    for value, term in inputs.items():
        if value.parameter_name and term not in old and term.given is not None:
            grid = _grid_of(term.given, _is_levels(graph.values_by_id[value.id]))
            if grid is not None:
                yield term, grid


def _is_levels(weight: Value) -> bool:
    is_dequantised = any("dequantize" in op.kind and op.inputs[0] is weight for op in weight.users)
    return is_dequantised or weight.dtype in ("int8", "uint8")


def _grid_of(weight: Array, is_levels: bool) -> _Grid | None:
    if is_levels:
        return _Grid(np.ones(())) if np.array_equal(weight, np.rint(weight)) else None
    if not is_float(weight.dtype):
        return None
    size = np.abs(weight.astype(np.float64))
    is_varied = len(np.unique(weight)) >= _DISTINCT
    for axis in (None, *range(weight.ndim)) if is_varied else ():
        peak = size.max(tuple(each for each in range(size.ndim) if each != axis), keepdims=True)
        for step in (peak / level for level in _LARGEST_LEVELS if size.size >= 4 * peak.size):
            levels = size / np.where(step > 0, step, 1)
            if np.abs(levels - np.rint(levels)).max() < 1e-3:
                return _Grid(step)
    for narrow, epsilon in _NARROW_FLOATS.items():
        with np.errstate(over="ignore"):
            fits = is_varied and np.array_equal(weight, weight.astype(narrow))
        if weight.dtype == narrow or (fits and weight.itemsize > 2):
            return _Grid(np.ldexp(epsilon * (size > 0), np.frexp(size)[1] - 1), is_float=True)
    return None
