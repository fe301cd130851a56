"""Saves the picture of a step or of a graph."""

from __future__ import annotations

from pathlib import Path

from explorer.errors import ExplorerError
from explorer.formats.atomic import replacing
from explorer.formats.files import PathLike, as_path
from explorer.formats.overwriting import require_not_source
from explorer.ir import Graph
from explorer.rewrite import Cursor
from explorer.tracing.step import Step


def save_picture(step_or_graph: Step | Graph, path: PathLike) -> Path:
    """Draw a step, before beside after, or a whole graph, in a .svg, .png or .dot file."""
    # It loads the library that writes DOT, and `import explorer` should stay quick.
    from explorer.draw.saving import MEDIA_TYPES, graph_picture, step_picture

    if not isinstance(step_or_graph, Step | Graph):
        raise ExplorerError(
            "save_picture takes a step or a graph, such as trace.steps[0] or trace.result, not "
            f"{type(step_or_graph).__name__}."
        )
    target = as_path(path)
    format_ = target.suffix.lower().removeprefix(".")
    if format_ not in MEDIA_TYPES:
        raise ExplorerError(f"Cannot write {target}: give a name that ends in .svg, .png or .dot.")
    if isinstance(step_or_graph, Graph):
        require_not_source(target, step_or_graph)
        content = graph_picture(step_or_graph, format_)
    else:
        step = step_or_graph
        require_not_source(target, step.history.first)
        cursor, verdict = Cursor(step.history), step.verdict
        content = step_picture(cursor, step.index, format_, verdict.involved, verdict=verdict)
    with replacing(target) as file:
        file.write(content)
    return target
