"""Keeps a user's rules from harming the trace, or the graph that the caller gave."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NoReturn

from explorer.building.maker import is_attr
from explorer.ir import Graph, Op, OpState
from explorer.ir.attrs import IntArray
from explorer.ir.op import frozen
from explorer.ir.traits import OUTPUT_OPS, YIELD
from explorer.rewrite.edit import Edit
from explorer.rewrite.editor import BrokenGraph
from explorer.rewrite.match import Match

_REMEDY = "Use match.build, match.set_attrs, match.replace or match.new_weight"


def _refuse_change(*_: object, **__: object) -> NoReturn:
    raise BrokenGraph("it changed an attribute's list in place. Change a copy, made with list(...)")


def _read_only(base: type) -> type:
    changers = "append clear extend insert pop remove reverse sort __setitem__ __delitem__"
    methods: dict[str, Any] = dict.fromkeys(
        [*changers.split(), "__iadd__", "__imul__"], _refuse_change
    )
    methods["__reduce_ex__"] = lambda self, _: (base, (list(self),))
    return type(base.__name__, (base,), methods)


# Copies of a graph share their attributes, so a list changed in place would change them all.
_LOCKED: dict[type, type] = {base: _read_only(base) for base in (list, IntArray)}
_UNLOCKED = {locked: base for base, locked in _LOCKED.items()}


class Guard:
    """`sound` is a copy of the graph that takes only the recorded edits that pass the checks."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        for name, array in graph.weights.items():
            if array.flags.writeable:
                graph.weights[name] = array.view()
                graph.weights[name].flags.writeable = False
        self.sound = graph.copy()
        _convert_lists(graph, _LOCKED)

    def accept(self, match: Match, edit: Edit) -> None:
        """Take the edit of an attempt, or raise `BrokenGraph` and leave `sound` as it was."""
        touched = _require_sound(self.graph, edit)
        done = Edit(weights=edit.weights, scales=edit.scales)
        done.apply(self.sound)
        try:
            for change in edit.changes:
                if change.before:
                    self._require_same(change.before)
                change.apply(self.sound)
                done.changes.append(change)
            self.compare(_around([*filter(match.is_live, match.matched), *touched]))
        except BaseException:
            done.undo(self.sound)
            raise
        _convert_lists(touched, _LOCKED)

    def compare(self, ops: Iterable[Op]) -> None:
        """Look for changes that were not recorded: in `ops`, the op count and the weights."""
        for op in ops:
            self._require_same(OpState.of(op))
        if len(self.graph) != len(self.sound):
            raise BrokenGraph(f"it added or removed an op directly. {_REMEDY}")
        ours, theirs = self.sound.weights, self.graph.weights
        if len(ours) != len(theirs) or any(theirs.get(k) is not v for k, v in ours.items()):
            raise BrokenGraph(f"it changed graph.weights directly. {_REMEDY}")

    def release(self) -> None:
        _convert_lists(self.graph, _UNLOCKED)

    def _require_same(self, state: OpState) -> None:
        twin = self.sound.ops_by_id.get(state.id)
        if twin is None or OpState.of(twin) != state:
            raise BrokenGraph(f"it changed {(twin or state).label} directly. {_REMEDY}")


def _require_sound(graph: Graph, edit: Edit) -> list[Op]:
    """Check what an applied edit left in `graph`. Gives the ops that it added or changed."""
    effect = edit.effect()
    for state in effect.removed.values():
        if state.name in OUTPUT_OPS or (state.name == YIELD and state.block in graph.blocks_by_id):
            raise BrokenGraph(f"it erased {state.label}, which hands back an output")
    touched = [graph.ops_by_id[id_] for id_ in (*effect.added, *effect.changed, *effect.redirected)]
    for op in touched:
        _require_well_formed(op)
    return touched


def _require_well_formed(op: Op) -> None:
    for value in op.inputs:
        if value is not None and not op.can_read(value):
            source = value.op.label if value.op else value.label
            raise BrokenGraph(f"it made {op.label} read {source}, which is not computed by then")
    for name, value in op.attrs.items():
        if not is_attr(value):
            raise BrokenGraph(f"it set {name} of {op.label} to {value!r:.60}, which no op can hold")


def _around(ops: list[Op]) -> set[Op]:
    producers = [value.op for op in ops for value in op.inputs if value is not None and value.op]
    users = [user for op in ops for value in op.outputs for user in value.users]
    return {*ops, *producers, *users}


def _convert_lists(ops: Iterable[Op], kinds: dict[type, type]) -> None:
    def convert(value: Any) -> Any:
        kind: Callable[[Any], Any] | None = kinds.get(type(value))
        return kind(map(convert, value)) if kind else value

    for op in ops:
        op.attrs = frozen({name: convert(value) for name, value in op.attrs.items()})
