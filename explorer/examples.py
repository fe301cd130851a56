"""The example models that ship inside the package."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from explorer.errors import ExplorerError
from explorer.formats import load
from explorer.formats.locate import PROGRAM_SUFFIXES
from explorer.ir import Array, Graph

_PACKAGE = Path(__file__).resolve().parent
_EXAMPLES = "assets/examples"


def shipped(relative: str) -> Path:
    """A file or folder that ships with the package, by its path in the repository."""
    installed = _PACKAGE / "_shipped"
    path = (installed if installed.is_dir() else _PACKAGE.parent) / relative
    if not path.exists():
        raise ExplorerError(f"This installation has no {relative}. Install pir-explorer again.")
    return path


def example_names() -> list[str]:
    """The examples whose format `load` reads."""
    programs = shipped(_EXAMPLES).glob("*/inference.*")
    return sorted({path.parent.name for path in programs if path.suffix in PROGRAM_SUFFIXES})


def example(name: str) -> Graph:
    """A small model made by Paddle. A trace of it uses its sample inputs by default."""
    folder = _folder(name)
    graph = load(folder)
    graph.sample_feeds = folder / "feeds.npz"
    return graph


def example_feeds(name: str) -> dict[str, Array]:
    """An example's sample inputs, by input name."""
    with np.load(_folder(name) / "feeds.npz") as feeds:
        return dict(feeds)


def _folder(name: str) -> Path:
    names = example_names()
    if name not in names:
        raise ExplorerError(f"There is no example {name!r}. Choose one of: {', '.join(names)}.")
    return shipped(_EXAMPLES) / name
