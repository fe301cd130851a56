"""The Scales tab. Rows are dated, so that one answer serves all the steps."""

from __future__ import annotations

import time
from dataclasses import fields
from typing import Any

import numpy as np

from explorer.analysis.scales import ScaleRow
from explorer.analysis.scales.ledger import Entry
from explorer.analysis.scales.rows import make_row
from explorer.errors import ExplorerError
from explorer.ir import Array
from explorer.widget.session import Json, Session, Tab

# The kernel answers nothing else while it measures.
_TURN_SECONDS = 0.25
_MOST_BARS = 96
_MOST_CHANNELS = 256


def scales(session: Session) -> Json:
    """What is known without running the model."""
    entries = session.trace.scale_report.entries
    return {"rows": _dated(entries, [make_row(entry) for entry in entries])}


def scale_figures(session: Session) -> Json:
    """Measures for a moment. Ask again until `done` is 1: that answer has the full rows."""
    report, deadline = session.trace.scale_report, time.monotonic() + _TURN_SECONDS
    while (done := report.advance()) < 1:
        if time.monotonic() > deadline:
            return {"done": done}
    return {"done": 1, "rows": _dated(report.entries, report.rows(report.entries))}


def scale_plot(session: Session, scale: int) -> Json:
    """The histogram, and any channels, of the rows whose `id` is `scale`."""
    report = session.trace.scale_report
    entries = list({entry.site: entry for entry in report.entries}.values())
    if not 0 <= scale < len(entries):
        raise ExplorerError(f"There is no scale {scale}. Run the widget's cell again.")
    figures = report.figures(entries[scale])
    start, width, counts = figures.histogram.bars(_MOST_BARS)
    values = np.array(make_row(entries[scale], figures).values)
    channels = None
    if values.size > 1:
        group = -(-values.size // _MOST_CHANNELS)
        series = {"scales": values, "peaks": figures.peaks}
        channels = {"group": group, **{k: _thinned(each, group) for k, each in series.items()}}
    return {"histogram": {"start": start, "width": width, "counts": counts}, "channels": channels}


def _dated(entries: list[Entry], rows: list[ScaleRow]) -> list[Json]:
    """`deletedBy` looks ahead, so that a row can lead to its step before that is reached."""
    deleted_by = {entry.site: entry.step for entry in entries}
    ids = {site: index for index, site in enumerate(deleted_by)}
    return [
        {
            **_cells(row),
            "id": ids[entry.site],
            "op": entry.site.ops[0] if entry.site.ops else row.consumer_id,
            "deletedBy": deleted_by[entry.site],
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


TAB = Tab("Scales", {"scales": scales, "scale_figures": scale_figures, "scale_plot": scale_plot})
