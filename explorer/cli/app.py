"""The commands and their options."""

from __future__ import annotations

import io
import json
import re
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from tqdm import tqdm

import explorer
from explorer.cli import lab as jupyter
from explorer.cli import report
from explorer.errors import ExplorerError
from explorer.examples import example_names
from explorer.ir import Graph
from explorer.passes import LEGACY_PASSES, OTHER_PASSES, PIPELINES

FAULT_FOUND = 1
BAD_INPUT = 2

app = typer.Typer(
    help=explorer.__doc__,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

_MODEL_HELP = "A program file, a prefix or a folder, or the name of an example."
Passes = Annotated[
    str | None,
    typer.Option(help="Passes or pipelines, with commas between.", show_default="quant,clean,bf16"),
]
Feeds = Annotated[
    Path | None,
    typer.Option(help="An .npz of inputs by name, or a folder of them.", show_default="seeded"),
]


@app.command()
def check(
    model: Annotated[str, typer.Argument(help=_MODEL_HELP)],
    passes: Passes = None,
    feeds: Feeds = None,
    images: Annotated[
        Path | None, typer.Option(help="A folder of images to use as the feeds.")
    ] = None,
    size: Annotated[str | None, typer.Option(help="For --images: HEIGHT,WIDTH.")] = None,
    mean: Annotated[str, typer.Option(help="For --images: per channel, from 0 to 1.")] = "0",
    std: Annotated[str, typer.Option(help="For --images: per channel.")] = "1",
    channels: Annotated[str, typer.Option(help="For --images: RGB, BGR or L.")] = "RGB",
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    save: Annotated[Path | None, typer.Option(help="Write the rewritten model here.")] = None,
) -> None:
    """Check every step. Exits 1 when it finds a fault, and 2 on input it cannot use."""
    if feeds is not None and images is not None:
        raise ExplorerError("Give either --feeds or --images, not both.")
    samples = feeds if images is None else _read_images(images, size, mean, std, channels)
    trace = explorer.trace(_model(model), passes, samples)
    if save is not None:
        explorer.save(trace.result, save)
    for step in tqdm(trace.steps, "Checking", unit="step", leave=False, delay=1, disable=None):
        trace.check(step.index + 1)
    trace.check()
    print(json.dumps(report.as_data(trace), allow_nan=False) if as_json else report.as_text(trace))
    raise typer.Exit(FAULT_FOUND if trace.first_wrong() else 0)


@app.command()
def lab(
    model: Annotated[str | None, typer.Argument(help=_MODEL_HELP, show_default="the tour")] = None,
    passes: Passes = None,
    feeds: Feeds = None,
    folder: Annotated[Path, typer.Option(help="Where the notebooks go.")] = jupyter.DEFAULT_FOLDER,
    port: Annotated[int | None, typer.Option(help="The port on localhost.")] = None,
    browser: Annotated[bool, typer.Option(help="Open a browser.")] = True,
) -> None:
    """Open JupyterLab on a copy of the tour, or on a notebook for MODEL."""
    if model is None:
        notebook = jupyter.copy_lessons(folder)
    else:
        notebook = jupyter.write_notebook(folder, _model(model), passes, feeds)
    jupyter.start(notebook, port, browser)


@app.command("passes")
def list_passes() -> None:
    """List the built-in passes and their patterns, by pipeline."""
    groups = {**PIPELINES, "others": OTHER_PASSES, "for legacy programs": LEGACY_PASSES.values()}
    for title, passes in groups.items():
        print(title)
        for pass_ in passes:
            print(f"  {pass_.name}: {pass_.doc}")
            for rule in pass_.rules:
                print(f"      {rule.pattern}")


def _read_images(folder: Path, size: str | None, mean: str, std: str, channels: str) -> list[Any]:
    try:
        sizes = [int(part) for part in re.split("[,x]", size)] if size else []
        means, deviations = ([float(part) for part in text.split(",")] for text in (mean, std))
    except ValueError as error:
        raise ExplorerError(f"--size, --mean and --std take numbers: {error}.") from None
    if len(sizes) > 2:
        raise ExplorerError(f"--size is {size}. Give one number, or HEIGHT,WIDTH.")
    shape = (sizes[0], sizes[-1]) if sizes else None
    return explorer.images(folder, shape, means, deviations, channels)


def _model(name: str) -> Graph:
    if not Path(name).exists() and name in example_names():
        return explorer.example(name)
    return explorer.load(name)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        # A pipe on Windows cannot encode the arrows in a step's sentence, or a Chinese name.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="pir-explorer")
    except ExplorerError as error:
        print(f"pir-explorer: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)
