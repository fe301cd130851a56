"""Keeps what is written away from the files that a model came from."""

from __future__ import annotations

from pathlib import Path

from explorer.errors import ExplorerError
from explorer.ir import Graph


def require_not_source(target: Path, graph: Graph) -> None:
    if any(_is_taken_for(target, source) for source in graph.sources):
        raise ExplorerError(
            f"Cannot save to {target}: the model was loaded from it. Choose another name."
        )


def _is_taken_for(target: Path, source: Path) -> bool:
    """A name in another case is the same file on some disks, and `load` takes it for one on all."""
    try:
        is_namesake = target.name.casefold() == source.name.casefold()
        return (is_namesake and target.parent.samefile(source.parent)) or target.samefile(source)
    except OSError:
        return False
