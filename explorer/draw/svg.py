"""A scene as SVG elements. They carry classes only; drawing.css gives them their look."""

from __future__ import annotations

from html import escape
from math import hypot

from explorer.draw import layout as metrics
from explorer.draw.layout import Box, Layout, Point, Route
from explorer.draw.scene import Edge, Line, Node, Scene

# A sign for each status, so that colour is never the only signal.
SIGNS = {
    "removed": "−",
    "added": "+",
    "changed": "~",
    "involved": "!",
    "matched": "=",
    "rewired": "→",
}
_LABEL_LINE = 13


def scene_markup(scene: Scene, layout: Layout, expandable: bool = False) -> str:
    edges = (_edge(edge, layout.routes[key]) for key, edge in scene.edges.items())
    nodes = (_node(node, layout.boxes[id_], expandable) for id_, node in scene.nodes.items())
    return "".join([*edges, *nodes])


def _rect(box: Box, kind: str, radius: int = 7) -> str:
    return (
        f'<rect class="{kind}" x="{box.x:.0f}" y="{box.y:.0f}" '
        f'width="{box.width:.0f}" height="{box.height:.0f}" rx="{radius}"/>'
    )


def _text(x: float, y: float, kind: str, markup: str) -> str:
    return f'<text class="{kind}" x="{x:.0f}" y="{y:.0f}">{markup}</text>'


def _node(node: Node, box: Box, expandable: bool) -> str:
    title = f'{escape(node.title)}<tspan class="px-id">{metrics.id_text(node)}</tspan>'
    parts = [
        _rect(Box(0, 0, box.width, box.height), "px-box"),
        _rect(Box(8, 9, 9, 9), f"px-family px-{node.family}", 3),
        _text(metrics.TEXT_LEFT, 18, "px-title", title),
    ]
    for row, line in enumerate(node.lines):
        parts.append(_line(line, metrics.TITLE_HEIGHT + 7 + row * metrics.LINE_HEIGHT))
    identity = f'data-op="{node.id}"'
    if node.members:
        parts.insert(0, _rect(Box(4, 4, box.width, box.height), "px-box"))
        parts.append("<title>Click to open</title>" * expandable)
        identity = f'data-bundle="{node.id}" data-holds="{_ids(node.members)}"'
    if node.tag:
        parts.append(_tag(node.tag, box.width - metrics.TEXT_RIGHT + 2))
    if node.status in SIGNS:
        sign = _text(0, 4, "px-sign", SIGNS[node.status])
        parts.append(f'<circle class="px-badge" r="7.5"/>{sign}')
    if node.hidden and expandable:
        parts.append(_expander(node.hidden, box))
    return (
        f'<g class="px-node px-{node.status}" {identity} '
        f'transform="translate({box.x:.0f} {box.y:.0f})">{"".join(parts)}</g>'
    )


def _line(line: Line, y: float) -> str:
    news = f'<tspan class="px-news">{escape(line.news)}</tspan>' if line.news else ""
    text = _text(metrics.TEXT_LEFT, y, "px-line", escape(line.text) + news)
    if not line.ops:
        return text
    sign = _text(9, y, "px-news", SIGNS[line.status]) if line.status in SIGNS else ""
    hint = f"<title>{escape(line.hint)}</title>" if line.hint else ""
    # Not `px-removed` and the like, which would also colour the line as a node.
    return (
        f'<g class="px-operand px-{line.status}-operand" data-holds="{_ids(line.ops)}">'
        f"{hint}{sign}{text}</g>"
    )


def _ids(ops: tuple[int, ...]) -> str:
    return " ".join(map(str, ops))


def _tag(tag: str, right: float) -> str:
    width = metrics.tag_width(tag)
    pill = _rect(Box(right - width, 6, width, 15), "px-pill")
    return f'<g class="px-tag px-{tag}">{pill}{_text(right - width / 2, 17, "", tag)}</g>'


def _expander(hidden: int, box: Box) -> str:
    hint = f"Show {hidden} more neighbour{'s' * (hidden > 1)}"
    pill = _rect(Box(box.width - 16, box.height - 6, 22, 12), "px-pill", 6)
    dots = _text(box.width - 5, box.height + 1, "", "…")
    return f'<g class="px-expand"><title>{hint}</title>{pill}{dots}</g>'


def _edge(edge: Edge, route: Route) -> str:
    start, *rest = map(_pair, route.curve)
    x, y = route.label[0], route.label[1] + 4 - (len(edge.label) - 1) * _LABEL_LINE / 2
    label = "".join(
        _text(x, y + row * _LABEL_LINE, "px-label", escape(line))
        for row, line in enumerate(edge.label)
    )
    return (
        f'<g class="px-edge px-{edge.status}"><path d="M{start}C{" ".join(rest)}"/>'
        f'<polygon points="{_arrowhead(route.curve[-1], route.tip)}"/>{label}</g>'
    )


def _arrowhead(base: Point, tip: Point) -> str:
    (x, y), dx, dy = base, tip[0] - base[0], tip[1] - base[1]
    spread = 3.5 / (hypot(dx, dy) or 1)
    corners = (tip, (x - dy * spread, y + dx * spread), (x + dy * spread, y - dx * spread))
    return " ".join(map(_pair, corners))


def _pair(point: Point) -> str:
    return f"{point[0]:.0f},{point[1]:.0f}"
