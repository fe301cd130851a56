"""Lets an op write its result over an operand that nothing needs afterwards."""

from __future__ import annotations

from math import prod

from explorer.ir import Op, Value
from explorer.ir.traits import INPUT_OPS, LAYOUT, OUTPUT_OPS
from explorer.passes.in_place_ops import IN_PLACE_FORMS, VIEWS, is_kept, readers
from explorer.passes.onednn_layouts import mark_shared_memory
from explorer.rewrite import Match, Pass, rule


@rule(*IN_PLACE_FORMS, paddle_name="in place")
def overwrite_operand(op: Op, match: Match) -> None:
    """An op that is the last to read its operand can put its result in the same memory."""
    pairs = [(op.inputs[i], op.outputs[o]) for i, o in IN_PLACE_FORMS[op.kind]]
    if op.kind == "add_n":
        is_output = any(user.name in OUTPUT_OPS for user in op.output.users)
        match.require_work(is_output, "Paddle takes an add_n only if it gives an output")
    for operand, result in pairs:
        match.require(operand and result.type, "an operand that it would overwrite is absent")
        assert operand is not None
        _require_temporary(operand, match)
        match.require(not is_kept(result), "its result is kept from run to run")
        _require_same_size(operand, result, match)
        _require_last_reader(operand, match)
        # Paddle takes a layout change for a copy. Often it is the same memory.
        if operand.op and operand.op.name == LAYOUT:
            mark_shared_memory(operand.op, op, match)
    match.update(op, name=f"{op.name}_")
    target = op.overwritten
    why = f"nothing reads {target.label} later" if target else "Paddle has such a form of it"
    match.explain(f"{op.kind[:-1]} #{op.id} now works in place, as {op.kind}, since {why}.")


def _require_temporary(value: Value, match: Match) -> None:
    maker = value.op
    if maker is None:
        match.refuse(f"{value.label} is a variable of the loop")
    match.require(maker.name not in INPUT_OPS, f"{value.label} is an input of the model", maker)
    match.require(not is_kept(value), f"{value.label} is a weight", maker)
    for user in value.users:
        match.require(user.name not in OUTPUT_OPS, f"{value.label} is an output of the model", user)
    if maker.blocks:
        ends = [maker, *(block.last for block in maker.blocks if block.last)]
        is_weight = any(is_kept(each) for end in ends for each in end.inputs if each)
        match.require(not is_weight, f"{maker.label} may hand on a weight", maker)


def _require_same_size(operand: Value, result: Value, match: Match) -> None:
    match.require(operand.dtype == result.dtype, f"it turns {operand.dtype} into {result.dtype}")
    if match.root.kind in VIEWS:
        return
    old, new = operand.shape or (), result.shape or ()
    for shape in (old, new):
        is_known = -1 not in shape[1:] and shape != (-1,)
        match.require(is_known, f"the sizes {list(shape)} are known only at run time")
    match.require(prod(old) == prod(new), f"it turns {list(old)} into {list(new)}")


def _require_last_reader(value: Value | None, match: Match) -> None:
    """The same holds for each earlier value that lay in this memory."""
    op = match.root
    while value is not None:
        maker = value.op
        if maker is None or maker.block is not op.block:
            match.refuse(f"{value.label} comes from outside this loop or branch", maker)
        for reader in readers(value):
            is_done = reader.block is op.block and reader.rank <= op.rank
            match.require(is_done, f"{value.label} is also read by {reader.label}", reader)
        is_plain = maker.name.startswith("pd_op.") and maker.name != LAYOUT
        value = maker.overwritten if is_plain and value is maker.output else None


PASS = Pass("inplace_pass", [overwrite_operand], __doc__, scans=1)
