"""Which axis of a tensor holds its channels. Types do not say, so the ops around it must."""

from __future__ import annotations

from explorer.ir import Op, Value

_FIRST = ("NCL", "NCHW", "NCDHW")
_LAST = ("NLC", "NHWC", "NDHWC")
_FEATURES_LAST = ("matmul", "matmul_v2", "mul", "fc", "fused_matmul", "embedding", "layer_norm")
_RESHAPES = ("reshape", "flatten", "squeeze", "unsqueeze")
_MOST_OPS = 32


def channel_axis(value: Value) -> int | None:
    """The axis, with -1 for the last. None if no op nearby says."""
    searches = (_from_readers,) if value.parameter_name else (_from_makers, _from_readers)
    return next((axis for search in searches if (axis := search(value)) is not None), None)


def usual_axis(rank: int) -> int:
    """Paddle's images are NCHW unless an op says otherwise, and its sequences end in features."""
    return 1 if rank >= 4 else rank - 1


def _from_makers(value: Value, budget: int = _MOST_OPS) -> int | None:
    op = value.op
    if op is None or not budget or op.blocks:
        return None
    if (stated := _stated(op)) is not None:
        return stated
    source = next((each for each in op.inputs if each and _keeps_axes(op, each, value)), None)
    axis = _from_makers(source, budget - 1) if source else None
    if axis is None or (perm := _permutation(op)) is None:
        return axis
    return perm.index(axis % len(perm))


def _from_readers(value: Value, budget: int = _MOST_OPS, is_weight: bool = False) -> int | None:
    is_weight = is_weight or value.parameter_name is not None
    for op in value.users:
        if is_weight and "conv" in op.kind and len(value.shape or ()) > 2:
            # A filter is laid out in the same way whatever the layout of the data.
            return int("transpose" in op.kind)
        if (stated := _stated(op)) is not None:
            return stated
    readers = (op for op in value.users if op.outputs and _keeps_axes(op, value, op.output))
    if not budget or (reader := next(readers, None)) is None:
        return None
    axis = _from_readers(reader.output, budget - 1, is_weight and "quantize" in reader.kind)
    perm = _permutation(reader)
    return axis if axis is None or perm is None else perm[axis % len(perm)]


def _stated(op: Op) -> int | None:
    if op.base_kind in _FEATURES_LAST:
        return -1
    if _permutation(op) is not None:
        return None
    layout = op.attrs.get("data_format", op.attrs.get("data_layout"))
    return 1 if layout in _FIRST else -1 if layout in _LAST else None


def _permutation(op: Op) -> list[int] | None:
    is_transpose = op.base_kind in ("transpose", "transpose2", "fused_transpose")
    perm = op.attrs.get("perm", op.attrs.get("axis")) if is_transpose else None
    if not isinstance(perm, list) or not perm:
        return None
    axes = [int(axis) % len(perm) for axis in perm]
    return axes if len(set(axes)) == len(axes) else None


def _keeps_axes(op: Op, operand: Value, result: Value) -> bool:
    if op.blocks or op.kind.startswith(_RESHAPES):
        return False
    if operand.shape is None or result.shape is None:
        # A vector on its way into a concat, or out of a split.
        return operand is op.inputs[0]
    return len(operand.shape) == len(result.shape)
