"""The Scales tab. Rows are dated, so that one answer serves all the steps."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import fields, replace
from typing import Any

import numpy as np

from explorer.analysis.scales import ScaleRow
from explorer.analysis.scales.figures import Figures
from explorer.analysis.scales.ledger import ScaleState
from explorer.analysis.scales.mending import why_fixed
from explorer.analysis.scales.rows import WASTES, make_row
from explorer.errors import ExplorerError
from explorer.ir import Array
from explorer.progress import Progress
from explorer.widget.session import Json, Request, Session, Tab
from explorer.widget.tabs import scale_jobs

_MOST_BARS = 96
_MOST_CHANNELS = 256
_FEWEST_SHARED = 64


def scales(session: Session) -> Json:
    """What is known without running the model."""
    entries = session.trace.scale_report.entries
    return {"rows": _dated(entries, [make_row(entry) for entry in entries])}


def scale_figures(session: Session, progress: Progress) -> Json:
    """The same rows, measured on every sample."""
    report = session.trace.scale_report
    rows = report.rows(report.entries, progress)
    if session.is_shared:
        pairs = zip(rows, map(report.figures, report.entries), strict=True)
        rows = [_without_values(row) if _gives_away(figures) else row for row, figures in pairs]
    return {"rows": _dated(report.entries, rows)}


def scale_plot(session: Session, scale: int) -> Json:
    """The histogram, and any channels, of the rows whose `id` is `scale`."""
    report = session.trace.scale_report
    entries = list({entry.site: entry for entry in report.entries}.values())
    if not 0 <= scale < len(entries):
        raise ExplorerError(f"There is no scale {scale}. Run the widget's cell again.")
    figures = report.figures(entries[scale])
    if session.is_shared and _gives_away(figures):
        return {"withheld": True}
    start, width, counts = figures.histogram.bars(_MOST_BARS)
    values = np.array(make_row(entries[scale], figures).values)
    channels = None
    if values.size > 1:
        group = -(-values.size // _MOST_CHANNELS)
        series = {"scales": values, "peaks": figures.peaks}
        channels = {"group": group, **{k: _thinned(each, group) for k, each in series.items()}}
    return {"histogram": {"start": start, "width": width, "counts": counts}, "channels": channels}


def _gives_away(figures: Figures) -> bool:
    """Whether the tensor is so small that its histogram and its channels' peaks amount to it."""
    return 0 < figures.histogram.total < max(_FEWEST_SHARED, 4 * figures.peaks.size)


def _without_values(row: ScaleRow) -> ScaleRow:
    note = "" if WASTES in row.flags else row.note
    return replace(row, seen_min=None, seen_max=None, range_used=None, note=note)


def _dated(entries: list[ScaleState], rows: list[ScaleRow]) -> list[Json]:
    """`deletedBy` looks ahead, so that a row can lead to its step before that is reached."""
    deleted_by = {entry.site: entry.step for entry in entries}
    ids = {site: index for index, site in enumerate(deleted_by)}
    return [
        {
            **_cells(row),
            "id": ids[entry.site],
            "op": entry.site.ops[0] if entry.site.ops else row.consumer_id,
            "deletedBy": deleted_by[entry.site],
            "whyFixed": why_fixed(entry.site),
            "holdsIntegers": entry.site.into is None,
            "from": entry.start,
            **({} if entry.stop is None else {"until": entry.stop}),
        }
        for entry, row in zip(entries, rows, strict=True)
    ]


def _cells(row: ScaleRow) -> Json:
    cells = {field.name: getattr(row, field.name) for field in fields(row)}
    values = cells.pop("values")
    cells.update(channels=len(values), smallest=min(values, default=None))
    return {name: _short(cell) for name, cell in cells.items() if cell is not None}


def _thinned(values: Array, group: int) -> list[float]:
    """The largest of each `group` neighbours."""
    return [_short(float(values[at : at + group].max())) for at in range(0, values.size, group)]


def _short(value: Any) -> Any:
    return float(f"{value:.5g}") if isinstance(value, float) else value


def _offline(session: Session) -> Iterator[Request]:
    yield "scales", {}
    yield "start_job", {"job": "scale_figures"}
    sites = {entry.site for entry in session.trace.scale_report.entries}
    yield from (("scale_plot", {"scale": scale}) for scale in range(len(sites)))


TAB = Tab(
    "Scales",
    {"scales": scales, "scale_plot": scale_plot, "mends": scale_jobs.mends},
    {"scale_figures": scale_figures, **scale_jobs.JOBS},
    _offline,
)
