"""Writes pins into a model, since Paddle's predictor has no setting for them.

Its placement leaves an orphan in float32: an op with a float32 op before it and one after it.
`maximum(x, x)` changes no value and never runs in bf16, so one on each side makes an orphan.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from explorer.analysis.precision.baseline import placement_start
from explorer.errors import ExplorerError
from explorer.ir import Graph, Op, Use, Value
from explorer.passes.bf16_neighbours import float32_among
from explorer.passes.onednn_ops import BF16_OPERANDS, data_operands
from explorer.rewrite import Cursor, History
from explorer.rewrite.editor import Editor

FENCE = "pd_op.maximum"


class _Places(NamedTuple):
    """In the model: the uses that get a fence before them, and the values that get one after."""

    entry: list[Use]
    watched: list[int]


class Fences:
    """Pins name the ops that there are when the bf16 placement starts, many of them fused."""

    def __init__(self, history: History) -> None:
        position = placement_start(history)
        self._model, self._baseline = history.first, Cursor(history).seek(position)
        self._origins = _origins(history, position)
        self._pinned = [pin.id for pin in history.pins]

    def can_hold(self, op_id: int) -> bool:
        return self._places(self._baseline.ops_by_id[op_id]) is not None

    def model(self, more: Iterable[int] = ()) -> Graph:
        """With the history's own pins, and the ops with the ids in `more`."""
        graph = self._model.copy()
        editor = Editor(graph)
        for op in map(self._baseline.ops_by_id.__getitem__, [*self._pinned, *more]):
            if (places := self._places(op)) is None:
                raise ExplorerError(
                    f"The pin on {op.label} cannot be written into the model: a pass makes that "
                    "op, or what it reads. Unpin it."
                )
            uses = [Use(graph.ops_by_id[use.op.id], use.operand) for use in places.entry]
            for use in uses:
                value = use.op.operand(use.operand)
                editor.replace(value, _fence(editor, value, use.op, op), [use])
            # Nothing reads these, so Paddle removes them once the placement is over.
            for value in map(graph.values_by_id.__getitem__, places.watched):
                _fence(editor, value, value.op and value.op.next, op)
        return graph

    def _places(self, op: Op) -> _Places | None:
        if not _may_be_placed(op):
            return _Places([], [])
        result = self._in_model(op.output)
        if result is None or result.op is None:
            return None
        operands = [op.operand(index) for index in data_operands(op)]
        entry = []
        if not any(_stays_float32(value.op) for value in operands):
            # A fence on a weight is folded away, and so costs nothing.
            operands.sort(key=lambda value: value.parameter_name is None)
            entries = (self._uses_within(op, result.op, value) for value in operands)
            if not (entry := next(filter(None, entries), [])):
                return None
        # An orphan is in bf16 on every other scan, so the ops before it need a steady neighbour.
        fenced = {use.op.operand(use.operand) for use in entry}
        made = (v for v in op.inputs if v and v.op and _may_be_placed(v.op))
        watched = [v.id for v in map(self._in_model, made) if v and v.op and v not in fenced]
        is_closed = any(map(_stays_float32, op.output.users))
        return _Places(entry, watched if is_closed else [*watched, result.id])

    def _uses_within(self, op: Op, last: Op, operand: Value) -> list[Use]:
        """The uses of `operand` by those ops of the model that were fused into `op`."""
        source = self._in_model(operand)
        if source is None or (op.overwritten is operand and not source.has_one_use):
            return []
        outside = {self._in_model(value) for value in op.inputs if value}
        pending, inside = [last], {last}
        while pending:
            makers = {v.op for v in pending.pop().inputs if v and v.op and v not in outside}
            pending += makers - inside
            inside |= makers
        return [use for use in source.uses if use.op in inside]

    def _in_model(self, value: Value) -> Value | None:
        return self._model.values_by_id.get(self._origins.get(value.id, value.id))


def _origins(history: History, position: int) -> dict[int, int]:
    """For each value that took the place of one of the model's, that value."""
    origins: dict[int, int] = {}
    for rewrite in history.rewrites[:position]:
        effect = rewrite.edit.effect()
        for old, new in (*effect.redirected.values(), *effect.changed.values()):
            for was, now in zip(old.inputs, new.inputs, strict=False):
                if was is not None and now is not None and now not in history.first.values_by_id:
                    origins.setdefault(now, origins.get(was, was))
    return origins


def _may_be_placed(op: Op) -> bool:
    return op.name.startswith("onednn_op.") and op.kind in BF16_OPERANDS


def _stays_float32(op: Op | None) -> bool:
    return op is not None and float32_among([op]) is not None and not _may_be_placed(op)


def _fence(editor: Editor, value: Value, before: Op | None, pinned: Op) -> Value:
    assert before is not None
    attrs = {key: pinned.attrs[key] for key in ("struct_name",) if key in pinned.attrs}
    return editor.insert(FENCE, [value, value], attrs, [value.type], before.block, before).output
