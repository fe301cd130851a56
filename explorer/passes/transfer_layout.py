"""Runs some pools in the NHWC layout, between transposes. It passes over the ops of oneDNN."""

from __future__ import annotations

from dataclasses import replace

from explorer.ir import Op, TensorType, Type, Use, Value, VectorType
from explorer.ir.traits import COMBINE
from explorer.passes.common import note_paddle_fails
from explorer.passes.layout_cut import Node, images_read, nodes_to_move, wants_nhwc
from explorer.rewrite import Match, Pass, rule
from explorer.words import count, listed

_TO_NHWC, _TO_NCHW = [0, 2, 3, 1], [0, 3, 1, 2]


@rule("pd_op.pool2d", "pd_op.conv2d_transpose", paddle_name="TransferLayoutPass")
def move_to_nhwc(op: Op, match: Match) -> None:
    """An op that Paddle thinks faster in NHWC moves there, with neighbours that save transposes."""
    match.require_work(op.block.parent is None, "it is inside a loop or a branch")
    match.require_work(wants_nhwc(op), "Paddle prefers the layout that it has")
    moved = nodes_to_move(op)
    _keep_lists_with_their_readers(moved, match)
    ops = sorted((node for node in moved if isinstance(node, Op)), key=lambda each: each.rank)
    values = dict.fromkeys(value for each in ops for value in (*images_read(each), *each.outputs))
    readings = [(value, list(value.uses)) for value in values]
    for each in ops:
        _turn(each, match)
    added = sum(_bridge(value, uses, moved, match) for value, uses in readings)
    match.matched += [each for each in ops if each is not op]
    labels = [each.label for each in ops if each.name != COMBINE]
    match.explain(
        f"Paddle thinks {op.label} faster in NHWC, so it moves {listed(labels)} to that layout, "
        f"with {count(added, 'transpose')}."
    )


def _keep_lists_with_their_readers(moved: set[Node], match: Match) -> None:
    lists = [node for node in moved if isinstance(node, Op) and node.name == COMBINE]
    for combine in sorted(lists, key=lambda each: each.rank):
        if reader := next((user for user in combine.output.users if user not in moved), None):
            note_paddle_fails(match, f"it tries to transpose the list that {reader.label} reads")
            moved -= {combine, combine.output, *combine.output.users}


def _bridge(value: Value, uses: list[Use], moved: set[Node], match: Match) -> int:
    """Give each use the layout that it takes. Gives the number of transposes."""
    is_nhwc, added = value.op in moved, 0
    if is_nhwc and value not in moved:
        # An output goes back to NCHW for all its readers, even those that then undo that.
        value, is_nhwc, added = _transpose(value, uses, _TO_NCHW, match), False, 1
    if value.op and (crossing := [use for use in uses if (use.op in moved) != is_nhwc]):
        _transpose(value, crossing, _TO_NCHW if is_nhwc else _TO_NHWC, match)
        added += 1
    return added


def _turn(op: Op, match: Match) -> None:
    if "data_format" in op.attrs:
        match.set_attrs(op, data_format="NHWC")
    if op.kind == "concat":
        _turn_axis(op, match)
    match.set_types(op, [_permuted(value.type, _TO_NHWC) for value in op.outputs])


def _turn_axis(concat: Op, match: Match) -> None:
    source = concat.operand(1).op
    is_number = source is not None and source.name == "pd_op.full"
    if source and is_number and source.attrs["value"] == 1 and source.output.has_one_use:
        match.set_attrs(source, value=3.0)
        return
    note_paddle_fails(match, f"it can move {concat.label} only if its axis is a plain 1 of its own")
    axes = match.new_weight(_TO_NCHW * 2, "nhwc_axes", "int32")
    place = match.build("add", match.build("cast", concat.operand(1), dtype="int32"), 4)
    match.update(concat, inputs=[concat.inputs[0], match.build("gather", axes, place, axis=0)])


def _transpose(value: Value, uses: list[Use], perm: list[int], match: Match) -> Value:
    assert value.op is not None
    attrs = {"perm": perm, "source": "transfer_layout_pass"}
    types, maker = [_permuted(value.type, perm)], value.op
    transpose = match.insert("pd_op.transpose", [value], attrs, types, maker.block, maker.next)
    match.replace(value, transpose.output, uses)
    return transpose.output


def _permuted(type_: Type, perm: list[int]) -> Type:
    if isinstance(type_, VectorType):
        return VectorType(tuple(_permuted(each, perm) for each in type_.items))
    assert isinstance(type_, TensorType)
    return replace(type_, shape=tuple(type_.shape[axis] for axis in perm))


PASS = Pass("transfer_layout_pass", [move_to_nhwc], __doc__, scans=1)
