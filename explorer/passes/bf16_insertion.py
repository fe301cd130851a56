"""Surrounds each bf16 op with conversions: a `quantize` per operand, a `dequantize` after."""

from __future__ import annotations

from typing import Any

from explorer.ir import Op
from explorer.ir.attrs import ADVICE, DType
from explorer.ir.types import with_dtype
from explorer.passes.bf16_neighbours import crashes_paddle
from explorer.passes.common import note_paddle_fails
from explorer.passes.conversions import dequantize_for_users, is_quantized, quantize, require_bf16
from explorer.passes.onednn.declared_types import redeclare
from explorer.passes.onednn_ops import (
    BF16_OPERANDS,
    DEQUANTIZE,
    SPECIAL_OPS,
    data_operands,
    data_type,
)
from explorer.rewrite import Match, Pass, rule

_ROOTS = [f"onednn_op.{kind}" for kind in BF16_OPERANDS if kind not in SPECIAL_OPS]
_READ_AS_BOOL = {"scale": ["bias"], "conv2d_transpose_bias": ["fuse_alpha", "fuse_beta"]}


@rule(*_ROOTS, paddle_name="CpuBfloat16Pattern")
def quantize_operand(op: Op, match: Match) -> None:
    """A bf16 op needs each of its data operands converted to bfloat16."""
    require_bf16(op, match)
    waiting = [index for index in data_operands(op) if not is_quantized(op.operand(index))]
    match.require_work(waiting, "its operands are converted already")
    # Paddle passes over loop variables, where its placement has survived them.
    waiting = [index for index in waiting if op.operand(index).op or crashes_paddle(op)]
    match.require(waiting, "Paddle converts no operand that is a loop variable")
    index, inputs = waiting[0], list(op.inputs)
    layout = op.attrs.get("data_format", "NCHW")
    inputs[index] = quantize(op.operand(index), match, layout=layout)
    match.explain(f"{op.label} runs in bf16, so a quantize converts its operand {index}.")
    match.update(op, inputs=inputs, attrs=_rebuilt_attrs(op, match))
    redeclare(op, match)


@rule(*_ROOTS, paddle_name="CpuBfloat16DequantPattern")
def dequantize_result(op: Op, match: Match) -> None:
    """The readers of a bf16 op's result expect float32."""
    require_bf16(op, match)
    # Paddle leaves out the mean and the variance of a layer_norm.
    results = op.outputs[:1] if op.kind == "layer_norm" else op.outputs
    waiting = [value for value in results if any(user.name != DEQUANTIZE for user in value.users)]
    match.require_work(waiting, "its result is converted already")
    match.explain(f"{op.label} gives bf16, so a dequantize converts its result back to float32.")
    redeclare(op, match)
    dequantize_for_users(waiting[-1], match)
    match.update(op, attrs=_rebuilt_attrs(op, match))


@rule("onednn_op.cast", "onednn_op.cast_", paddle_name="CastBf16Pattern")
def dequantize_cast(cast: Op, match: Match) -> None:
    """A oneDNN cast to float32 becomes a cast to bfloat16, with a dequantize after it."""
    match.require(cast.attrs["dtype"] == "float32", f"it casts to {cast.attrs['dtype']}")
    match.explain(f"{cast.label} now casts to bfloat16, and a dequantize converts its result back.")
    if data_type(cast) != "bfloat16":
        match.note(f"{cast.label} was not placed in bf16: Paddle does not ask.")
    dequantize_for_users(cast.output, match)
    attrs = {**cast.attrs, "dtype": DType("bfloat16")}
    match.update(cast, attrs=attrs, types=[with_dtype(cast.output.type, "bfloat16")])


def _rebuilt_attrs(op: Op, match: Match) -> dict[str, Any]:
    # Paddle rebuilds the op from a fixed list of attributes, which leaves out the int8 hints.
    attrs = {key: v for key, v in op.attrs.items() if key not in ADVICE}
    if op.kind == "scale_":
        note_paddle_fails(match, f"it throws as it rebuilds {op.label}")
    for key in _READ_AS_BOOL.get(op.kind, ()):
        if attrs[key] not in (0, 1):
            match.note(f"Paddle copies {key} through a bool, so {attrs[key]:g} becomes 1.")
            attrs[key] = 1.0
    return attrs


PASS = Pass(
    "cpu_bfloat16_pass",
    [quantize_operand, dequantize_result, dequantize_cast],
    __doc__,
    precision="bf16",
)
