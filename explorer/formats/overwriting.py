"""Keeps what is written away from the files that a model came from."""

from __future__ import annotations

import os
from pathlib import Path

from explorer.errors import ExplorerError
from explorer.formats.atomic import require_writable
from explorer.ir import Graph


def require_not_source(target: Path, graph: Graph) -> None:
    if any(_is_taken_for(target, source) for source in graph.sources):
        raise ExplorerError(
            f"Cannot save to {target}: the model was loaded from it. Choose another name."
        )


def require_no_other_owner(weights: Path, own: Path) -> None:
    """A program of the other format beside it would go on to read these weights as its own."""
    other = ".json" if own.suffix.lower() == ".pdmodel" else ".pdmodel"
    for program in weights.parent.glob("*") if os.path.isfile(weights) else ():  # noqa: PTH113
        if program.suffix.lower() == other and _is_taken_for(
            weights, program.with_suffix(weights.suffix)
        ):
            raise ExplorerError(
                f"Cannot save to {weights}: it holds the weights of {program.name}. "
                "Choose another name or folder."
            )


def require_page_path(target: Path, graph: Graph) -> None:
    if target.suffix.lower() not in (".html", ".htm"):
        raise ExplorerError(f"Cannot write {target}: give a file name that ends in .html.")
    require_not_source(target, graph)
    require_writable(target)


def _is_taken_for(target: Path, source: Path) -> bool:
    """A name in another case is the same file on some disks, and `load` takes it for one on all."""
    try:
        is_namesake = target.name.casefold() == source.name.casefold()
        return (is_namesake and target.parent.samefile(source.parent)) or target.samefile(source)
    except OSError:
        return False
