"""Presents a step's sentence and its two drawings."""

from __future__ import annotations

from collections.abc import Sequence

from explorer.draw.change import change_scenes
from explorer.draw.layout import Layout, lay_out, lay_out_pair
from explorer.draw.scene import Scene, capture, is_foldable
from explorer.draw.spotlight import spotlight_scene
from explorer.draw.svg import scene_markup
from explorer.ir import Graph
from explorer.widget.session import Json, Session

_OPENING_OPS = 40


def picture(
    session: Session, step: int, involved: Sequence[int] = (), expanded: Sequence[int] = ()
) -> Json:
    """The answer depends on its parameters alone, so the front end may keep it."""
    if not session.trace.steps:
        return _unchanged(session.graph_at(0), expanded)
    shown = session.step(step)
    before, after, left_out = change_scenes(session.cursor, step, involved, expanded)
    layouts = lay_out_pair(before, after)
    return {
        "summary": shown.summary,
        "sides": list(map(_side, (before, after), layouts)),
        "focus": _centre(layouts[0], [*expanded[-1:], *shown.rewrite.matched]),
        "leftOut": left_out,
    }


def spotlight(session: Session, position: int, ops: Sequence[int], culprit: int | None) -> Json:
    """One drawing of `ops` among their neighbours, after `position` steps."""
    scene = spotlight_scene(session.graph_at(position), ops, culprit)
    layout = lay_out(scene)
    return {**_side(scene, layout, expandable=False), "focus": _centre(layout, ops)}


def _centre(layout: Layout, ops: Sequence[int]) -> Json | None:
    """The middle of the first of `ops` that is drawn."""
    box = next(filter(None, map(layout.boxes.get, ops)), None)
    return box and {"x": round(box.x + box.width / 2), "y": round(box.y + box.height / 2)}


def _unchanged(graph: Graph, wanted: Sequence[int]) -> Json:
    """The first ops, or those around the last of `wanted`."""
    ids = [op.id for op in graph if not is_foldable(op)]
    middle = ids.index(wanted[-1]) if wanted and wanted[-1] in ids else 0
    first = max(0, middle - _OPENING_OPS // 2)
    scene = capture(graph, set(ids[first : first + _OPENING_OPS]))
    layout = lay_out(scene)
    return {
        "summary": "No pass matched anything, so the graph is as it was.",
        "sides": [_side(scene, layout, expandable=False)],
        "focus": _centre(layout, wanted[-1:]),
        "leftOut": len(ids) - len(scene.nodes),
    }


def _side(scene: Scene, layout: Layout, expandable: bool = True) -> Json:
    return {
        "width": round(layout.width),
        "height": round(layout.height),
        "markup": scene_markup(scene, layout, expandable),
    }
