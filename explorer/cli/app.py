"""The commands and their options."""

from __future__ import annotations

import io
import json
import os
import signal
import sys
import traceback
import warnings
from pathlib import Path
from typing import Annotated

import typer

import explorer
from explorer.allocation import collect_seldom, reserve
from explorer.cli import fusions, options, paddle, report
from explorer.cli import lab as jupyter
from explorer.cli.reducing import reduce_first_fault
from explorer.cli.text import as_text
from explorer.errors import ExplorerError
from explorer.formats.files import as_path
from explorer.formats.loadable import SaveWarning
from explorer.formats.overwriting import require_page_path
from explorer.passes import LEGACY_PASSES, OTHER_PASSES, PIPELINES
from explorer.passes.pipelines import TARGET_PASSES
from explorer.reduce.reproduction import require_free
from explorer.second_core import may_fork
from explorer.tracing.findings.finding import FAIL, INCONCLUSIVE, WARN
from explorer.tracing.findings.limits import Limits

FAULT_FOUND = NOT_REDUCED = 1
BAD_INPUT = 2
UNCONFIRMED = 3

app = typer.Typer(
    help=explorer.__doc__,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.command(short_help="Check every step of the passes, and give one outcome.")
def check(
    model: options.Model,
    passes: options.Passes = None,
    target: options.Target = None,
    delete_pass: options.DeletePass = None,
    feeds: options.Feeds = None,
    images: options.Images = None,
    size: options.Size = None,
    mean: options.Mean = None,
    std: options.Std = None,
    channels: options.Channels = None,
    backend: options.Backend = "builtin",
    paddle_python: options.PaddlePython = None,
    predictor: options.Predictor = False,
    pin: options.Pins = None,
    min_sqnr: options.MinSqnr = None,
    metric: options.Metric = None,
    limit: options.Limit = None,
    expected: options.Expected = None,
    strict: options.Strict = False,
    verbose: options.Verbose = False,
    as_json: options.AsJson = False,
    html: Annotated[Path | None, typer.Option(help="Write the trace as one HTML file.")] = None,
    save: Annotated[Path | None, typer.Option(help="Write the rewritten model here.")] = None,
) -> None:
    """Check every step, and give one outcome: pass, warn, inconclusive or fail.

    Exits 1 on fail, 2 on input that it cannot use, and 3 if it could not confirm what was asked.
    """
    graph = options.graph(model)
    samples = options.samples(graph, feeds, images, size, mean, std, channels)
    if html is not None:
        require_page_path(as_path(html), graph)
    limits = Limits(min_sqnr, options.metric_function(metric), limit)
    paddle.require_backend(backend, predictor)
    trace = explorer.trace(
        graph,
        passes,
        samples,
        backend,
        pins=pin,
        paddle_python=paddle_python,
        expected=expected,
        target=target,
        delete_passes=delete_pass,
    )
    trace.review.limits = limits
    if save is not None:
        with warnings.catch_warnings(record=True, action="always", category=SaveWarning) as caught:
            explorer.save(trace.result, save)
        for warning in caught:
            print(f"pir-explorer: {warning.message}", file=sys.stderr)
    with trace.pricer.pricing_ahead(is_wanted=html is not None):
        trace.check()
        sections = [*report.accuracy_section(trace), *paddle.sections(trace, predictor)]
        trace.review.findings()
    sections += fusions.sections(trace, verbose)
    if html is not None:
        trace.to_html(html)
    if as_json:
        _say(json.dumps(report.as_data(trace, sections), allow_nan=False))
    else:
        _say(as_text(trace, sections, verbose))
    was_asked = limits.are_set or expected is not None or predictor or strict or target is not None
    was_asked |= graph.origin.weights_problem is not None
    codes = {FAIL: FAULT_FOUND, WARN: FAULT_FOUND * strict, INCONCLUSIVE: UNCONFIRMED * was_asked}
    raise typer.Exit(codes.get(trace.outcome, 0))


@app.command()
def reduce(
    model: options.Model,
    out: Annotated[Path, typer.Option(help="The folder to write.")],
    step: Annotated[int | None, typer.Option(help="The step.", show_default="first wrong")] = None,
    passes: options.Passes = None,
    target: options.Target = None,
    delete_pass: options.DeletePass = None,
    feeds: options.Feeds = None,
    images: options.Images = None,
    size: options.Size = None,
    mean: options.Mean = None,
    std: options.Std = None,
    channels: options.Channels = None,
    backend: options.Backend = "builtin",
    paddle_python: options.PaddlePython = None,
    predictor: options.Predictor = False,
    as_json: options.AsJson = False,
) -> None:
    """Write the smallest program that shows a fault. Exits 1 if it cannot write one that does."""
    graph = options.graph(model)
    samples = options.samples(graph, feeds, images, size, mean, std, channels)
    paddle.require_backend(backend, predictor)
    require_free(out, graph)
    trace = explorer.trace(
        graph,
        passes,
        samples,
        backend,
        paddle_python=paddle_python,
        target=target,
        delete_passes=delete_pass,
    )
    trace.check()
    outcome = reduce_first_fault(trace, out, step, predictor)
    _say(json.dumps(outcome.data) if as_json else outcome.text)
    raise typer.Exit(0 if outcome.data["reproduces"] else NOT_REDUCED)


@app.command()
def compare(
    model: options.Model,
    paddle_python: Annotated[
        list[Path],
        typer.Option(help="An interpreter that has Paddle. Give two, the good one first."),
    ],
    target: Annotated[str, typer.Option(help="cpu, onednn, bf16, int8 or gpu.")] = "onednn",
    delete_pass: options.DeletePass = None,
    feeds: options.Feeds = None,
    as_json: options.AsJson = False,
) -> None:
    """Follow the predictors of two Paddles, and say where they part.

    Exits 1 if one fails or their outputs differ, and 3 if the outputs could not be compared.
    """
    found = explorer.compare(options.graph(model), paddle_python, target, feeds, delete_pass)
    _say(json.dumps(report.comparison_data(found), allow_nan=False) if as_json else found.summary)
    raise typer.Exit({FAIL: FAULT_FOUND, INCONCLUSIVE: UNCONFIRMED}.get(found.outcome, 0))


@app.command(short_help="Look for faults with generated programs.")
def fuzz(
    out: Annotated[Path, typer.Option(help="The folder that gets a folder for each fault.")],
    target: Annotated[
        str | None, typer.Option(help="cpu, onednn, bf16, int8 or gpu.", show_default="onednn")
    ] = None,
    passes: Annotated[
        str | None, typer.Option(help="Passes or pipelines, in place of --target.")
    ] = None,
    delete_pass: options.DeletePass = None,
    backend: options.Backend = "builtin",
    paddle_python: options.PaddlePython = None,
    legacy: Annotated[bool, typer.Option("--legacy", help="Generate .pdmodel programs.")] = False,
    seconds: Annotated[float, typer.Option(help="For how long.")] = 60,
    seed: Annotated[int, typer.Option(help="One seed always gives the same programs.")] = 0,
    as_json: options.AsJson = False,
) -> None:
    """Run generated programs through a target, and write a small program for each fault.

    Exits 1 if it finds a fault, and 3 if it could judge no program. Ctrl+C keeps what was found.
    """
    # The other commands should not wait for the generator's import.
    from explorer.cli import fuzzing
    from explorer.fuzz.hunting import hunt
    from explorer.fuzz.pipelines import Pipeline

    pipeline = Pipeline.of(passes, target, delete_pass, backend, paddle_python, legacy)
    found = hunt(pipeline, out, seconds, seed)
    _say(json.dumps(fuzzing.as_data(found)) if as_json else found.summary)
    raise typer.Exit(FAULT_FOUND if found.faults else UNCONFIRMED * (not found.programs))


@app.command(short_help="Open JupyterLab on the tour, or on a model.")
def lab(
    model: Annotated[
        str | None, typer.Argument(help=options.MODEL_HELP, show_default="the tour")
    ] = None,
    passes: options.Passes = None,
    target: options.Target = None,
    delete_pass: options.DeletePass = None,
    backend: options.Backend = "builtin",
    paddle_python: options.PaddlePython = None,
    feeds: options.Feeds = None,
    folder: Annotated[Path, typer.Option(help="Where the notebooks go.")] = jupyter.DEFAULT_FOLDER,
    port: Annotated[int | None, typer.Option(help="The port on localhost.")] = None,
    browser: Annotated[bool, typer.Option(help="Open a browser.")] = True,
) -> None:
    """Open JupyterLab on a copy of the tour, or on a notebook for MODEL."""
    if model is None:
        notebook = jupyter.copy_lessons(folder)
    else:
        graph = options.graph(model)
        paddle_arguments = jupyter.paddle_arguments(
            graph, passes, backend, paddle_python, target, delete_pass or []
        )
        notebook = jupyter.write_notebook(folder, graph, passes, feeds, paddle_arguments)
    jupyter.start(notebook, port, browser)


@app.command("passes")
def list_passes() -> None:
    """List the built-in passes and their patterns, by pipeline."""
    groups = {
        **PIPELINES,
        "others": [*OTHER_PASSES, *TARGET_PASSES],
        "for legacy programs": LEGACY_PASSES.values(),
    }
    for title, passes in groups.items():
        _say(title)
        for pass_ in passes:
            _say(f"  {pass_.name}: {pass_.doc}")
            for rule in pass_.rules:
                _say(f"      {rule.pattern}")


def _say(text: str) -> None:
    """A reader that has gone, as `head` does, must not change the exit code."""
    try:
        print(text, flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _unwind(number: int, _: object) -> None:
    """Python's own way to end on this signal would leave the temporary folders behind."""
    signal.signal(number, signal.SIG_IGN)
    sys.exit(128 + number)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        # A pipe on Windows cannot encode the arrows in a step's sentence, or a Chinese name.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGTERM, _unwind)
    may_fork.set(True)
    collect_seldom()
    try:
        app(prog_name="pir-explorer")
    except ExplorerError as error:
        print(f"pir-explorer: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)
    except Exception as error:
        # Python would exit with 1, which says that a fault was found.
        place = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{Path(place.filename).name}, line {place.lineno}"
        print(f"pir-explorer: Cannot go on, after {error!r} in {where}.", file=sys.stderr)
        sys.exit(BAD_INPUT)
    finally:
        # Python would take half a second to free a trace, just before it exits.
        reserve.take_all()
