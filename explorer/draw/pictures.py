"""Self-contained SVG documents of a step and of a small graph."""

from __future__ import annotations

import textwrap
from collections.abc import Collection, Sequence
from functools import cache
from html import escape
from importlib.resources import files

from explorer.draw.layout import LINE_CHAR, lay_out
from explorer.draw.pairing import draw_step
from explorer.draw.portable import portable
from explorer.draw.scene import capture, is_foldable
from explorer.draw.svg import scene_markup
from explorer.draw.wording import clipped
from explorer.errors import ExplorerError
from explorer.ir import Graph
from explorer.rewrite import Cursor

MAX_GRAPH_NODES = 300
_MIN_PANE_WIDTH = 280
_CAPTION_LINE = 17
_HEADING = 24


@cache
def stylesheet() -> str:
    return (files(__package__) / "drawing.css").read_text(encoding="utf-8")


@cache
def portable_stylesheet() -> str:
    return portable(stylesheet())


def step_svg(
    cursor: Cursor,
    index: int,
    involved: Collection[int] = (),
    verdict: str | None = None,
    expanded: Sequence[int] = (),
    styled: bool = True,
) -> str:
    """Step `index` of the cursor's history, before beside after. This moves the cursor.

    The caption names the step, its pass and its `verdict` if that is known, and has its sentence.
    Unless it is `styled`, it takes its look and theme from the widget that holds it.
    """
    scenes, layouts, left_out = draw_step(cursor, index, involved, expanded)
    panes = [max(_MIN_PANE_WIDTH, layout.width) for layout in layouts]
    lead, text = caption(cursor, index, verdict, left_out)
    length = int((sum(panes) - 24) / (LINE_CHAR * 1.1))
    lines = [
        (kind, line)
        for kind, words in (("px-lead", lead), ("px-caption", text))
        for line in textwrap.wrap(clipped(words, 600), length)
    ]
    top = len(lines) * _CAPTION_LINE + 14
    height = top + _HEADING + max(layout.height for layout in layouts)
    parts = [
        f'<text class="{kind}" x="12" y="{20 + row * _CAPTION_LINE}">{escape(line)}</text>'
        for row, (kind, line) in enumerate(lines)
    ]
    parts.append(f'<path class="px-rule" d="M{panes[0]:.0f},{top}V{height - 8:.0f}"/>')
    for side, heading in enumerate(("BEFORE", "AFTER")):
        edge = side * panes[0]
        left = edge + (panes[side] - layouts[side].width) / 2
        parts.append(
            f'<text class="px-heading" x="{edge + 12:.0f}" y="{top + 14}">{heading}</text>'
            f'<g transform="translate({left:.0f} {top + _HEADING})">'
            f"{scene_markup(scenes[side], layouts[side])}</g>"
        )
    return _document(sum(panes), height, f"{lead} {text}", "".join(parts), styled)


def caption(cursor: Cursor, index: int, verdict: str | None, left_out: int) -> tuple[str, str]:
    """Which step it is, and what it does."""
    rewrite = cursor.history.rewrites[index]
    lead = f"Step {index} of {rewrite.pass_name}" + (f" is {verdict}." if verdict else ".")
    ending = f" ({left_out:,} more ops are not drawn.)" if left_out else ""
    return lead, rewrite.summary + ending


def graph_svg(graph: Graph) -> str:
    """The whole of a small graph, with its parameters and constants folded into their users."""
    ids = {op.id for op in graph if not is_foldable(op)}
    if len(ids) > MAX_GRAPH_NODES:
        raise ExplorerError(
            f"{graph.name} has {len(ids):,} ops to draw, and one picture takes at most "
            f"{MAX_GRAPH_NODES}. Step through it with explorer.explore(), or save it as .dot."
        )
    scene = capture(graph, ids)
    layout = lay_out(scene)
    return _document(layout.width, layout.height, graph.name, scene_markup(scene, layout))


def _document(width: float, height: float, title: str, body: str, styled: bool = True) -> str:
    style = f"<style>{portable_stylesheet()}</style>" if styled else ""
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" class="px-drawing" role="img" '
        f'width="{width:.0f}" height="{height:.0f}" viewBox="0 0 {width:.0f} {height:.0f}" '
        'xml:space="preserve">'
        f"<title>{escape(clipped(title, 600))}</title>{style}"
        f'<rect class="px-paper" width="100%" height="100%" rx="8"/>{body}</svg>'
    )
