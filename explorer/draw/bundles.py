"""Keeps a step's drawing small: constants become lines, and several ops one node that opens."""

from __future__ import annotations

import textwrap
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence

from explorer.draw.fixed import is_fixed, is_literal
from explorer.draw.scene import LINE_LENGTH, Edge, EdgeKey, Line, Node, Scene, Status, neighbours
from explorer.ir import Graph, Op
from explorer.words import count

# The ids of bundles. No op has a negative id.
WEIGHTS, READERS, _FIRST_ALIKE = -1, -2, -3

_KIND_LINES = 3
_NAMED_VALUES = 3
# A step that is all about weights shows this many of their ops unfolded.
_MAX_LOOSE_FIXED = 3
_MAX_ALIKE = 2


class Folds:
    """The ops that are `lines` in their users, and those that are `bundled`, unless it `is_open`.

    If it `is_tight`, like ops that would stand side by side are bundled too.
    """

    def __init__(self, is_open: bool, is_tight: bool) -> None:
        self.lines: set[int] = set()
        self.bundled: set[int] = set()
        self._is_open, self._is_tight = is_open, is_tight
        self._bundles: list[tuple[int, set[int], str, Status]] = []

    def choose(
        self, graph: Graph, own: Collection[int], status: Status, touched: Collection[int]
    ) -> None:
        """Among the ops that only this side has."""
        ops = [graph.ops_by_id[id_] for id_ in own]
        fixed = [op for op in ops if is_fixed(op)]
        literals = filter(is_literal, fixed)
        self.lines |= {op.id for op in literals if any(u.id in touched for u in neighbours(op))}
        rest = [op.id for op in fixed if op.id not in self.lines]
        if len(rest) > (1 if len(fixed) < len(ops) else _MAX_LOOSE_FIXED):
            self.add(WEIGHTS, rest, "on weights", status)
        if self._is_tight:
            for row in _rows([op for op in ops if op.id not in self.lines]):
                if self.bundled.isdisjoint(row):
                    self.add(_FIRST_ALIKE - len(self._bundles), row, "alike", status)

    def add(self, id_: int, ops: Collection[int], title: str, status: Status) -> None:
        if not self._is_open:
            self.bundled.update(ops)
            self._bundles.append((id_, set(ops), title, status))

    def apply(self, scene: Scene) -> None:
        for bundle in self._bundles:
            _bundle(scene, *bundle)


def _rows(ops: Sequence[Op]) -> Iterator[list[int]]:
    """Ops of one kind that have the same operands, or the same users."""
    rows: dict[object, list[int]] = defaultdict(list)
    for op in ops:
        rows[op.name, tuple(op.inputs)].append(op.id)
        rows[op.name, frozenset(user for value in op.outputs for user in value.users)].append(op.id)
    return (row for row in rows.values() if len(row) > _MAX_ALIKE)


def _bundle(scene: Scene, id_: int, ops: Collection[int], title: str, status: Status) -> None:
    """Replace the nodes of `ops` with one. `title` follows their number."""
    members = [scene.nodes.pop(op) for op in list(scene.nodes) if op in ops]
    if not members:
        return
    kinds = Counter(node.title for node in members).most_common()
    listing = ", ".join(kind if n == 1 else f"{n}\N{NO-BREAK SPACE}{kind}" for kind, n in kinds)
    texts = textwrap.wrap(listing, LINE_LENGTH - 10, max_lines=_KIND_LINES, placeholder=" …")
    held = [node.id for node in members]
    held += [op for node in members for line in node.lines for op in line.ops]
    family = "constant" if id_ == WEIGHTS else "other"
    heading = f"{count(len(members), 'op')} {title}"
    lines = [Line(text) for text in texts]
    scene.nodes[id_] = Node(id_, heading, family, "", lines, 0, status, tuple(held))
    scene.edges = _rerouted(scene.edges, id_, ops)


def _rerouted(edges: dict[EdgeKey, Edge], id_: int, ops: Collection[int]) -> dict[EdgeKey, Edge]:
    """Edges that come to have the same two ends become one."""
    kept: dict[EdgeKey, Edge] = {}
    joined: dict[tuple[int, int], dict[int, Edge]] = defaultdict(dict)
    for key, edge in edges.items():
        source, target = (id_ if end in ops else end for end in (key.source, key.target))
        if id_ not in (source, target):
            kept[key] = edge
        elif source != target:
            joined[source, target][key.value] = edge
    for (source, target), by_value in joined.items():
        value, edge = next(iter(by_value.items()))
        values = sum(each.values for each in by_value.values())
        if values > 1:
            roles = tuple(each.role for each in by_value.values())
            are_named = len(roles) == values <= _NAMED_VALUES and all(roles)
            edge = Edge(roles if are_named else (count(values, "value"),), (), values=values)
        kept[EdgeKey(source, target, value)] = edge
    return kept
