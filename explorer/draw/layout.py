"""Where nodes and edges go.

Graphviz sees only empty boxes of measured sizes. So no name can be misread as DOT, the result
does not depend on the machine's fonts, and steps of the same shape share one layout.
"""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from math import ceil
from typing import Any, NamedTuple, TypeAlias

from explorer.draw.engine import run_graphviz
from explorer.draw.scene import EdgeKey, Node, Scene

Point: TypeAlias = tuple[float, float]
Size: TypeAlias = tuple[int, int]

# In pixels. The fonts are monospaced, and drawing.css sets their sizes.
TITLE_CHAR, LINE_CHAR = 7.9, 6.65
TITLE_HEIGHT, LINE_HEIGHT = 28, 14
TEXT_LEFT, TEXT_RIGHT = 22, 10
MARGIN = 10
_POINTS_PER_INCH = 72


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float


class Route(NamedTuple):
    """`curve` is a start and then three points for each Bézier segment. `label` is a left edge."""

    curve: list[Point]
    tip: Point
    label: Point


class Layout(NamedTuple):
    width: float
    height: float
    boxes: dict[int, Box]
    routes: dict[EdgeKey, Route]


def columns(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in text)


def id_text(node: Node) -> str:
    """What follows the title. A bundle has the sign that it opens."""
    return " ▸" if node.members else f" #{node.id}"


def tag_width(tag: str) -> float:
    return len(tag) * LINE_CHAR + 8 if tag else 0


def lay_out(scene: Scene) -> Layout:
    number = {id_: index for index, id_ in enumerate(scene.nodes)}
    links = tuple(
        (number[key.source], number[key.target], _measure_label(edge.label))
        for key, edge in scene.edges.items()
    )
    (width, height), boxes, routes = _place(tuple(map(_measure, scene.nodes.values())), links)
    return Layout(
        width,
        height,
        dict(zip(scene.nodes, boxes, strict=True)),
        dict(zip(scene.edges, routes, strict=True)),
    )


def _measure_label(lines: Sequence[str]) -> Size:
    return ceil(max(map(columns, lines)) * LINE_CHAR) + 8, len(lines) * LINE_HEIGHT


def _measure(node: Node) -> Size:
    title = columns(node.title) * TITLE_CHAR + len(id_text(node)) * LINE_CHAR
    tag = tag_width(node.tag) + 8 if node.tag else 0
    lines = [columns(line.text + line.news) * LINE_CHAR for line in node.lines]
    height = TITLE_HEIGHT + len(lines) * LINE_HEIGHT + (3 if lines else 0)
    return ceil(max([title + tag, *lines])) + TEXT_LEFT + TEXT_RIGHT, height


@lru_cache(maxsize=512)
def _place(
    sizes: tuple[Size, ...], links: tuple[tuple[int, int, Size], ...]
) -> tuple[Point, list[Box], list[Route]]:
    result = run_graphviz(_write_dot(sizes, links))
    _, _, right, top = map(float, result["bb"].split(","))

    def point(text: str) -> Point:
        x, y = map(float, text.split(",")[-2:])
        return x + MARGIN, top - y + MARGIN

    centres = {int(node["name"]): point(node["pos"]) for node in result.get("objects", [])}
    boxes = [
        Box(centres[index][0] - width / 2, centres[index][1] - height / 2, width, height)
        for index, (width, height) in enumerate(sizes)
    ]
    edges: dict[int, Any] = {int(edge["id"]): edge for edge in result.get("edges", [])}
    routes = []
    for index, (_, _, room) in enumerate(links):
        tip, *curve = map(point, edges[index]["pos"].split())
        x, y = point(edges[index]["lp"])
        routes.append(Route(curve, tip, (x - room[0] / 2 + 6, y)))
    return (right + 2 * MARGIN, top + 2 * MARGIN), boxes, routes


def _write_dot(sizes: Sequence[Size], links: Sequence[tuple[int, int, Size]]) -> str:
    # Steps import this package to display themselves, and `import explorer` should stay quick.
    import graphviz

    dot = graphviz.Digraph(
        graph_attr={"ranksep": "0.2", "nodesep": "0.2", "nslimit": "20"},
        node_attr={"shape": "box", "fixedsize": "true", "label": ""},
        edge_attr={"arrowsize": "0.6"},
    )
    for index, size in enumerate(sizes):
        width, height = (f"{pixels / _POINTS_PER_INCH:.4f}" for pixels in size)
        dot.node(str(index), width=width, height=height)
    for index, (source, target, room) in enumerate(links):
        spacer = (
            f'<<TABLE BORDER="0" FIXEDSIZE="TRUE" WIDTH="{room[0]}" HEIGHT="{room[1]}">'
            "<TR><TD></TD></TR></TABLE>>"
        )
        dot.edge(str(source), str(target), label=spacer, id=str(index))
    return str(dot.source)
