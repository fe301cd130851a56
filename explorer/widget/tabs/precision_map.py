"""A precision map, as the front end draws it: one cell for each compute op, in program order."""

from __future__ import annotations

from explorer.analysis.precision.conversions import CONVERSIONS
from explorer.ir import Graph
from explorer.tracing import Trace
from explorer.widget.session import Json


def outline(trace: Trace, graph: Graph, position: int) -> Json:
    """`graph` is the trace's graph at `position`.

    A cell is [op id, op type, region]. A conversion is [op id, op type, cells before it].
    """
    mapped = trace.precision_map(position)
    cells: list[tuple[int, str, int]] = []
    conversions = []
    for op in graph:
        if op.id in mapped.region_of:
            cells.append((op.id, op.kind, mapped.region_of[op.id]))
        elif op.name in CONVERSIONS:
            conversions.append((op.id, op.kind, len(cells)))
    return {
        "cells": cells,
        "conversions": conversions,
        "regions": [(region.precision, region.ops, region.layer) for region in mapped.regions],
        "ops": mapped.ops,
        "multiplyAdds": mapped.multiply_adds,
        "bytes": mapped.bytes_converted,
    }
