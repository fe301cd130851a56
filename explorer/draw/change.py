"""The two scenes of a step: its match and neighbours before, and the same place after."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from explorer.draw.attributes import attributes_at_stake
from explorer.draw.bundles import READERS, Folds
from explorer.draw.fixed import is_fixed
from explorer.draw.scene import LINE_LENGTH, Line, Node, Scene, Status, capture, neighbours, wrapped
from explorer.draw.wording import ABSENT, Difference, clipped, differences
from explorer.ir import Graph
from explorer.rewrite import Cursor, Effect, Rewrite

# Layout holds the GIL, and its time grows faster than the graph.
MAX_NODES = 80
_MAX_TOUCHED = 40
_MAX_EXPANDED = 12
_MAX_DIFFERENCES = 3


class ChangeScenes(NamedTuple):
    """`left_out` counts the ops that belong in the picture and did not fit."""

    before: Scene
    after: Scene
    left_out: int


def change_scenes(
    cursor: Cursor,
    index: int,
    involved: Collection[int] = (),
    expanded: Sequence[int] = (),
    context: int = 2,
) -> ChangeScenes:
    """Step `index`, with the ops `involved` marked and the neighbours of `expanded` added.

    Expanding a bundle opens them all. `context` is how many other ops may stand above the
    step's own, and how many below. With fewer than 2, like ops side by side are bundled too.
    """
    rewrite = cursor.history.rewrites[index]
    effect = rewrite.edit.effect()
    reweighted = _reweighted(cursor.seek(index + 1), rewrite, effect)
    statuses = _statuses(rewrite, effect, reweighted, involved)
    readers = [id_ for id_ in effect.redirected if id_ not in statuses]
    folds = Folds(is_open=min(expanded, default=0) < 0, is_tight=context < 2)
    folds.choose(cursor.seek(index), effect.removed, "removed", statuses)
    folds.choose(cursor.seek(index + 1), effect.added, "added", statuses)
    if len(readers) > context:
        folds.add(READERS, readers, "rewired", "rewired")
    folded = folds.lines | folds.bundled
    wanted = [id_ for id_ in (*statuses, *readers) if id_ not in folded]
    ids = dict.fromkeys(wanted[:_MAX_TOUCHED])
    centres = [id_ for id_ in ids if statuses.get(id_, "involved") != "involved"]
    ids |= dict.fromkeys(folds.bundled)
    room = MAX_NODES + len(folds.bundled)
    _add_context(ids, cursor, index, centres, readers, folded, context)
    for centre in (id_ for id_ in expanded if id_ >= 0):
        ids[centre] = None
        for position in (index + 1, index):
            if op := cursor.seek(position).ops_by_id.get(centre):
                _add(
                    ids, (other.id for other in neighbours(op)), min(_MAX_EXPANDED, room - len(ids))
                )
    statuses |= dict.fromkeys(readers, "rewired")
    attrs = attributes_at_stake(effect)
    before, after = (capture(cursor.seek(at), ids, statuses, attrs) for at in (index, index + 1))
    _trim_context(before, after, set(expanded))
    for id_ in effect.changed.keys() & ids.keys():
        _write_differences(before.nodes[id_], after.nodes[id_], _ranked(effect, id_, attrs))
    for id_ in reweighted & ids.keys():
        after.nodes[id_].lines.append(Line("", "new values"))
    for scene in (before, after):
        folds.apply(scene)
    _mark_edges(before, after)
    shown = _shown(before) | _shown(after)
    return ChangeScenes(before, after, sum(id_ not in shown for id_ in statuses))


def _shown(scene: Scene) -> set[int]:
    return {
        id_
        for node in scene.nodes.values()
        for id_ in (node.id, *node.members, *(op for line in node.lines for op in line.ops))
    }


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


def _add_context(
    ids: dict[int, None],
    cursor: Cursor,
    index: int,
    centres: Sequence[int],
    readers: Sequence[int],
    folded: Collection[int],
    most: int,
) -> None:
    """What the `readers` now read comes first, since it takes the place of the step's ops."""
    rewired = cursor.history.rewrites[index].edit.effect().redirected
    values = cursor.seek(index + 1).values_by_id
    fresh = (id_ for old, new in rewired.values() for id_ in new.inputs if id_ not in old.inputs)
    sources = (values[id_].op for id_ in fresh if id_ is not None)
    producers = [op.id for op in sources if op and op.id not in folded]
    users: list[int] = []
    for position in (index + 1, index):
        for op in filter(None, map(cursor.seek(position).ops_by_id.get, centres)):
            sources = (value.op for value in op.inputs if value is not None)
            producers += (source.id for source in sources if source and not is_fixed(source))
            users += (user.id for value in op.outputs for user in value.users)
    _add(ids, producers, most)
    _add(ids, users, most - len(readers))


def _add(ids: dict[int, None], candidates: Iterable[int], most: int) -> None:
    for id_ in islice((id_ for id_ in candidates if id_ not in ids), max(0, most)):
        ids[id_] = None


def _trim_context(before: Scene, after: Scene, spared: Collection[int]) -> None:
    """A neighbour keeps only the folded operands that the step changes."""
    for id_ in (before.nodes.keys() & after.nodes.keys()) - set(spared):
        pair = before.nodes[id_], after.nodes[id_]
        if pair[0].status in ("context", "rewired"):
            same = {line for line in pair[0].lines if line.ops and line in pair[1].lines}
            for node in pair:
                node.lines = [line for line in node.lines if line not in same]


def _ranked(effect: Effect, id_: int, attrs: Collection[str]) -> list[Difference]:
    """Attributes that are only set to their default, or that no kernel reads, come last."""
    found = differences(*effect.changed[id_])
    return sorted(found, key=lambda each: None in (each.old, each.new) and each.what not in attrs)


def _write_differences(before: Node, after: Node, found: list[Difference]) -> None:
    for node in (before, after):
        restated = tuple(f"{each.what}: " for each in found[:_MAX_DIFFERENCES])
        node.lines = [line for line in node.lines if line.ops or not line.text.startswith(restated)]
    for each in found[:_MAX_DIFFERENCES]:
        old, new = _shortened(each)
        before.lines += wrapped(f"{each.what}: ", old)
        after.lines += wrapped(f"{each.what}: ", f"{old} → {new}")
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
    old = clipped(old, max(LINE_LENGTH // 2 - 3, LINE_LENGTH - 5 - len(new)))
    return old, new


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
