"""Infers the scales that Paddle records as it deletes quantisers, and never shows."""

from __future__ import annotations

from collections.abc import Sequence

from explorer.ir import Op, Scale
from explorer.passes import delete_quant_dequant_linear, delete_weight_dequant_linear
from explorer.passes.delete_weight_dequant_linear import INT8_USERS
from explorer.passes.linear_scales import describe, scale_of
from explorer.rewrite.editor import Editor
from explorer.rewrite.facts import ScaleFact

_INFERRED = "Paddle does not show the scale that it records. The built-in pass's rule gives it."
_INTEGERS = (
    "The weight still holds integers. The check reads it through the recorded scale, as an int8 "
    "back end would; Paddle's float kernels would not."
)


def infer_scales(
    pass_name: str, dying: Sequence[Op], editor: Editor
) -> tuple[list[ScaleFact], list[str]]:
    """Record the scales of the dequantisers among `dying`, which are still in the graph."""
    infer = {
        delete_quant_dequant_linear.PASS.name: _activation_fact,
        delete_weight_dequant_linear.PASS.name: _weight_fact,
    }.get(pass_name)
    found = (infer(op, editor) for op in dying if infer and op.kind == "dequantize_linear")
    facts = [fact for fact in found if fact]
    for fact in facts:
        if fact.recorded:
            editor.set_scale(editor.graph.values_by_id[fact.value], fact.scale)
    return facts, list(dict.fromkeys(note for fact in facts for note in _notes(fact)))


def _activation_fact(dequantize: Op, editor: Editor) -> ScaleFact | None:
    quantize = dequantize.operand(0).op
    if quantize is None or quantize.kind != "quantize_linear":
        return None
    scale = _scale(quantize, editor, is_weight=False)
    observes = bool(quantize.attrs.get("only_observer"))
    value = quantize.operand(0).id
    return ScaleFact(value, scale, _readers(dequantize), only_observer=observes) if scale else None


def _weight_fact(dequantize: Op, editor: Editor) -> ScaleFact | None:
    scale = _scale(dequantize, editor, is_weight=True)
    recorded = any(user.name in INT8_USERS for user in dequantize.output.users)
    weight = dequantize.operand(0).id
    return ScaleFact(weight, scale, _readers(dequantize), recorded) if scale else None


def _scale(op: Op, editor: Editor, is_weight: bool) -> Scale | None:
    array = editor.graph.weights.get(op.operand(1).parameter_name or "")
    if array is None or not array.size:
        return None
    return scale_of(op, "weight" if is_weight else "activation", array)


def _readers(op: Op) -> tuple[tuple[int, int], ...]:
    return tuple((use.op.id, use.operand) for use in op.output.uses)


def _notes(fact: ScaleFact) -> list[str]:
    if not fact.recorded:
        return [
            f"The scale was lost ({describe(fact.scale)}): Paddle records one only when a "
            "convolution or a matmul reads the weight, so its integers are now read raw."
        ]
    return [_INFERRED, _INTEGERS] if fact.scale.kind == "weight" else [_INFERRED]
