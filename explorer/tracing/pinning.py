"""What a trace's pins do: to its model, and to its outputs."""

from __future__ import annotations

from dataclasses import replace

from explorer.analysis.precision.accuracy import measure_accuracy, worsening
from explorer.analysis.precision.baseline import Baseline
from explorer.analysis.precision.fences import Fences
from explorer.errors import ExplorerError
from explorer.ir import Graph
from explorer.rewrite import History
from explorer.tracing.request import Request


def pinned_model(request: Request, history: History) -> Graph:
    if not request.takes_fences:
        raise ExplorerError(
            "Pins can be written only into a PIR model that is traced with target='bf16'."
        )
    return Fences(history).model()


def remark_on_pins(request: Request, history: History, baseline: Baseline) -> str:
    """Says so if they make the outputs worse. That takes a run of the passes without them."""
    if not history.pins or not request.can_repeat:
        return ""
    graphs = replace(request, pins=()).run().result, history.result
    before, after = (measure_accuracy(baseline, graph).overall for graph in graphs)
    return worsening(before, after)
