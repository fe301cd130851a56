"""Adds the bf16 conversions for cast, concat and split, which retype or pack their tensors."""

from __future__ import annotations

from explorer.ir import Op
from explorer.ir.attrs import DType
from explorer.ir.op import types_of
from explorer.ir.types import VectorType, with_dtype
from explorer.passes.common import note_paddle_fails
from explorer.passes.conversions import dequantize_for_users, is_quantized, quantize, require_bf16
from explorer.passes.onednn_ops import data_type
from explorer.rewrite import Match, Pass, rule


@rule("onednn_op.cast", "onednn_op.cast_", paddle_name="CastBf16Pattern")
def convert_cast(cast: Op, match: Match) -> None:
    """A bf16 cast to float32 becomes a cast to bfloat16, between conversions."""
    require_bf16(cast, match)
    match.require_work(not is_quantized(cast.operand(0)), "its operand is converted already")
    match.require(cast.attrs["dtype"] == "float32", f"it casts to {cast.attrs['dtype']}")
    match.explain(f"{cast.label} now casts to bfloat16, between a quantize and a dequantize.")
    dequantize_for_users(cast.output, match)
    match.update(
        cast,
        inputs=[quantize(cast.operand(0), match, "bfloat16")],
        attrs={**cast.attrs, "dtype": DType("bfloat16")},
        types=[with_dtype(cast.output.type, "bfloat16")],
    )


@rule("onednn_op.concat", paddle_name="ConcatBf16QuantizePattern")
def convert_concat(concat: Op, match: Match) -> None:
    """A bf16 concat needs a conversion for each tensor that it joins, and one after."""
    require_bf16(concat, match)
    combine = match.producer(concat.inputs[0], "builtin.combine")
    parts = [combine.operand(index) for index in range(len(combine.inputs))]
    match.require_work(not any(map(is_quantized, parts)), "its operands are converted already")
    match.explain(
        f"{concat.label} gets a quantize for each of {len(parts)} parts, and a dequantize."
    )
    converted = [quantize(part, match, "bfloat16") for part in parts]
    match.update(combine, inputs=converted, types=[VectorType(tuple(types_of(converted)))])
    dequantize_for_users(concat.output, match)
    match.update(concat, types=[with_dtype(concat.output.type, "bfloat16")])


@rule("onednn_op.split", paddle_name="SplitSliceBf16QuantizePattern")
def convert_sliced_split(split: Op, match: Match) -> None:
    """A bf16 split needs a conversion before it, and one after each `builtin.slice`."""
    for picker in _convert_split(split, "builtin.slice", match):
        dequantize_for_users(picker.output, match)


@rule("onednn_op.split", paddle_name="SplitdoubleBf16QuantizePattern")
def convert_unpacked_split(split: Op, match: Match) -> None:
    """A bf16 split needs a conversion before it, and one after each part."""
    for unpacker in _convert_split(split, "builtin.split", match):
        for part in unpacker.outputs:
            # Paddle means to skip unused parts, and so skips those with several uses too.
            if part.has_one_use:
                dequantize_for_users(part, match)
            elif any(map(_stays_float32_vector, part.users)):
                note_paddle_fails(match, f"it packs {part.label} unconverted, and throws")
                dequantize_for_users(part, match)
            elif part.use_count:
                match.note(f"Paddle gives {part.label} no dequantize, as it has several uses.")


def _stays_float32_vector(op: Op) -> bool:
    """A combine is retyped only along with a bf16 concat that reads it."""
    if op.name != "builtin.combine":
        return False
    return [(user.kind, data_type(user)) for user in op.output.users] != [("concat", "bfloat16")]


def _convert_split(split: Op, through: str, match: Match) -> list[Op]:
    require_bf16(split, match)
    users = split.output.users
    other = next((user for user in users if user.name != through), None)
    match.require(other is None, f"its parts are not all taken by {through}", other)
    match.require_work(not is_quantized(split.operand(0)), "its operand is converted already")
    match.explain(f"{split.label} gets a quantize before it, and a dequantize after its parts.")
    inputs = [quantize(split.operand(0), match, "bfloat16"), *split.inputs[1:]]
    match.update(split, inputs=inputs, types=[with_dtype(split.output.type, "bfloat16")])
    for user in users:
        match.update(user, types=[with_dtype(part.type, "bfloat16") for part in user.outputs])
    return users


PASS = Pass(
    "cpu_special_ops_bf16_pass",
    [convert_cast, convert_concat, convert_sliced_split, convert_unpacked_split],
    __doc__,
    settles_types=True,
    precision="bf16",
)
