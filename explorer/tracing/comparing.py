"""Any two programs as a trace."""

from __future__ import annotations

from collections.abc import Sequence

from explorer.evaluate.samples import Samples
from explorer.formats.feeds import FeedSource, read_samples
from explorer.formats.files import PathLike, load
from explorer.ir import Graph
from explorer.replay.logs import history_of_pair
from explorer.tracing.trace import Trace


def diff(
    a: Graph | PathLike,
    b: Graph | PathLike,
    feeds: FeedSource | Sequence[FeedSource] | None = None,
) -> Trace:
    """The steps that turn program `a` into `b`: one for each connected group of changes."""
    first, second = (each if isinstance(each, Graph) else load(each) for each in (a, b))
    source = first.sample_feeds if feeds is None else feeds
    samples = None if source is None else read_samples(first, source)
    history = history_of_pair(first, second)
    return Trace(history, Samples(history, samples))
