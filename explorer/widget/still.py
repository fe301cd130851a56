"""The picture that stands in for the widget when a notebook is read with no kernel."""

from __future__ import annotations

from html import escape

from explorer.draw import graph_svg, step_svg
from explorer.draw.change import MAX_NODES
from explorer.draw.embed import as_img
from explorer.errors import ExplorerError
from explorer.widget.session import Session

# JupyterLab leaves a bare "model not found" or "Loading widget..." where a widget has no kernel.
# A widget that fails for another reason has elements in it, and stays in view.
_HIDE_DEAD_WIDGET = (
    "<style>.jp-OutputArea-child:has(+ .jp-OutputArea-child .px-still)"
    ":not(:has(.jp-OutputArea-output *)) { display: none; }</style>"
)


def still_html(session: Session, step: int, title: str, marker: str) -> str:
    """`marker` is a class, by which the live widget hides its own still."""
    try:
        picture = _picture(session, step)
    except ExplorerError as error:
        picture = f"<p>{escape(str(error))}</p>"
    return (
        f'<div class="px-still tex2jax_ignore {marker}">{_HIDE_DEAD_WIDGET}'
        f"<p><b>{escape(title)}.</b> Run this cell in Jupyter for the live widget.</p>"
        f"{picture}</div>"
    )


def _picture(session: Session, step: int) -> str:
    if session.trace.steps:
        svg = step_svg(session.cursor, step, verdict=session.step(step).known_verdict)
        return as_img(svg, f"Step {step}, before and after")
    graph = session.graph_at(0)
    return as_img(graph_svg(graph), "The graph") if len(graph) <= MAX_NODES else ""
