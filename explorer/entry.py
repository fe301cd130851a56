"""The entry points that take a model in any form."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING

from explorer.allocation import collector_paused
from explorer.analysis.precision.pins import list_pins
from explorer.errors import ExplorerError
from explorer.executor import run as _run
from explorer.formats.feeds import read_feeds
from explorer.formats.models import as_graph
from explorer.fuzz.results import Counterexample
from explorer.ir import Graph
from explorer.tracing import Trace, trace

if TYPE_CHECKING:
    from explorer.analysis.precision.pins import Pins
    from explorer.executor import Outputs
    from explorer.formats.expected import ExpectedSource
    from explorer.formats.feeds import FeedSource
    from explorer.formats.files import PathLike
    from explorer.passes import PassChoice
    from explorer.widget import Explorer


def run(graph_or_path: Graph | PathLike, feeds: FeedSource | None = None) -> Outputs:
    """A model's outputs, on a dict of arrays or an `.npz` file, or else on seeded random inputs.

    An example runs on its own samples in place of seeded ones.
    """
    if isinstance(graph_or_path, Trace):
        raise ExplorerError("run takes a graph, such as trace.result, or a path, not a Trace.")
    graph = as_graph(graph_or_path, feeds)
    if not graph.fetches:
        raise ExplorerError(f"Cannot run {graph.name}: it has no outputs. Export it with some.")
    feeds = graph.sample_feeds if feeds is None else feeds
    return _run(graph, None if feeds is None else read_feeds(graph, feeds))


def explore(
    graph_or_path: Trace | Counterexample | Graph | PathLike,
    passes: PassChoice = None,
    feeds: FeedSource | Sequence[FeedSource] | None = None,
    backend: str = "builtin",
    *,
    pins: Pins | None = (),
    paddle_python: PathLike | None = None,
    expected: ExpectedSource | None = None,
    target: str | None = None,
    delete_passes: str | Iterable[str] | None = (),
) -> Explorer:
    """The widget. It takes the arguments of `trace`, a trace, or a counterexample."""
    # Jupyter's libraries are slow to import, and only the widget needs them.
    from explorer import widget
    from explorer.widget.foretaste import foretaste

    step = 0
    if isinstance(graph_or_path, Counterexample):
        step, graph_or_path = graph_or_path.step.index, graph_or_path.trace
    if not isinstance(graph_or_path, Trace):
        # With only our own passes, nearly all that is made here stays.
        is_all_ours = backend == "builtin" and isinstance(passes, str | None)
        with foretaste(), collector_paused() if is_all_ours else nullcontext():
            traced = trace(
                graph_or_path,
                passes,
                feeds,
                backend,
                pins=pins,
                paddle_python=paddle_python,
                expected=expected,
                target=target,
                delete_passes=delete_passes,
            )
            return widget.Explorer(traced)
    settings = passes, feeds, paddle_python, expected, target, delete_passes or None
    if any(given is not None for given in settings) or backend != "builtin":
        raise ExplorerError("A trace has its passes, feeds and backend. Give the model instead.")
    added = () if pins is None else list_pins(pins)
    if added:
        return widget.Explorer(graph_or_path.pin(added))
    return widget.Explorer(graph_or_path, step)
