"""Runs passes on a model."""

from __future__ import annotations

from collections.abc import Sequence

from explorer.analysis.precision.pins import Pins, list_pins
from explorer.analysis.samples import Samples
from explorer.errors import ExplorerError
from explorer.executor.feeds import FeedSource, read_samples
from explorer.formats.files import PathLike, load
from explorer.ir import Graph
from explorer.ir.legacy import is_legacy
from explorer.passes import PassChoice, choose_passes
from explorer.tracing.request import Request
from explorer.tracing.trace import Trace


def trace(
    graph_or_path: Graph | PathLike,
    passes: PassChoice = None,
    feeds: FeedSource | Sequence[FeedSource] | None = None,
    backend: str = "builtin",
    pins: Pins | None = (),
) -> Trace:
    """Run `passes` on a model, one match at a time. The caller's graph is not changed.

    `passes` are Paddle's pass names, your own passes, or the pipelines "quant", "clean" and
    "bf16"; the default is those three. `feeds` are a dict of arrays or an `.npz` file, or a list
    or a folder of them. Without them an example uses its samples, and any other model seeded ones.
    `pins` are ops, op types or layers that the bf16 placement must leave in float32.
    """
    if backend != "builtin":
        raise ExplorerError(f"There is no backend {backend!r}. Use 'builtin'.")
    graph = graph_or_path if isinstance(graph_or_path, Graph) else load(graph_or_path)
    chosen = choose_passes(passes, is_legacy(graph))
    source = graph.sample_feeds if feeds is None else feeds
    samples = None if source is None else read_samples(graph, source)
    request = Request(graph.copy(), tuple(chosen), samples, () if pins is None else list_pins(pins))
    history = request.run()
    return Trace(history, Samples(history, samples), request)
