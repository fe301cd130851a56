"""The two scenes of a step: its match and neighbours before, and the same place after."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from explorer.draw.scene import LINE_LENGTH, Line, Node, Scene, Status, capture, neighbours
from explorer.draw.wording import ABSENT, Difference, clipped, differences
from explorer.ir import Graph
from explorer.rewrite import Cursor, Effect, Rewrite

# Layout holds the GIL, and its time grows faster than the graph.
MAX_NODES = 80
_MAX_TOUCHED = 40
_MAX_NEIGHBOURS = 6
_MAX_DIFFERENCES = 3


class ChangeScenes(NamedTuple):
    """`left_out` counts the ops that belong in the picture and did not fit."""

    before: Scene
    after: Scene
    left_out: int


def change_scenes(
    cursor: Cursor, index: int, involved: Collection[int] = (), expanded: Sequence[int] = ()
) -> ChangeScenes:
    """Step `index`, with the ops `involved` marked and the neighbours of `expanded` added."""
    rewrite = cursor.history.rewrites[index]
    effect = rewrite.edit.effect()
    reweighted = _reweighted(cursor.seek(index + 1), rewrite, effect)
    statuses = _statuses(rewrite, effect, reweighted, involved)
    wanted = list(dict.fromkeys([*statuses, *effect.redirected]))
    ids = dict.fromkeys(wanted[:_MAX_TOUCHED])
    centres = [id_ for id_ in ids if statuses.get(id_, "involved") != "involved"]
    for position in (index + 1, index):
        _add_neighbours(ids, cursor.seek(position), centres, _MAX_NEIGHBOURS)
    for centre in expanded:
        ids[centre] = None
        for position in (index + 1, index):
            _add_neighbours(ids, cursor.seek(position), [centre], 2 * _MAX_NEIGHBOURS)
    before, after = (capture(cursor.seek(position), ids) for position in (index, index + 1))
    for node in (*before.nodes.values(), *after.nodes.values()):
        node.status = statuses.get(node.id, "context")
    for id_ in effect.changed.keys() & ids.keys():
        _write_differences(before.nodes[id_], after.nodes[id_], differences(*effect.changed[id_]))
    for id_ in reweighted & ids.keys():
        after.nodes[id_].lines.append(Line("", "new values"))
    _mark_edges(before, after)
    return ChangeScenes(before, after, sum(id_ not in ids for id_ in wanted))


def _reweighted(graph: Graph, rewrite: Rewrite, effect: Effect) -> set[int]:
    """The parameters whose values the step replaced."""
    names = {name for name, (old, _) in rewrite.edit.weights.items() if old is not None}
    if not names:
        return set()
    ids = (*rewrite.matched, *effect.added, *effect.changed, *effect.redirected)
    ops = [graph.ops_by_id[id_] for id_ in ids if id_ in graph.ops_by_id]
    values = [value for op in ops for value in (*op.inputs, *op.outputs) if value is not None]
    return {value.op.id for value in values if value.op and value.parameter_name in names}


def _statuses(
    rewrite: Rewrite, effect: Effect, reweighted: set[int], involved: Collection[int]
) -> dict[int, Status]:
    """The most telling ops come first, since a long list is cut."""
    groups: list[tuple[Status, Iterable[int]]] = [
        ("matched", rewrite.matched),
        ("involved", involved),
        ("changed", [*effect.changed, *sorted(reweighted)]),
        ("added", effect.added),
        ("removed", effect.removed),
    ]
    return {id_: status for status, ids in groups for id_ in ids}


def _add_neighbours(ids: dict[int, None], graph: Graph, centres: Iterable[int], most: int) -> None:
    for centre in centres:
        if op := graph.ops_by_id.get(centre):
            fresh = (other.id for other in neighbours(op) if other.id not in ids)
            for id_ in islice(fresh, max(0, min(most, MAX_NODES - len(ids)))):
                ids[id_] = None


def _write_differences(before: Node, after: Node, found: list[Difference]) -> None:
    for node in (before, after):
        restated = tuple(f"{each.what}: " for each in found[:_MAX_DIFFERENCES])
        node.lines = [line for line in node.lines if not line.text.startswith(restated)]
    for each in found[:_MAX_DIFFERENCES]:
        what = clipped(each.what, LINE_LENGTH // 2)
        old, new = _shortened(each)
        before.lines.append(Line(f"{what}: ", old))
        after.lines.append(Line(f"{what}: ", f"{old} → {new}"))
    if len(found) > _MAX_DIFFERENCES:
        after.lines.append(Line(f"and {len(found) - _MAX_DIFFERENCES} more"))


def _shortened(difference: Difference) -> tuple[str, str]:
    """The old and new values, without the part of a name or type that they share."""
    old, new = difference.old or ABSENT, difference.new or ABSENT
    separator = "." if difference.what == "op" else " " * difference.what.startswith("result")
    if separator:
        (old_head, _, old_tail), (new_head, _, new_tail) = (
            text.rpartition(separator) for text in (old, new)
        )
        if old_head == new_head:
            old, new = old_tail, new_tail
        elif old_tail == new_tail and separator == ".":
            old, new = old_head, new_head
    return clipped(old, LINE_LENGTH // 2), clipped(new, LINE_LENGTH // 2)


def _mark_edges(before: Scene, after: Scene) -> None:
    sides: list[tuple[Scene, Scene, Status]] = [
        (before, after, "removed"),
        (after, before, "added"),
    ]
    for scene, other, alone in sides:
        for key, edge in scene.edges.items():
            twin = other.edges.get(key)
            if twin is None:
                edge.status = alone
            elif (twin.label, twin.operands) != (edge.label, edge.operands):
                edge.status = "changed"
