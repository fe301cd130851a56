"""Presents a step's sentence and its two drawings."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from explorer.draw.bundles import WEIGHTS
from explorer.draw.layout import MARGIN, Layout, lay_out
from explorer.draw.pairing import draw_step, has_bundles
from explorer.draw.scene import Scene, capture, is_foldable
from explorer.draw.spotlight import spotlight_scene
from explorer.draw.svg import scene_markup
from explorer.ir import Graph
from explorer.widget.session import Json, Request, Session

_OPENING_OPS = 8


def picture(
    session: Session,
    step: int,
    involved: Sequence[int] = (),
    expanded: Sequence[int] = (),
    op: int | None = None,
) -> Json:
    """The answer depends on its parameters alone, so the front end may keep it.

    With an `op`, that is drawn in place of the step.
    """
    if op is not None:
        return _one_op(session, op, min(step + 1, len(session.trace.steps)))
    if not session.trace.steps:
        return _unchanged(session.graph_at(0))
    shown = session.step(step)
    scenes, layouts, left_out = draw_step(session.cursor, step, involved, expanded)
    return {
        "summary": shown.summary,
        "sides": list(map(_side, scenes, layouts)),
        "leftOut": left_out,
    }


def picture_requests(session: Session, step: int, involved: Sequence[int]) -> Iterator[Request]:
    """For the export: the step as it is first drawn, and with its bundles open."""
    parameters: Json = {"step": step, **({"involved": involved} if involved else {})}
    yield "picture", parameters
    if has_bundles(session.cursor, step, involved):
        yield "picture", {**parameters, "expanded": [WEIGHTS]}


def _one_op(session: Session, op: int, position: int) -> Json:
    """An op that is not in the graph at `position` is drawn as it last was, or will first be."""
    life = session.trace.history.lives[op]
    position = max(position, life.versions[0].position)
    if life.removed_by is not None:
        position = min(position, life.removed_by)
    graph = session.graph_at(position)
    scene = spotlight_scene(graph, [op])
    moment = f"after step {position - 1:,}" if position else "in the original model"
    return {
        "op": op,
        "summary": f"{graph.ops_by_id[op].label} and its neighbours, {moment}.",
        "sides": [_side(scene, lay_out(scene), expandable=False)],
        "leftOut": 0,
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


def _unchanged(graph: Graph) -> Json:
    """The first ops. The Whole graph tab has the others."""
    ids = [op.id for op in graph if not is_foldable(op)]
    scene = capture(graph, set(ids[:_OPENING_OPS]))
    layout = lay_out(scene)
    return {
        "summary": "No pass matched anything, so the graph is as it was.",
        "sides": [_side(scene, layout, expandable=False)],
        "leftOut": len(ids) - len(scene.nodes),
    }


def _side(scene: Scene, layout: Layout, expandable: bool = True) -> Json:
    return {
        "width": round(layout.width),
        "height": round(layout.height),
        "markup": scene_markup(scene, layout, expandable),
        "core": _around(scene, layout, ("context",)),
        "changed": _around(scene, layout, ("context", "matched")),
    }


def _around(scene: Scene, layout: Layout, left_out: tuple[str, ...]) -> Json:
    """The part that holds the nodes of the other statuses, or else the whole."""
    own = [layout.boxes[id_] for id_, node in scene.nodes.items() if node.status not in left_out]
    boxes = own or list(layout.boxes.values())
    left = min((box.x for box in boxes), default=0) - MARGIN
    top = min((box.y for box in boxes), default=0) - MARGIN
    right = max((box.x + box.width for box in boxes), default=0) + MARGIN
    bottom = max((box.y + box.height for box in boxes), default=0) + MARGIN
    sizes = {"x": left, "y": top, "width": right - left, "height": bottom - top}
    return {name: round(size) for name, size in sizes.items()}
