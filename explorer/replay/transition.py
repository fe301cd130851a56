"""Turns the difference between two graphs into the steps of one pass."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import zip_longest

from explorer.errors import ExplorerError
from explorer.ir import Attrs, Block, Graph, Op, Use, Value
from explorer.ir.legacy import named
from explorer.ir.op import frozen, types_of
from explorer.replay.changes import Changes, Matched, same_array, same_attrs
from explorer.replay.groups import ChangeGroup, ChangeGrouping
from explorer.replay.plan import Move, plan
from explorer.replay.scales import infer_scales
from explorer.replay.wording import merge_notes, pattern_names, sentence
from explorer.rewrite import History, Pass, PassRun, Rewrite
from explorer.rewrite.editor import Editor

_LAYER = "struct_name"


def apply_pass(
    history: History,
    pass_: Pass,
    target: Graph,
    same: Mapping[int, int],
    matches: Sequence[Matched] = (),
    reported: int | None = None,
) -> PassRun:
    """Append the steps that turn `history.result` into `target`, and verify that they do.

    `same` maps op ids of `target` to those of the same ops in `history.result`. Changes that
    `matches` do not cover make one step for each connected group. `reported` is Paddle's own count
    of matches. Afterwards `zip(target, history.result)` pairs the ops.
    """
    changes = Changes(history.result, target, same, matches)
    grouping = ChangeGrouping(changes, matches, split_types=bool(reported) and not matches)
    moves, order = plan(changes, grouping)
    builder = _Builder(changes, moves, order, pass_)
    start = len(history.rewrites)
    history.rewrites += filter(None, [builder.step(move) for move in moves])
    run = PassRun(pass_, start, len(history.rewrites))
    history.runs.append(run)
    if problem := first_difference(history.result, target):
        raise ExplorerError(
            f"The steps of {pass_.name} do not give Paddle's graph: {problem}. This is a fault of "
            "pir-explorer: please report it, and trace without that pass meanwhile."
        )
    return run


def first_difference(ours: Graph, theirs: Graph) -> str | None:
    """Ids, variable names and bookkeeping attributes aside."""
    twins: dict[Value | Block | None, Value | Block | None] = {None: None, theirs.block: ours.block}
    for op, other in zip_longest(ours, theirs):
        if op is None or other is None:
            return f"{len(ours)} ops against {len(theirs)}"
        shapes = [
            (o.name, types_of(o.outputs), [types_of(b.args) for b in o.blocks]) for o in (op, other)
        ]
        if shapes[0] != shapes[1] or twins.get(other.block) is not op.block:
            return f"{op.label} stands where {other.name} should, or has other types"
        if list(op.inputs) != [twins.get(value) for value in other.inputs]:
            return f"{op.label} has other operands"
        if not same_attrs(op.attrs, other.attrs):
            return f"{op.label} has other attributes"
        name = op.output.parameter_name if op.outputs else None
        if name and not same_array(ours.weights.get(name), theirs.weights.get(name)):
            return f"the weight {name} has other values"
        twins.update(zip(other.outputs, op.outputs, strict=True))
        for block, own in zip(other.blocks, op.blocks, strict=True):
            twins.update([(block, own), *zip(block.args, own.args, strict=True)])
    return None


class _Builder:
    """Makes each move in the old graph, through an editor."""

    def __init__(self, changes: Changes, moves: list[Move], order: list[Op], pass_: Pass) -> None:
        self.changes, self.graph, self.pass_ = changes, changes.old, pass_
        self._order = order
        self._places = {op: index for index, op in enumerate(order)}
        self._ops = {op: op for op in changes.old}
        self._values: dict[Value | None, Value] = {}
        self._blocks = {changes.new.block: changes.old.block}
        for op, twin in (changes.kept | changes.heirs).items():
            self._adopt(op, twin)
        self._advised = _assign_advice(changes, moves)

    def _adopt(self, op: Op, live: Op) -> None:
        self._ops[op] = live
        self._values.update(zip(op.outputs, live.outputs, strict=True))
        for block, own in zip(op.blocks, live.blocks, strict=True):
            self._blocks[block] = own
            self._values.update(zip(block.args, own.args, strict=True))

    def _live(self, values: Sequence[Value | None]) -> list[Value | None]:
        return [self._values.get(value, value) for value in values]

    def step(self, move: Move) -> Rewrite | None:
        group, editor = move.group, Editor(self.graph)
        facts, notes = infer_scales(self.pass_.name, group.dying, editor)
        self._build(move, editor)
        for use, value in move.redirects.items():
            op = self._ops[use.op]
            new = self._values.get(value, value)
            editor.replace(op.operand(use.operand), new, [use._replace(op=op)])
        for op in self._advised[group]:
            editor.update(self._ops[op], attrs=_with_layer(op.attrs, [self._ops[op]]))
        staying = {self.changes.heirs.get(op) for op in group.born}
        for op in reversed(group.dying):
            if op not in staying:
                editor.erase(op)
        for op in group.born:
            for value, live in zip(op.outputs, self._ops[op].outputs, strict=True):
                if value.name and value.name != live.name:
                    editor.rename(live, value.name)
        for name in group.weights:
            editor.put_weight(name, self.changes.new.weights.get(name))
        if not editor.edit:
            return None
        roots = [match.removed[0] for match in group.matches if match.removed]
        return Rewrite(
            self.pass_.name,
            pattern_names(group, self.pass_),
            sentence(editor.edit, self.graph),
            editor.edit,
            matched=tuple(dict.fromkeys([*roots, *(op.id for op in reversed(group.dying))])),
            notes=(*merge_notes(group), *notes),
            facts=tuple(facts),
        )

    def _build(self, move: Move, editor: Editor) -> None:
        names = {
            new: self._ops[use.op].operand(use.operand).name for use, new in move.redirects.items()
        }
        for op, operands in move.operands.items():
            inputs, types = self._live(operands), types_of(op.outputs)
            if twin := self.changes.heirs.get(op):
                now = (twin.name, list(twin.inputs), types_of(twin.outputs))
                if now != (op.name, inputs, types) or not same_attrs(twin.attrs, op.attrs):
                    attrs = _with_layer(op.attrs, [twin])
                    editor.update(twin, name=op.name, inputs=inputs, attrs=attrs, types=types)
                continue
            block, attrs = self._blocks[op.block], _with_layer(op.attrs, move.group.dying)
            arguments = [types_of(nested.args) for nested in op.blocks]
            state = self.graph.new_op(op.name, inputs, frozen(attrs), types, block, arguments)
            state = named(state, [value.name or names.get(value, "") for value in op.outputs])
            self._adopt(op, editor.add(state, self._follower(op, block)))

    def _follower(self, op: Op, block: Block) -> Op | None:
        for index in range(self._places[op] + 1, len(self._order)):
            live = self._ops.get(self._order[index])
            if live and live.block is block and live.id in self.graph.ops_by_id:
                return live
        return None


def _with_layer(attrs: Attrs, forebears: Sequence[Op]) -> Attrs:
    """Paddle's new ops forget their layer, by which a reader finds them."""
    layers = (op.attrs[_LAYER] for op in forebears if op.layer)
    layer = None if _LAYER in attrs else next(layers, None)
    return attrs if layer is None else {**attrs, _LAYER: layer}


def _assign_advice(changes: Changes, moves: list[Move]) -> dict[ChangeGroup, list[Op]]:
    """A kept op's int8 hints go with the last step that redirects the operand they speak of."""
    by_use = {use: move.group for move in moves for use in move.redirects}
    by_op = {use.op: group for use, group in by_use.items()}
    advised = defaultdict(list)
    for op, twin in changes.kept.items():
        if not same_attrs(op.attrs, twin.attrs):
            uses = (Use(twin, index) for index in op.attrs.get("inputs_index", ()))
            group = next((by_use[use] for use in uses if use in by_use), by_op.get(twin))
            if group is None:
                moves.append(Move(group := ChangeGroup(unlogged=True)))
            advised[group].append(op)
    return advised
