"""Turns each op of a legacy program into the PIR ops that mean the same."""

from __future__ import annotations

from explorer.ir import Op, TensorType, Value
from explorer.ir.legacy import named
from explorer.ir.op import frozen, types_of
from explorer.ir.traits import is_constant
from explorer.legacy import Translation, Untranslatable, pir_name, translate
from explorer.rewrite import Match, Pass, rule
from explorer.rewrite.edit import Change

# Paddle gives these their in-place form where a legacy op assigns to the variable that it reads.
_IN_PLACE_KINDS = (
    "add subtract multiply divide scale clip increment relu leaky_relu sigmoid tanh softmax exp "
    "sqrt reshape squeeze unsqueeze flatten set_value set_value_with_tensor"
)


@rule("legacy.*")
def translate_op(op: Op, match: Match) -> None:
    """A legacy op becomes the PIR ops that the translation table gives for it."""
    try:
        if op.blocks:
            _rename(op, pir_name(op), match)
        else:
            _replace(op, translate(op), match)
    except Untranslatable as problem:
        match.refuse(str(problem))


def _rename(op: Op, name: str, match: Match) -> None:
    match.explain(f"Legacy {op.label} becomes {name}. The ops inside it are translated later.")
    match.update(op, name=name, attrs=_origin(op))


def _replace(op: Op, translation: Translation, match: Match) -> None:
    results = list(zip(op.outputs, translation.results, strict=True))
    names = {new: old.name for old, new in results}
    values: dict[Value | None, Value | None] = {None: None}
    values.update(zip(translation.operands, op.inputs, strict=True))
    built = []
    for model in translation.ops:
        inputs = [values[value] for value in model.inputs]
        name = model.name + "_" * _overwrites(op, model, inputs, names.get(model.output))
        if variable := _loop_variable(op, model):
            name, inputs = "pd_op.assign_out_", [*inputs, variable]
        state = match.graph.new_op(
            name,
            inputs,
            frozen({**model.attrs, **_origin(op)}),
            types_of(model.outputs),
            op.block,
        )
        change = Change(None, named(state, [names.get(v, "") for v in model.outputs]), op.id)
        change.apply(match.graph)
        match.edit.changes.append(change)
        built.append(match.graph.ops_by_id[state.id])
        values.update(zip(model.outputs, built[-1].outputs, strict=True))
    match.explain(_sentence(op, built))
    for old, new in results:
        if replacement := values[new]:
            match.replace(old, replacement)
    match.erase(op)


def _overwrites(op: Op, model: Op, inputs: list[Value | None], variable: str | None) -> bool:
    """Only a value that `op` alone reads, and that is made anew each time, is safe to overwrite."""
    target = inputs[0] if model.kind in _IN_PLACE_KINDS.split() else None
    if target is None or target.name != variable or target.type != model.output.type:
        return False
    is_fresh = target.op is not None and bool(target.op.inputs) and not target.op.blocks
    return is_fresh and target.block is op.block and target.has_one_use


def _loop_variable(op: Op, model: Op) -> Value | None:
    """The argument of a loop's body that `op` assigns to, if it is safe to overwrite.

    Paddle writes into it, and its bf16 placement tells that op from a plain `assign`.
    """
    if op.kind != "assign" or not isinstance(model.output.type, TensorType):
        return None
    for variable in op.block.args:
        if variable.name == op.output.name and variable.type == model.output.type:
            is_read_later = any(user.position >= op.position for user in variable.users)
            return None if is_read_later else variable
    return None


def _origin(op: Op) -> dict[str, str]:
    return {"struct_name": op.attrs["struct_name"]} if op.layer else {}


def _sentence(op: Op, built: list[Op]) -> str:
    if not built:
        return f"Legacy {op.label} computes nothing, and is dropped."
    *helpers, last = built
    constants = [str(each.attrs["value"]) for each in helpers if is_constant(each.name)]
    steps = [each.name for each in helpers if not is_constant(each.name)] + [last.name]
    sentence = f"Legacy {op.label} becomes {', then '.join(steps)}"
    if not constants:
        return f"{sentence}."
    role = "a constant operand" if len(constants) == 1 else "constant operands"
    return f"{sentence}, with {' and '.join(constants)} as {role}."


PASS = Pass("translate_to_pir", [translate_op], __doc__)
