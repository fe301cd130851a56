"""A scale's row: its figures, its flags and its rank."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from explorer.analysis.scales.figures import Figures
from explorer.analysis.scales.ledger import ScaleState
from explorer.analysis.scales.sites import ScaleSite

HEAVY_CLIPPING = 0.01
LEAST_RANGE_USED = 0.25

UNUSABLE = "zero or not finite"
CLIPS = "clips heavily"
WASTES = "wastes its range"
MISMATCHED = "mismatched"
OVERWRITTEN = "overwritten"
NEVER_RECORDED = "never recorded"


@dataclass(frozen=True, slots=True)
class ScaleRow:
    """One scale. docs/precision.md defines the fields; a figure that is unknown is None."""

    tensor: str
    parameter: str
    layer: str
    consumer: str
    operand: int | str | None
    kind: str
    observer: bool
    bits: int
    scale: float | None
    step_size: float | None
    step: int | None
    rank: int | None = None
    seen_min: float | None = None
    seen_max: float | None = None
    range_used: float | None = None
    clipped: float | None = None
    sqnr_db: float | None = None
    levels: int | None = None
    saturated: float | None = None
    flags: tuple[str, ...] = ()
    note: str = ""
    values: tuple[float, ...] = ()
    value_id: int | None = None
    consumer_id: int | None = None


def make_row(entry: ScaleState, figures: Figures | None = None, seeded: bool = False) -> ScaleRow:
    """Without `figures`, the row has what is known before the model is run."""
    site, grid = entry.site, entry.site.grid
    values = grid.values
    if not values and figures and (grid.dynamic or grid.source is not None):
        values = tuple(figures.scales.tolist())
    scale = float(np.max(values)) if values else None
    row = ScaleRow(
        tensor=entry.tensor,
        parameter=grid.parameter,
        layer=entry.reader.layer,
        consumer=entry.reader.label,
        operand=entry.reader.operand,
        kind=site.kind,
        observer=site.observes,
        bits=grid.bits,
        scale=scale,
        step_size=None if scale is None else scale / grid.qmax,
        step=entry.step,
        values=values,
        value_id=entry.value,
        consumer_id=entry.reader.id,
    )
    if figures and figures.is_measured:
        row = _with_figures(row, figures)
    faults = dict(_faults(row, entry))
    notes = [*faults.values(), *_remarks(row, site, figures, seeded)]
    note = " ".join(f"{text[0].upper()}{text[1:]}." for text in notes)
    return replace(row, flags=tuple(faults), note=note)


def severity(row: ScaleRow, figures: Figures) -> tuple[bool, bool, float, int]:
    """Sorts the worst first: scales that destroy a tensor, then by SQNR, and observers last."""
    is_integers = figures.site.into is None
    destroys = figures.erases or (is_integers and NEVER_RECORDED in row.flags)
    sqnr = math.inf if row.sqnr_db is None else row.sqnr_db
    return row.observer, not destroys, sqnr, -len(row.flags)


def _with_figures(row: ScaleRow, figures: Figures) -> ScaleRow:
    histogram = figures.histogram
    if histogram.total:
        row = replace(row, seen_min=histogram.min, seen_max=histogram.max)
    row = replace(row, range_used=figures.range_used if row.values else None)
    if row.observer:
        return row
    if figures.site.into is None:
        return replace(row, levels=figures.levels, saturated=figures.outside)
    return replace(row, clipped=figures.outside, sqnr_db=figures.sqnr_db)


def _faults(row: ScaleRow, entry: ScaleState) -> Iterator[tuple[str, str]]:
    if unusable := _unusable(row.values) or _unusable(entry.site.back.values):
        yield UNUSABLE, unusable
    if difference := _mismatch(entry.site):
        yield MISMATCHED, difference
    if row.clipped is not None and row.clipped > HEAVY_CLIPPING:
        yield CLIPS, f"it clips {row.clipped:.1%} of the values"
    elif row.clipped and row.kind == "weight" and entry.site.owner is not None:
        # Paddle takes this scale from the weight itself, so nothing should lie beyond it.
        yield CLIPS, f"it does not cover the weight, and clips {row.clipped:.2%} of its values"
    if not row.observer and row.range_used is not None and row.range_used < LEAST_RANGE_USED:
        where = "one channel reaches" if len(row.values) > 1 else "the values reach"
        yield WASTES, f"{where} only {row.range_used:.1%} of the scale"
    if entry.overwritten:
        yield OVERWRITTEN, entry.overwritten
    if entry.lost:
        yield NEVER_RECORDED, entry.lost


def _unusable(values: tuple[float, ...]) -> str:
    bad = [value for value in values if not 0 < value < math.inf]
    if len(values) > 1 and bad:
        return f"the scale is {bad[0]:g} in {len(bad)} of {len(values)} channels"
    return f"the scale is {bad[0]:g}" if bad else ""


def _mismatch(site: ScaleSite) -> str:
    into, back = site.grid, site.back
    for what, first, second in (
        ("only_observer", into.observes, back.observes),
        ("a largest level of", into.qmax, back.qmax),
        ("the axis", into.axis, back.axis),
    ):
        if first != second:
            return f"the quantiser has {what} {first}, and the dequantiser {second}"
    for one, other in zip(into.values, back.values, strict=False):
        if one != other and not (math.isnan(one) and math.isnan(other)):
            return f"the quantiser's scale is {one:.7g}, and the dequantiser's {other:.7g}"
    return ""


def _remarks(
    row: ScaleRow, site: ScaleSite, figures: Figures | None, seeded: bool
) -> Iterator[str]:
    if site.origin:
        yield f"it is the {site.origin}, for {'uint8' if site.grid.is_unsigned else 'int8'}"
    if row.observer:
        yield "it only observes, and rounds nothing"
    elif site.into is None:
        yield "it is stored as integers, so there is no float original and no SQNR"
    elif site.grid.dynamic and site.kind == "activation":
        yield "the scale is taken from each input; this is the largest"
    if figures is None:
        return
    if not figures.is_measured:
        yield f"not measured: {figures.problem or 'it is never computed on these feeds'}"
        return
    if figures.problem:
        yield f"some samples are left out: {figures.problem}"
    if row.observer and figures.outside > HEAVY_CLIPPING:
        yield f"a back end that used it would clip {figures.outside:.1%} of the values"
    if seeded and site.kind == "activation":
        yield "the inputs are random, so these figures say little"
