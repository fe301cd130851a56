"""Step through a PaddlePaddle model's compiler passes, drawn and checked."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from explorer.analysis.precision.pins import list_pins
from explorer.building import Builder
from explorer.errors import ExplorerError
from explorer.examples import example, example_feeds
from explorer.executor import run
from explorer.formats import load, save
from explorer.formats.images import images
from explorer.formats.text import parse
from explorer.ir import Graph, Op, Value
from explorer.rewrite import Match, Pass, rule
from explorer.tracing import Step, Trace, diff, trace
from explorer.tracing.pictures import save_picture

if TYPE_CHECKING:
    from explorer.analysis.precision.pins import Pins
    from explorer.executor.feeds import FeedSource
    from explorer.formats.files import PathLike
    from explorer.passes import PassChoice
    from explorer.widget import Explorer

__all__ = [
    "Builder",
    "ExplorerError",
    "Graph",
    "Match",
    "Op",
    "Pass",
    "Step",
    "Trace",
    "Value",
    "diff",
    "example",
    "example_feeds",
    "explore",
    "images",
    "load",
    "parse",
    "rule",
    "run",
    "save",
    "save_picture",
    "trace",
]


def explore(
    graph_or_path: Trace | Graph | PathLike,
    passes: PassChoice = None,
    feeds: FeedSource | Sequence[FeedSource] | None = None,
    backend: str = "builtin",
    pins: Pins | None = (),
    paddle_python: PathLike | None = None,
) -> Explorer:
    """The widget. It takes the arguments of `trace`, or a trace."""
    # Jupyter's libraries are slow to import, and only the widget needs them.
    from explorer.widget import Explorer

    if not isinstance(graph_or_path, Trace):
        return Explorer(trace(graph_or_path, passes, feeds, backend, pins, paddle_python))
    if passes is not None or feeds is not None:
        raise ExplorerError("A trace has its passes and feeds already. Give the model instead.")
    added = () if pins is None else list_pins(pins)
    return Explorer(graph_or_path.pin(added) if added else graph_or_path)
