"""Deletes each quantise–dequantise pair on an activation, and records its scale."""

from __future__ import annotations

from explorer.ir import Op, Value
from explorer.passes.common import note_paddle_fails
from explorer.passes.linear_scales import describe, read_scale
from explorer.rewrite import Match, Pass, rule
from explorer.rewrite.facts import ScaleFact


@rule("pd_op.dequantize_linear", paddle_name="DeleteQuantDequantLinearOpPattern")
def delete_pair_with_state(dequantize: Op, match: Match) -> Value:
    """A pair that still has its training accumulator and state only simulates rounding."""
    quantize = match.producer(dequantize.inputs[0], "pd_op.quantize_linear")
    states = quantize.inputs[3:] + dequantize.inputs[3:]
    match.require(any(states), "the pair has no accumulator and state operands")
    return _delete_pair(quantize, dequantize, match)


# In Paddle's log the pattern above takes these pairs too, with the same effect.
@rule("pd_op.dequantize_linear", paddle_name="DeleteQuantDequantLinearOpWithNoneInputPattern")
def delete_pair(dequantize: Op, match: Match) -> Value:
    """Quantising and then dequantising only simulates rounding. A back end needs just the scale."""
    quantize = match.producer(dequantize.inputs[0], "pd_op.quantize_linear")
    states = quantize.inputs[3:] + dequantize.inputs[3:]
    match.require(not any(states), "the pair has accumulator and state operands")
    return _delete_pair(quantize, dequantize, match)


def _delete_pair(quantize: Op, dequantize: Op, match: Match) -> Value:
    x, uses = quantize.operand(0), dequantize.output.uses
    scale = read_scale(quantize, "activation", match)
    observes = bool(quantize.attrs.get("only_observer"))
    match.set_scale(x, scale)
    readers = tuple((use.op.id, use.operand) for use in uses)
    match.record(ScaleFact(x.id, scale, readers, only_observer=observes))
    match.explain(
        f"The pair that {'only observes' if observes else 'quantises'} {x.label} is deleted, "
        f"and its {describe(scale)} is recorded."
    )
    if uses:
        # Paddle tells only the newest user.
        _tell_user(uses[0].op, dequantize.output, scale.values[0], match)
    else:
        note_paddle_fails(match, f"it crashes because nothing reads {dequantize.label}")
    return x


def _tell_user(user: Op, value: Value, scale: float, match: Match) -> None:
    indices = [index for index, operand in enumerate(user.inputs) if operand is value]
    if "inputs_scale" in user.attrs:
        lost = ", ".join(f"{each:.4g}" for each in user.attrs["inputs_scale"])
        match.note(
            f"The inputs_scale entry of {user.label} for operand {user.attrs['inputs_index'][0]} "
            f"({lost}) is lost: Paddle overwrites it. The scale table keeps both."
        )
    match.set_attrs(user, inputs_index=indices, inputs_scale=[scale] * len(indices))


PASS = Pass(
    "delete_quant_dequant_linear_op_pass",
    [delete_pair_with_state, delete_pair],
    __doc__,
    precision="int8",
)
