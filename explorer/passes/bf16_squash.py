"""Removes the bf16 conversions that cancel out, or that a neighbouring op can do itself."""

from __future__ import annotations

from explorer.ir import Op
from explorer.ir.attrs import DType
from explorer.ir.types import with_dtype
from explorer.passes.conversions import is_unscaled, require_bf16, require_unscaled
from explorer.passes.onednn_ops import DEQUANTIZE, FUSED_CONVOLUTION, QUANTIZE
from explorer.rewrite import Match, Pass, rule


@rule(DEQUANTIZE, paddle_name="DequantQuantBf16SquashPattern")
def cancel_pair(dequantize: Op, match: Match) -> None:
    """bfloat16 to float32 and straight back changes nothing."""
    quantize = match.only_user(dequantize.output, QUANTIZE)
    require_unscaled(dequantize, match)
    require_unscaled(quantize, match)
    match.explain(f"{dequantize.label} and {quantize.label} cancel out: the value stays in bf16.")
    match.replace(quantize.output, dequantize.operand(0))
    match.erase(quantize)
    match.erase(dequantize)


@rule(DEQUANTIZE, paddle_name="DequantQuantBf16MultiUserPattern")
def cancel_for_several_users(dequantize: Op, match: Match) -> None:
    """Each user that converts straight back can read the bfloat16 value instead."""
    match.require(dequantize.output.use_count > 1, "its result does not have several uses")
    require_unscaled(dequantize, match)
    users = dequantize.output.users
    quantizers = [user for user in users if user.name == QUANTIZE and is_unscaled(user)]
    match.require(quantizers, f"none of its {len(users)} users is a quantize")
    for quantize in quantizers:
        match.replace(quantize.output, dequantize.operand(0))
        match.erase(quantize)
    fate = "goes too" if dequantize.is_unused else "stays for its float32 users"
    match.explain(
        f"{len(quantizers)} of {len(users)} users convert back; {dequantize.label} {fate}."
    )
    if dequantize.is_unused:
        match.erase(dequantize)


@rule(QUANTIZE, paddle_name="QuantConvBf16SquashPattern")
def quantize_into_conv(quantize: Op, match: Match) -> None:
    """A fused convolution converts its own input."""
    conv = _convolution_after(quantize, "onednn_op.conv2d", match)
    match.update(
        conv,
        name="onednn_op.fused_conv2d",
        inputs=[quantize.operand(0), conv.operand(1), None, None],
        attrs={**conv.attrs, **FUSED_CONVOLUTION},
        types=[with_dtype(conv.output.type, "bfloat16")],
    )
    match.erase(quantize)


@rule(QUANTIZE, paddle_name="QuantFusedConvBf16SquashPattern")
def quantize_into_fused_conv(quantize: Op, match: Match) -> None:
    """A convolution that is fused already converts its own input."""
    conv = _convolution_after(quantize, "onednn_op.fused_conv2d", match)
    types = [with_dtype(conv.output.type, "bfloat16")]
    match.update(conv, inputs=[quantize.operand(0), *conv.inputs[1:]], types=types)
    match.erase(quantize)


def _convolution_after(quantize: Op, name: str, match: Match) -> Op:
    source = quantize.operand(0).op
    match.require(not source or source.name != DEQUANTIZE, "it follows a dequantize", source)
    conv = match.only_user(quantize.output, name)
    require_unscaled(quantize, match)
    match.require(conv.inputs[0] is quantize.output, f"it is not the input of {conv.label}", conv)
    match.explain(f"{conv.label} can convert its own input, so it absorbs {quantize.label}.")
    return conv


@rule(DEQUANTIZE, paddle_name="OpDequantBf16SquashPattern")
def force_float32_output(dequantize: Op, match: Match) -> None:
    """An op that has `force_fp32_output` can give float32 without a dequantize."""
    op = dequantize.operand(0).op
    if op is None or op.attrs.get("force_fp32_output") is not False:
        match.refuse(f"{op.label if op else 'its operand'} cannot be told to give float32", op)
    match.producer(dequantize.inputs[0], op.name)
    require_bf16(op, match)
    match.require(not op.attrs.get("fuse_residual_connection"), f"{op.label} adds a residual", op)
    require_unscaled(dequantize, match)
    match.explain(f"{op.label} can give float32 itself, so it absorbs {dequantize.label}.")
    match.update(op, attrs={**op.attrs, "force_fp32_output": True}, types=[dequantize.output.type])
    match.replace(dequantize.output, op.output)
    match.erase(dequantize)


@rule("onednn_op.cast", "onednn_op.cast_", paddle_name="CastBf16SquashPattern")
def conversions_into_cast(cast: Op, match: Match) -> None:
    """A cast converts anyway, so it absorbs a quantize before it and a dequantize after it."""
    require_bf16(cast, match)
    source, result = cast.operand(0), cast.output
    before = _conversion(source.op, QUANTIZE) if source.has_one_use else None
    after = _conversion(result.users[0], DEQUANTIZE) if result.has_one_use else None
    absorbed = [op for op in (before, after) if op]
    match.require(absorbed, "it has no conversion of its own beside it")
    match.explain(f"{cast.label} absorbs {' and '.join(op.label for op in absorbed)}.")
    dtype = DType("float32") if after else cast.attrs["dtype"]
    match.update(
        cast,
        inputs=[before.operand(0) if before else source],
        attrs={**cast.attrs, "dtype": dtype},
        types=[with_dtype(result.type, dtype)],
    )
    if after:
        match.replace(after.output, result)
    for op in absorbed:
        match.erase(op)


def _conversion(op: Op | None, name: str) -> Op | None:
    return op if op is not None and op.name == name and is_unscaled(op) else None


PASS = Pass(
    "cpu_bf16_quantize_squash_pass",
    [
        cancel_pair,
        cancel_for_several_users,
        quantize_into_conv,
        quantize_into_fused_conv,
        force_float32_output,
        conversions_into_cast,
    ],
    __doc__,
    settles_types=True,
    precision="bf16",
)
