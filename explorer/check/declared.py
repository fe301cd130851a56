"""What a program declares is part of its meaning: its inputs, its outputs, and its ops' types."""

from __future__ import annotations

import numpy as np

from explorer.check.readings import AFTER, BEFORE, Readings
from explorer.check.region import Sides
from explorer.evaluate.scope import Scope
from explorer.executor.call import Data
from explorer.executor.registry import REAL
from explorer.ir import Op, TensorType, Type, VectorType
from explorer.ir.legacy import LEGACY, is_legacy
from explorer.ir.traits import INPUT_OPS, OUTPUT_OPS, PARAMETER
from explorer.ir.types import type_of
from explorer.rewrite import Edit


def changed_interface(edit: Edit, sides: Sides) -> str | None:
    """How the step changes what a caller hands in, or reads back."""
    effect = edit.effect()
    for state in effect.removed.values():
        # A legacy predictor lists its inputs after its passes, and a PIR one before them.
        is_listed = state.name in INPUT_OPS and not is_legacy(sides(BEFORE))
        is_fed = is_listed and bool(sides(AFTER).fetches)
        if is_fed and (name := state.attrs.get("name")) not in sides(AFTER).inputs:
            return f"The input {name!r} is deleted, so the predictor throws when it is fed."
    for before, after in effect.changed.values():
        for key in ("name", "shape") if before.name in INPUT_OPS else ():
            if (was := before.attrs.get(key)) != (now := after.attrs.get(key)):
                return f"The {key} of the input {before.label} was {was!r} and is now {now!r}."
    states = (state for change in edit.changes for state in (change.before, change.after))
    if not any(state and state.name in OUTPUT_OPS for state in states):
        return None
    old, new = (sides(after).output_names for after in (BEFORE, AFTER))
    for index, (was, now) in enumerate(zip(old, new, strict=False)):
        if was != now and len(old) == len(new):
            return f"Output {index} was called {was!r} and is now {now!r}. Callers read it by name."
    return None


def misdeclared_result(readings: Readings) -> str | None:
    """A result that is not of its declared type, unless the region had one before the step."""
    before = readings.of(REAL, BEFORE).scope
    known = {(type_, term) for _, type_, term in before.declared}
    for op, type_, term in readings.of(REAL, AFTER).scope.declared:
        if (type_, term) in known or is_loosely_typed(op):
            continue
        data = readings.terms.value(term.args[0] if term.rounded else term)
        # Paddle misdeclares the shapes of sound oneDNN fusions, and finds the real ones as it runs.
        if not fits(data, type_, not (term.seeded or op.name.startswith("onednn_op."))):
            misfit = f"{op.label} declares the result {type_}, but gives {type_of(data)}"
            return misfit if _was_well_typed(before) else None
    return None


def _was_well_typed(scope: Scope) -> bool:
    typed = [(type_, term) for _, type_, term in scope.declared]
    typed += [(value.type, term) for value, term in scope.inputs.items() if not term.fixed]
    has_legacy = any(op.name.startswith(LEGACY) for op, _, _ in scope.declared)
    return not has_legacy and all(fits(scope.terms.value(term), type_) for type_, term in typed)


def declares_new_sizes(readings: Readings) -> bool:
    old, new = (readings.of(REAL, after).scope for after in (BEFORE, AFTER))
    known = {_sizes(type_) for _, type_, _ in old.declared} | {_sizes(v.type) for v in old.inputs}
    is_typed = not any(op.name.startswith(LEGACY) for op, _, _ in old.declared)
    return is_typed and any(_sizes(type_) not in known for _, type_, _ in new.declared)


def _sizes(type_: Type) -> tuple[int, ...] | None:
    return type_.shape if isinstance(type_, TensorType) else None


def fits(data: Data, type_: Type, is_shape_known: bool = True) -> bool:
    if isinstance(data, list) and isinstance(type_, VectorType):
        pairs = zip(data, type_.items, strict=False)
        return len(data) == len(type_.items) and all(fits(*each, is_shape_known) for each in pairs)
    if not isinstance(data, np.ndarray):
        return not isinstance(type_, TensorType)
    if not isinstance(type_, TensorType):
        return False
    # Results of ops placed in bf16 are held in float32, and are retyped by a later pass.
    dtypes = {type_.dtype, data.dtype.name}
    is_same_dtype = len(dtypes) == 1 or dtypes == {"bfloat16", "float32"}
    return is_same_dtype and (not is_shape_known or type_.admits(data.shape))


def is_loosely_typed(op: Op) -> bool:
    """Real exports misdeclare legacy ops, int8 weights, and the blanks that a loop starts from."""
    is_blank = op.kind == "full" and any(-1 in (value.shape or ()) for value in op.outputs)
    return is_blank or op.name.startswith(LEGACY) or op.name == PARAMETER
