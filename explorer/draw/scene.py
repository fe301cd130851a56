"""What a drawing shows of a graph at one moment, as plain data that outlives that moment."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from explorer.draw.families import family_of
from explorer.draw.wording import clipped, folded_text, scale_text, source_text, type_text
from explorer.ir import Graph, Op, Value

Status: TypeAlias = Literal["context", "matched", "removed", "added", "changed", "involved"]

LINE_LENGTH = 44
_MAX_FOLDED = 2
_MAX_PARALLEL_EDGES = 3
_TELLING_ATTRS = ("perm", "axis", "dtype", "pooling_type")


class Line(NamedTuple):
    """A line in a node. `text` is quiet, and `news`, which follows it, stands out."""

    text: str
    news: str = ""


@dataclass(slots=True)
class Node:
    """`hidden` counts the neighbours that are not drawn."""

    id: int
    title: str
    family: str
    tag: str
    lines: list[Line]
    hidden: int
    status: Status = "context"


class EdgeKey(NamedTuple):
    source: int
    target: int
    value: int


@dataclass(slots=True)
class Edge:
    """`label` has a line for the type, and more for a scale and for repeated uses."""

    label: tuple[str, ...]
    operands: tuple[int, ...]
    status: Status = "context"


@dataclass(slots=True)
class Scene:
    nodes: dict[int, Node] = field(default_factory=dict)
    edges: dict[EdgeKey, Edge] = field(default_factory=dict)


def is_foldable(op: Op) -> bool:
    return not op.inputs and not op.is_unused and family_of(op.kind) == "constant"


def neighbours(op: Op) -> Iterator[Op]:
    """The producers that are not folded into `op`, then its users. An op may come twice."""
    for value in op.inputs:
        if value is not None and value.op is not None and not is_foldable(value.op):
            yield value.op
    for value in op.outputs:
        yield from value.users


def capture(graph: Graph, ids: Collection[int]) -> Scene:
    """Those of the ops `ids` that `graph` has now, and the edges between them."""
    ops = [graph.ops_by_id[id_] for id_ in ids if id_ in graph.ops_by_id]
    scene = Scene()
    for op in sorted(ops, key=lambda op: op.position):
        hidden = len({other.id for other in neighbours(op) if other.id not in ids})
        lines = [Line(clipped(text, LINE_LENGTH)) for text in _describe(op, ids, graph)]
        title = clipped(op.kind, 32)
        scene.nodes[op.id] = Node(op.id, title, family_of(op.kind), _tag(op), lines, hidden)
        scene.edges.update(_edges_into(op, ids, graph))
    return scene


def _tag(op: Op) -> str:
    if not op.name.startswith("onednn_op.") or op.kind in ("quantize", "dequantize"):
        return ""
    precision = op.attrs.get("onednn_data_type") or op.attrs.get("mkldnn_data_type")
    return {"bfloat16": "bf16", "int8": "int8"}.get(str(precision), "oneDNN")


def _describe(op: Op, ids: Collection[int], graph: Graph) -> Iterator[str]:
    if op.block.parent is not None:
        yield f"inside {op.block.parent.label}"
    if not op.inputs or op.kind == "fetch":
        yield from filter(None, [source_text(op)])
    else:
        yield from (f"{name}: {op.attrs[name]}" for name in _TELLING_ATTRS if name in op.attrs)
    folded = [
        value
        for value in dict.fromkeys(op.inputs)
        if value is not None and (value.op is None or _is_folded(value.op, ids))
    ]
    if len(folded) > _MAX_FOLDED:
        are_weights = all(value.parameter_name for value in folded)
        yield f"{len(folded)} {'parameters' if are_weights else 'fixed operands'}"
    else:
        yield from (_with_scale(folded_text(value), value, graph) for value in folded)


def _is_folded(op: Op, ids: Collection[int]) -> bool:
    return op.id not in ids and is_foldable(op)


def _with_scale(text: str, value: Value, graph: Graph) -> str:
    scale = graph.scales.get(value.id)
    return text if scale is None else f"{text} · {scale_text(scale)}"


def _edges_into(op: Op, ids: Collection[int], graph: Graph) -> dict[EdgeKey, Edge]:
    edges: dict[EdgeKey, Edge] = {}
    parallel: Counter[int] = Counter()
    for index, value in enumerate(op.inputs):
        if value is None or value.op is None or value.op.id not in ids:
            continue
        key = EdgeKey(value.op.id, op.id, value.id)
        if key in edges:
            edges[key].operands += (index,)
        elif parallel[key.source] < _MAX_PARALLEL_EDGES:
            parallel[key.source] += 1
            edges[key] = Edge((clipped(type_text(value.type), LINE_LENGTH),), (index,))
            if scale := graph.scales.get(value.id):
                edges[key].label += (scale_text(scale),)
    for edge in edges.values():
        if len(edge.operands) > 1:
            edge.label += (f"{len(edge.operands)} uses",)
    return edges
