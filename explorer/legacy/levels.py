"""What oneDNN's int8 passes leave in a legacy program: a table of scales, and tensors of levels."""

from __future__ import annotations

from explorer.ir import Attrs, Op, OpState, Value
from explorer.ir.legacy import LEGACY, inputs_in

TABLE_FLAG = "has_quant_info"
_ENTRY = f"_var_quant_scales_{TABLE_FLAG}"
_NEVER_NEGATIVE = ("relu", "relu6")
_INTEGERS = ("int8", "uint8")
_LAYERS = ("fused_conv2d", "fc", "fused_matmul")


def is_scale_table(op: Op | OpState) -> bool:
    """The passes hand each other their scales on an op that reads and writes nothing."""
    is_bare = op.name == f"{LEGACY}save" and not op.inputs and not op.outputs
    return is_bare and bool(op.attrs.get(TABLE_FLAG))


def tabled_variables(attrs: Attrs) -> list[str]:
    return [name.removesuffix(_ENTRY) for name in attrs if name.endswith(_ENTRY)]


def data_operand(op: Op) -> Value | None:
    """The operand whose dtype picks the kernel."""
    is_legacy = op.name.startswith(LEGACY)
    return next(iter(inputs_in(op, "Input") or inputs_in(op, "X")), None) if is_legacy else None


def level_dtype(value: Value | None) -> str | None:
    """`int8` or `uint8` if the value holds levels when the program runs. Paddle declares none."""
    # A layer decides only if levels reach it, which may take a long way back to find out.
    decided = None
    while value and (op := value.op) and op.name.startswith(LEGACY):
        attrs = op.attrs
        if op.kind == "quantize":
            is_signed = attrs.get("is_negative_input") and not attrs.get("Shift")
            return None if attrs.get("bfloat16") else decided or _INTEGERS[not is_signed]
        if written := attrs.get("output_data_type"):
            return decided or written if written in _INTEGERS else None
        if op.kind == "requantize":
            is_shifted = attrs.get("Shift_in") or attrs.get("Shift_out")
            decided = decided or ("uint8" if is_shifted else None)
        elif (
            op.kind == "dequantize"
            or attrs.get("force_fp32_output")
            or "int8" not in (attrs.get("mkldnn_data_type"), attrs.get("onednn_data_type"))
        ):
            return None
        elif op.kind == "fused_conv2d" and attrs.get("fuse_residual_connection"):
            value = next(iter(inputs_in(op, "ResidualData")), None)
            continue
        elif op.kind in _LAYERS:
            activation = attrs.get("activation_type" if op.kind == "fc" else "fuse_activation")
            decided = decided or _INTEGERS[activation in _NEVER_NEGATIVE]
        value = data_operand(op)
    return None
