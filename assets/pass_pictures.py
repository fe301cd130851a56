"""Draws one typical step of every built-in pass into docs/pictures/, for docs/passes.md."""

from pathlib import Path

import explorer
from explorer.draw import step_svg
from explorer.ir import Builder, TensorType
from explorer.rewrite import Cursor

FOLDER = Path(__file__).parents[1] / "docs" / "pictures"


def legacy_product(kind, **attrs):
    """A legacy matmul, then a scale."""
    builder = Builder("legacy")
    x, weight = builder.input("x", (2, 2)), builder.weight("w", [[1.0, -2.0], [0.5, 3.0]])

    def add(name, slots, attrs):
        attrs = {**attrs, "input_slots": list(slots), "output_slots": ["Out"]}
        types = [TensorType("float32", (2, 2))]
        return builder.add(f"legacy.{name}", list(slots.values()), attrs, types).output

    product = add(kind, {"X": x, "Y": weight}, attrs)
    scaling = {"scale": 0.25, "bias": 0.0, "bias_after_scale": True}
    return builder.finish(add("scale", {"X": product}, scaling))


def with_repeat():
    builder = Builder()
    x = builder.input("x", (2, 3))
    return builder.finish(builder.op("multiply", builder.op("tanh", x), builder.op("tanh", x)))


def with_dead_end():
    builder = Builder()
    x = builder.op("relu", builder.input("x", (2, 3)))
    builder.op("tanh", x)
    return builder.finish(builder.op("sigmoid", x))


def typical_steps():
    """Gives a graph, the passes to run, a rule, and words from the sentence of the step to draw."""
    cnn, int8, attention = map(explorer.example, ("digits_cnn", "digits_int8", "attention"))
    matmul = legacy_product("matmul", transpose_X=False, transpose_Y=False, alpha=1.0)
    matmul_v2 = legacy_product("matmul_v2", trans_x=False, trans_y=False)
    yield int8, "quant", "delete_pair", ""
    yield int8, "quant", "delete_weight_dequantiser", ""
    yield int8, "trt_delete_weight_dequant_linear_op_pass", "fold_scale_into_weight", ""
    yield cnn, "clean", "drop_dropout", ""
    yield attention, "clean", "scale_the_weight", ""
    yield attention, "clean", "fold_transposes", ""
    for rule in ("place_on_onednn", "place_in_bf16", "quantize_operand", "declare_bf16"):
        yield cnn, None, rule, ""
    yield attention, None, "convert_concat", ""
    yield cnn, None, "cancel_pair", ""
    yield cnn, "conv2d_bn_fuse_pass", "fuse_conv_and_norm", ""
    yield attention, "clean,constant_folding_pass", "fold_constant", "linear_1.w_0"
    yield with_repeat(), "common_subexpression_elimination_pass", "reuse_earlier_twin", ""
    yield with_dead_end(), "dead_code_elimination_pass", "drop_unread_op", ""
    yield matmul, "matmul_scale_fuse_pass", "fold_into_alpha", ""
    yield matmul_v2, "matmul_v2_scale_fuse_pass", "fold_into_weight", ""
    yield matmul, "translate_to_pir", "translate_op", "scale"


def pictures():
    """SVG text by file name. Each has its own paper, so it reads the same on a dark page."""
    drawn = {}
    for graph, passes, rule, words in typical_steps():
        trace = explorer.trace(graph, passes)
        step = next(s for s in trace.steps if s.rewrite.rule.name == rule and words in s.summary)
        prefix = "legacy_" if graph.name == "legacy" else ""
        drawn[f"{prefix}{step.pass_name}.svg"] = step_svg(Cursor(step.history), step.index)
    return drawn


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name, svg in pictures().items():
        (FOLDER / name).write_text(svg + "\n", encoding="utf-8")
