"""Lays out each side of a step for itself, and then puts the ops that both have level."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from explorer.draw.change import change_scenes
from explorer.draw.layout import Box, Layout, Point, Route, lay_out
from explorer.draw.scene import Scene
from explorer.rewrite import Cursor

# Two sides of this width fit beside the list of passes in a laptop's JupyterLab.
_SIDE_WIDTH = 380
# An arrowhead moves with the box below it.
_ARROW = 8


class StepDrawing(NamedTuple):
    """Before and after. `left_out` counts the step's ops that did not fit."""

    scenes: tuple[Scene, Scene]
    layouts: tuple[Layout, Layout]
    left_out: int


def draw_step(
    cursor: Cursor, index: int, involved: Collection[int] = (), expanded: Sequence[int] = ()
) -> StepDrawing:
    """A side that would be too wide has fewer neighbours. This moves the cursor."""
    for context in (2, 1):
        before, after, left_out = change_scenes(cursor, index, involved, expanded, context)
        layouts = lay_out(before), lay_out(after)
        if expanded or max(layout.width for layout in layouts) <= _SIDE_WIDTH:
            break
    return StepDrawing((before, after), levelled(*layouts), left_out)


def has_bundles(cursor: Cursor, index: int, involved: Collection[int] = ()) -> bool:
    """Whether the step's drawing may have a bundle to open."""
    effect = cursor.history.rewrites[index].edit.effect()
    if max(len(effect.removed), len(effect.added), len(effect.redirected)) < 2:
        return False
    scenes = change_scenes(cursor, index, involved, context=1)[:2]
    return any(node.members for scene in scenes for node in scene.nodes.values())


def levelled(one: Layout, other: Layout) -> tuple[Layout, Layout]:
    """Going down, a shared box that is the higher of the two sinks, with all that is below it."""
    pair = [one, other]
    done = [-1.0, -1.0]
    for id_ in sorted(one.boxes.keys() & other.boxes.keys(), key=lambda i: _middle(one.boxes[i])):
        middles = [_middle(layout.boxes[id_]) for layout in pair]
        # Moving this one would take an earlier box out of level.
        if any(middle <= last + 1 for middle, last in zip(middles, done, strict=True)):
            continue
        level = max(middles)
        pair = [_sunk(each, at, level - at) for each, at in zip(pair, middles, strict=True)]
        done = [level, level]
    return pair[0], pair[1]


def _middle(box: Box) -> float:
    return box.y + box.height / 2


def _sunk(layout: Layout, middle: float, distance: float) -> Layout:
    """The rank at `middle` and those below move down. The edges above them stretch."""
    if distance < 1:
        return layout
    moving = {id_ for id_, box in layout.boxes.items() if _middle(box) >= middle - 1}
    bottoms = (box.y + box.height for id_, box in layout.boxes.items() if id_ not in moving)
    stop = min(layout.boxes[id_].y for id_ in moving) - _ARROW
    start = min(max(bottoms, default=stop) + 1, stop - 1)

    def moved(point: Point) -> Point:
        return point[0], point[1] + float(np.interp(point[1], [start, stop], [0, distance]))

    boxes = {
        id_: box._replace(y=box.y + distance * (id_ in moving)) for id_, box in layout.boxes.items()
    }
    routes = {
        key: Route(list(map(moved, route.curve)), moved(route.tip), moved(route.label))
        for key, route in layout.routes.items()
    }
    return Layout(layout.width, layout.height + distance, boxes, routes)
