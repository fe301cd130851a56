"""What a drawing shows of a graph at one moment, as plain data that outlives that moment."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from explorer.draw.families import family_of
from explorer.draw.fixed import is_fixed, is_literal
from explorer.draw.roles import telling_roles
from explorer.draw.wording import (
    attr_text,
    clipped,
    folded_text,
    scale_text,
    source_text,
    type_text,
)
from explorer.ir import Graph, Op, Value
from explorer.words import count

Status: TypeAlias = Literal[
    "context", "matched", "removed", "added", "changed", "rewired", "involved"
]

# Two nodes of this width fit side by side in a notebook.
LINE_LENGTH = 36
_MAX_FOLDED = 5
_MAX_ATTRS = 4
_MAX_PARALLEL_EDGES = 3
_TELLING_ATTRS = ("perm", "axis", "dtype", "pooling_type")


class Line(NamedTuple):
    """A line in a node. `text` is quiet, and `news`, which follows it, stands out.

    A line that stands for folded `ops` has their `status`, and a `hint` that names them.
    """

    text: str
    news: str = ""
    ops: tuple[int, ...] = ()
    status: Status = "context"
    hint: str = ""


@dataclass(slots=True)
class Node:
    """`hidden` counts the neighbours that are not drawn. A bundle has `members`, and no op's id."""

    id: int
    title: str
    family: str
    tag: str
    lines: list[Line]
    hidden: int
    status: Status = "context"
    members: tuple[int, ...] = ()


class EdgeKey(NamedTuple):
    source: int
    target: int
    value: int


@dataclass(slots=True)
class Edge:
    """`label` has a line for the type, and more for a role, a scale and repeated uses."""

    label: tuple[str, ...]
    operands: tuple[int, ...]
    status: Status = "context"
    # More than one only where the edge leaves or enters a bundle.
    values: int = 1
    role: str = ""


@dataclass(slots=True)
class Scene:
    nodes: dict[int, Node] = field(default_factory=dict)
    edges: dict[EdgeKey, Edge] = field(default_factory=dict)


def is_foldable(op: Op) -> bool:
    return is_literal(op) and not op.is_unused


def neighbours(op: Op) -> Iterator[Op]:
    """The producers that are not folded into `op`, then its users. An op may come twice."""
    for value in op.inputs:
        if value is not None and value.op is not None and not is_foldable(value.op):
            yield value.op
    for value in op.outputs:
        yield from value.users


def capture(
    graph: Graph,
    ids: Collection[int],
    statuses: Mapping[int, Status] = {},
    attrs: Collection[str] = (),
) -> Scene:
    """Those of the ops `ids` that `graph` has now, and the edges between them.

    An op that is removed or added also shows those of `attrs` that it has.
    """
    ops = [graph.ops_by_id[id_] for id_ in ids if id_ in graph.ops_by_id]
    scene = Scene()
    for op in sorted(ops, key=lambda op: op.position):
        hidden = len({other.id for other in neighbours(op) if other.id not in ids})
        status = statuses.get(op.id, "context")
        lines = [
            *_describe(op, attrs if status in ("removed", "added") else ()),
            *_folded_operands(op, ids, graph, statuses),
        ]
        title, family = clipped(op.kind, 28), family_of(op.kind)
        scene.nodes[op.id] = Node(op.id, title, family, _tag(op), lines, hidden, status)
        scene.edges.update(_edges_into(op, ids, graph))
    return scene


def wrapped(text: str, news: str) -> list[Line]:
    """One line if both parts fit in it, or else two."""
    if len(text + news) <= LINE_LENGTH:
        return [Line(clipped(text, LINE_LENGTH), clipped(news, LINE_LENGTH))]
    return [Line(clipped(text, LINE_LENGTH)), Line("  ", clipped(news, LINE_LENGTH - 2))]


def _tag(op: Op) -> str:
    if not op.name.startswith("onednn_op.") or op.kind in ("quantize", "dequantize"):
        return ""
    precision = op.attrs.get("onednn_data_type") or op.attrs.get("mkldnn_data_type")
    return {"bfloat16": "bf16", "int8": "int8"}.get(str(precision), "oneDNN")


def _describe(op: Op, attrs: Collection[str]) -> Iterator[Line]:
    if op.block.parent is not None:
        yield Line(clipped(f"inside {op.block.parent.label}", LINE_LENGTH))
    if not op.inputs or op.kind == "fetch":
        yield from (Line(clipped(text, LINE_LENGTH)) for text in [source_text(op)] if text)
        return
    names = [name for name in dict.fromkeys([*attrs, *_TELLING_ATTRS]) if name in op.attrs]
    for name in names[:_MAX_ATTRS]:
        text = attr_text(op.attrs[name])
        if name in attrs:
            yield from wrapped(f"{name}: ", text)
        else:
            yield Line(clipped(f"{name}: {text}", LINE_LENGTH))


def _folded_operands(
    op: Op, ids: Collection[int], graph: Graph, statuses: Mapping[int, Status]
) -> list[Line]:
    """A line for each operand that comes from weights or constants, and is not drawn."""
    roles = dict(zip(op.inputs, telling_roles(op), strict=True))
    lines = [
        _operand_line(value, role, graph, statuses)
        for value, role in roles.items()
        if value is not None
        and (value.op is None or (value.op.id not in ids and is_fixed(value.op)))
    ]
    if len(lines) <= _MAX_FOLDED:
        return lines
    by_status: dict[Status, list[Line]] = {}
    for line in lines:
        by_status.setdefault(line.status, []).append(line)
    return [
        Line(count(len(like), "fixed operand"), "", sum((each.ops for each in like), ()), status)
        for status, like in by_status.items()
    ]


def _operand_line(value: Value, role: str, graph: Graph, statuses: Mapping[int, Status]) -> Line:
    scale = graph.scales.get(value.id)
    ending = f" · {scale_text(scale)}" if scale else ""
    text = clipped(folded_text(value, role), LINE_LENGTH - len(ending)) + ending
    if value.op is None:
        return Line(text)
    hint = clipped(f"{value.parameter_name or value.label}, from {value.op.label}", 200)
    return Line(text, "", (value.op.id,), statuses.get(value.op.id, "context"), hint)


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
    roles = telling_roles(op)
    for edge in edges.values():
        if len(edge.operands) > 1:
            edge.label += (f"{len(edge.operands)} uses",)
        elif role := roles[edge.operands[0]]:
            edge.role = clipped(role, LINE_LENGTH // 2)
            edge.label = (edge.role, *edge.label)
    return edges
