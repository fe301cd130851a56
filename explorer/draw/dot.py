"""Scenes as DOT with their labels and colours, for the user's own Graphviz tools."""

from __future__ import annotations

from typing import Any

import graphviz

from explorer.draw.scene import Scene, Status
from explorer.draw.svg import SIGNS
from explorer.draw.wording import clipped

# The line and the fill, as in drawing.css.
_COLOURS: dict[Status, tuple[str, str]] = {
    "context": ("#9aa4b2", "#ffffff"),
    "removed": ("#c9303c", "#fdeeee"),
    "added": ("#17803d", "#e7f7ec"),
    "changed": ("#a86200", "#fff5df"),
    "rewired": ("#5f6b7c", "#ffffff"),
    "matched": ("#2563d9", "#ebf2ff"),
    "involved": ("#8141d6", "#f4edff"),
}


def scenes_dot(title: str, **scenes: Scene) -> str:
    """Several scenes each get a cluster of their name. A node is named `<scene>_<its id>`."""
    dot = graphviz.Digraph(
        graph_attr={"label": _label(title), "labelloc": "t", "fontname": "Helvetica"},
        node_attr={
            "shape": "box",
            "style": "rounded,filled",
            "fontname": "Courier",
            "fontsize": "11",
        },
        edge_attr={"fontname": "Courier", "fontsize": "9", "arrowsize": "0.6"},
    )
    for name, scene in scenes.items():
        if len(scenes) == 1:
            _add_scene(dot, name, scene)
        else:
            with dot.subgraph(name=f"cluster_{name}") as cluster:
                cluster.attr(label=name, color="#dde1e8")
                _add_scene(cluster, name, scene)
    return str(dot.source)


def _add_scene(dot: Any, name: str, scene: Scene) -> None:
    for id_, node in scene.nodes.items():
        line, fill = _COLOURS[node.status]
        number = "" if node.members else f"#{id_}"
        title = _joined(SIGNS.get(node.status), node.title, number, node.tag)
        lines = (_joined(SIGNS.get(each.status), each.text + each.news) for each in node.lines)
        label = _label(title, *lines)
        dot.node(f"{name}_{id_}", label, color=line, fillcolor=fill)
    for key, edge in scene.edges.items():
        ends = f"{name}_{key.source}", f"{name}_{key.target}"
        style = "dashed" if edge.status == "removed" else None
        dot.edge(*ends, _label(*edge.label), color=_COLOURS[edge.status][0], style=style)


def _joined(*words: str | None) -> str:
    return " ".join(filter(None, words))


def _label(*lines: str) -> str:
    """Graphviz reads backslashes, HTML entities and a pair of angle brackets in a label."""
    texts = (clipped(line, 600).replace("\\", "\\\\").replace("&", "&amp;") for line in lines)
    label: str = graphviz.nohtml("\\n".join(texts))
    return label
