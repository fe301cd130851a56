"""The Scales tab: every scale, dated, so that one answer serves all the steps."""

from __future__ import annotations

from dataclasses import fields

from explorer.analysis.scales import ScaleRow
from explorer.widget.session import Json, Session, Tab


def scales(session: Session) -> Json:
    return {"rows": [_row(row) for row in session.trace.scales]}


def _row(row: ScaleRow) -> Json:
    cells = {field.name: getattr(row, field.name) for field in fields(row)}
    values = cells.pop("values")
    return {**cells, "channels": len(values), "smallest": min(values), "from": row.step + 1}


TAB = Tab("Scales", {"scales": scales})
