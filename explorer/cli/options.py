"""The options that several commands share, and how their text becomes arguments."""

from __future__ import annotations

import importlib
import re
import runpy
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import explorer
from explorer.errors import ExplorerError
from explorer.examples import example_names
from explorer.formats.images import ImageWarning
from explorer.ir import Graph

MODEL_HELP = "A program file, a prefix, a folder or an archive, or the name of an example."

Model = Annotated[str, Argument(help=MODEL_HELP)]
Passes = Annotated[
    str | None,
    Option(help="Passes or pipelines, with commas between.", show_default="quant,clean,bf16"),
]
Feeds = Annotated[
    Path | None,
    Option(help="An .npz of inputs by name, or a folder of them.", show_default="seeded"),
]
Images = Annotated[
    Path | None, Option(help="A folder of images, prepared as the model's inference.yml says.")
]
Size = Annotated[str | None, Option(help="For --images: HEIGHT,WIDTH.")]
Mean = Annotated[str | None, Option(help="For --images: the mean of each channel, from 0 to 1.")]
Std = Annotated[str | None, Option(help="For --images: what to divide each channel by.")]
Channels = Annotated[str | None, Option(help="For --images: RGB, BGR or L.")]
Pins = Annotated[
    list[str] | None, Option(help="Keep an op, an op type or a layer in float32. Repeatable.")
]
MinSqnr = Annotated[float | None, Option(help="The least SQNR, in dB, that the outputs may have.")]
Metric = Annotated[
    str | None, Option(help="FILE.py:NAME or MODULE:NAME of a metric(reference, outputs).")
]
Limit = Annotated[
    float | None,
    Option(help="The most that --metric may give; without one, the largest difference allowed."),
]
Expected = Annotated[
    Path | None, Option(help="An .npz of the right outputs for --feeds, or a folder of them.")
]
Strict = Annotated[bool, Option("--strict", help="Exit 1 on a warning, and 3 if inconclusive.")]
Verbose = Annotated[bool, Option("--verbose", help="Print every finding, pass and drift.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]
Backend = Annotated[str, Option(help="builtin, or paddle to replay an installed Paddle.")]
Target = Annotated[
    str | None,
    Option(help="Follow the real predictor, in place of --passes: cpu, onednn, bf16, int8 or gpu."),
]
DeletePass = Annotated[
    list[str] | None, Option(help="For --target: a pass that the predictor leaves out. Repeatable.")
]
PaddlePython = Annotated[Path | None, Option(help="The interpreter that has Paddle.")]
Predictor = Annotated[
    bool, Option("--predictor", help="Also run Paddle's predictor, to find a faulty kernel.")
]


def graph(model: str) -> Graph:
    if model in example_names() and not Path(model).exists():
        return explorer.example(model)
    return explorer.load(model)


def samples(
    model: Graph,
    feeds: Path | None,
    images: Path | None,
    size: str | None,
    mean: str | None,
    std: str | None,
    channels: str | None,
) -> Path | list[Any] | None:
    if images is None:
        return feeds
    if feeds is not None:
        raise ExplorerError("Give either --feeds or --images, not both.")
    try:
        sizes = [int(part) for part in re.split("[,x]", size)] if size else []
        means, deviations = (
            None if text is None else [*map(float, text.split(","))] for text in (mean, std)
        )
    except ValueError as error:
        raise ExplorerError(f"--size, --mean and --std take numbers: {error}.") from None
    if len(sizes) > 2:
        raise ExplorerError(f"--size is {size}. Give one number, or HEIGHT,WIDTH.")
    shape = (sizes[0], sizes[-1]) if sizes else None
    # The report has these among its notes.
    with warnings.catch_warnings(action="ignore", category=ImageWarning):
        return explorer.images(images, shape, means, deviations, channels, model=model)


def metric_function(reference: str | None) -> Callable[..., Any] | None:
    if reference is None:
        return None
    source, _, name = reference.rpartition(":")
    if not source:
        raise ExplorerError(f"--metric is {reference!r}. Give FILE.py:NAME or MODULE:NAME.")
    # As `python FILE.py` or `python -m MODULE` would, so that its own imports are found.
    is_file = source.lower().endswith(".py")
    sys.path.append(str(Path(source).parent if is_file else Path.cwd()))
    try:
        names = runpy.run_path(source) if is_file else vars(importlib.import_module(source))
    except Exception as error:
        raise ExplorerError(f"Cannot load the metric from {source}: {error!r}.") from None
    function: object = names.get(name)
    if not callable(function):
        raise ExplorerError(f"{source} has no function {name!r} to use as the metric.")
    return function
