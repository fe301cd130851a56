"""Makes a trace: of passes run on a model, or of the difference between two programs."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import replace

from explorer.analysis.precision.pins import Pins, list_pins
from explorer.errors import ExplorerError
from explorer.evaluate.samples import Samples
from explorer.executor.interpreter import Feeds
from explorer.formats.expected import ExpectedSource, read_expected
from explorer.formats.feeds import FeedSource, read_samples
from explorer.formats.files import PathLike
from explorer.formats.images import ImageSamples
from explorer.formats.models import as_graph
from explorer.ir import Array, Graph
from explorer.ir.legacy import is_legacy
from explorer.passes import PassChoice, choose_passes
from explorer.replay.backend import Replay
from explorer.replay.logs import history_of_log, history_of_pair
from explorer.replay.pipeline import choose
from explorer.replay.process import PaddleProcess
from explorer.rewrite import History, Pass
from explorer.tracing.following import following, imitating, require_backend, wanted_predictor
from explorer.tracing.request import Request
from explorer.tracing.trace import Trace


def trace(
    graph_or_path: Graph | PathLike,
    passes: PassChoice = None,
    feeds: FeedSource | Sequence[FeedSource] | None = None,
    backend: str = "builtin",
    *,
    pins: Pins | None = (),
    paddle_python: PathLike | None = None,
    expected: ExpectedSource | None = None,
    target: str | None = None,
    delete_passes: str | Iterable[str] | None = (),
) -> Trace:
    """Run `passes` on a model, one match at a time. The caller's graph is not changed.

    `passes` are Paddle's pass names, your own passes, or the pipelines "quant", "clean" and
    "bf16"; the default is those three. `feeds` are a dict of arrays or an `.npz` file, or a list
    or a folder of them. Without them an example uses its samples, and any other model seeded ones.
    `pins` are ops, op types or layers that the bf16 placement must leave in float32.
    `expected` are known-good outputs: an `.npz` file or a list of arrays, for each sample.
    An IR-printing log with no `passes` gives the steps that it printed.

    A `target` in place of `passes` runs every pass of Paddle's predictor, less `delete_passes`.
    "cpu", "onednn" and "bf16" are built in, for PIR models.

    `backend="paddle"` replays an installed Paddle instead: any of its PIR passes, or the pipeline
    "onednn". `paddle_python` names the interpreter that has it, if this one does not.
    With a `target`, it follows the real predictor and runs its kernels. It also has the targets
    "int8" and "gpu" (passes only), and takes legacy models.
    A `paddle.inference.Config` in place of the model gives its files and its set-up.
    The model may also be a live `Layer`, with `feeds`, or a pair of a `Program` and its scope.
    """
    wanted = wanted_predictor(graph_or_path, passes, backend, target, delete_passes, feeds)
    if wanted is not None:
        # A Config comes from an installed Paddle, so it is that Paddle which is followed.
        graph_or_path, backend = wanted.graph, "paddle" if target is None else backend
    require_backend(backend, paddle_python)
    graph = as_graph(graph_or_path, feeds)
    samples = _samples(graph, feeds)
    known = _expected(graph, expected, samples)

    def traced(history: History, request: Request | None = None) -> Trace:
        inputs = Samples(history, samples)
        inputs.expected = known
        inputs.notes = feeds.notes if isinstance(feeds, ImageSamples) else ()
        return Trace(history, inputs, request)

    if graph.log is not None and passes is None and backend == "builtin" and not (pins or wanted):
        return traced(history_of_log(graph, graph.log))
    request = Request(graph.copy(), (), () if pins is None else list_pins(pins))
    if backend == "builtin" and wanted is not None:
        request = imitating(request, wanted.setup)
    elif backend == "builtin":
        request = replace(request, passes=tuple(choose_passes(passes, is_legacy(graph))))
    elif wanted is not None:
        request = following(request, wanted, PaddleProcess(paddle_python))
    else:
        paddle = PaddleProcess(paddle_python)
        names, skipped = choose(passes, paddle)
        chosen = tuple(Pass(name, ()) for name in names)
        request = replace(request, passes=chosen, paddle=paddle, skipped=tuple(skipped))
    paddle_ahead = request.paddle if request.runs_kernels else None
    with paddle_ahead.importing_ahead() if paddle_ahead else nullcontext():
        history = request.run()
    if isinstance(history, Replay):
        skipped_passes = request.skipped or history.skipped
        request = replace(request, passes=history.passes, skipped=skipped_passes)
    return traced(history, request)


def diff(
    a: Graph | PathLike,
    b: Graph | PathLike,
    feeds: FeedSource | Sequence[FeedSource] | None = None,
) -> Trace:
    """The steps that turn program `a` into `b`: one for each connected group of changes."""
    first, second = as_graph(a, feeds), as_graph(b, feeds)
    samples = _samples(first, feeds)
    history = history_of_pair(first, second)
    return Trace(history, Samples(history, samples))


def _samples(graph: Graph, feeds: FeedSource | Sequence[FeedSource] | None) -> list[Feeds] | None:
    source = graph.sample_feeds if feeds is None else feeds
    return None if source is None else read_samples(graph, source)


def _expected(
    graph: Graph, expected: ExpectedSource | None, samples: list[Feeds] | None
) -> list[list[Array]] | None:
    if expected is None:
        return None
    if samples is None and graph.inputs:
        raise ExplorerError(
            "Expected outputs belong to some inputs. Give those as feeds (--feeds)."
        )
    return read_expected(graph, expected, len(samples or [{}]))
