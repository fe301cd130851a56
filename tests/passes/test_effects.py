"""What each rule does to the smallest graph that it matches."""

import numpy as np
import pytest

from explorer.ir import Scale
from explorer.passes import DEFAULT_PASSES
from explorer.rewrite.facts import Cause, Decision
from tests.passes.graphs import dq, expression, placed, q, traced
from tests.support.parity_cases import CASES, program, relu


def bf16_relu(net, x):
    return placed(relu(net, x))


def conv(net, x, **attrs):
    return placed(net.conv(x), force_fp32_output=False, **attrs)


def fused_conv(net, x):
    return placed(net.op("fused_conv2d", x, net.parameter(4, 4, 3, 3), None, None))


def split(net, x, through):
    parts = net.split(x, [1, 3], through)
    placed(parts[0].op.operand(0))
    return parts[0]


def both(net, x):
    return bf16_relu(net, q(net, x)), net.op("sin", x)


# rule: the graph, what its pass makes of it, and part of the step's sentence
EFFECTS = {
    "drop_unit_scale": (lambda n, x: n.scale(x, 1), "x", "multiplies by 1 and adds 0"),
    "join_scales": (lambda n, x: n.scale(n.scale(x, 2), 3), "scale(x)", "×2 then ×3 is ×6"),
    "drop_same_cast": (lambda n, x: n.cast(x, "float32"), "x", "float32 into float32"),
    "drop_single_concat": (lambda n, x: n.concat([x]), "x", "joins a single tensor"),
    "join_casts": (
        lambda n, x: n.cast(x, "float16", "float64"),
        "cast(x)",
        "float32 → float16 → float64 is float32 → float64",
    ),
    "drop_dropout": (lambda n, x: n.dropout(x), "x", "(rate 0.25) does nothing"),
    "dropout_to_scale": (lambda n, x: n.dropout(x, mode="downgrade_in_infer"), "scale(x)", "×0.75"),
    "scale_the_weight": (
        lambda n, x: n.scale(n.op("matmul", x, n.parameter(4, 4)), 0.5),
        "matmul(x, scale(w0))",
        "×0.5 after matmul #2 moves onto its weight, w0",
    ),
    "fold_transposes": (
        lambda n, x: n.transpose(x, [0, 2, 3, 1], [1, 0, 2, 3]),
        "transpose(x)",
        "is [2, 0, 3, 1]",
    ),
    "drop_identity_transpose": (lambda n, x: n.transpose(x, [0, 1, 2, 3]), "x", "moves no axis"),
    "delete_pair": (lambda n, x: n.fake_quantise(x, 2.5), "x", "scale 2.5 is recorded"),
    "delete_pair_with_state": (lambda n, x: n.fake_quantise(x, state=True), "x", "quantises x"),
    "delete_weight_dequantiser": (
        lambda n, x: n.op("matmul", x, n.quantised_weight(4, 4, axis=1)),
        "matmul(x, w0)",
        "recorded: 4 scales",
    ),
    "place_on_onednn": (relu, "relu(x)", "becomes onednn_op.relu"),
    "place_in_bf16": (lambda n, x: placed(relu(n, x), "float32"), "relu*(x)", "placed in bf16"),
    "revert_orphan": (
        lambda n, x: n.op("sin", placed(relu(n, n.op("cos", x)), "float32")),
        "sin(relu(cos(x)))",
        "an orphan between cos #1 and sin #3",
    ),
    "quantize_operand": (
        lambda n, x: placed(n.op("add", x, x)),
        "dq(add*(q(x), q(x)))",
        "converts its operand 0",
    ),
    "dequantize_result": (bf16_relu, "dq(relu*(q(x)))", "back to float32"),
    "dequantize_cast": (
        lambda n, x: placed(n.cast(x, "float32"), "float32"),
        "dq(cast(x))",
        "now casts to bfloat16",
    ),
    "declare_bf16": (bf16_relu, "relu*(x)", "declared bfloat16 in place of float32"),
    "convert_cast": (lambda n, x: placed(n.cast(x, "float32")), "dq(cast*(q(x)))", "to bfloat16"),
    "convert_concat": (
        lambda n, x: placed(n.concat([x, x])),
        "dq(concat*(combine(q(x), q(x))))",
        "each of 2 parts",
    ),
    "convert_sliced_split": (
        lambda n, x: split(n, x, "builtin.slice"),
        "dq(slice(split*(q(x))))",
        "split #3 gets a quantize",
    ),
    "convert_unpacked_split": (
        lambda n, x: split(n, x, "builtin.split"),
        "dq(split(split*(q(x))))",
        "split #3 gets a quantize",
    ),
    "cancel_pair": (lambda n, x: q(n, dq(n, bf16_relu(n, x))), "relu*(x)", "cancel out"),
    "cancel_for_several_users": (
        lambda n, x: both(n, dq(n, bf16_relu(n, x))),
        "relu*(relu*(x)); sin(dq(relu*(x)))",
        "1 of 2 users convert back; dequantize #2 stays",
    ),
    "quantize_into_conv": (lambda n, x: conv(n, q(n, x)), "fused_conv2d*(x, w0)", "absorbs"),
    "quantize_into_fused_conv": (
        lambda n, x: fused_conv(n, q(n, x)),
        "fused_conv2d*(x, w0)",
        "absorbs quantize #1",
    ),
    "force_float32_output": (lambda n, x: dq(n, conv(n, x)), "conv2d*(x, w0)", "give float32"),
    "conversions_into_cast": (
        lambda n, x: dq(n, placed(n.cast(q(n, x), "bfloat16"))),
        "cast*(x)",
        "absorbs quantize #1 and dequantize #3",
    ),
}
PASS_OF = {rule.name: pass_ for pass_ in DEFAULT_PASSES.values() for rule in pass_.rules}


@pytest.mark.parametrize("name", PASS_OF)
def test_each_rule_rewrites_and_says_how(name):
    body, expected, sentence = EFFECTS[name]
    history = traced(body, PASS_OF[name])
    step = next(step for step in history.rewrites if step.rule.name == name)
    assert expression(history.result) == expected
    assert sentence in step.summary


@pytest.mark.parametrize(
    ("first", "second", "bias"), [(True, True, 8), (False, True, 11), (False, False, 21)]
)
def test_joined_scales_respect_the_order_of_each_bias(first, second, bias):
    history = traced(lambda n, x: n.scale(n.scale(x, 2, 1, first), 3, 5, second), "clean")
    (scale,), (full,) = history.result.find("scale"), history.result.find("full")
    assert (full.attrs["value"], scale.attrs["bias"]) == (6, bias)
    assert scale.attrs["bias_after_scale"]


def test_a_rebuilt_op_keeps_its_id_and_a_new_one_its_layer():
    def body(net, x):
        first = net.transpose(net.op("relu", x, struct_name="/Act/"), [0, 2, 1, 3])
        return net.op("transpose", first, perm=[0, 1, 3, 2], struct_name="/Shuffle/")

    result = traced(body, None).result
    assert [(op.id, op.layer) for op in result.find("relu")] == [(1, "Act")]
    assert [op.layer for op in result.find("transpose")] == ["Shuffle"]


def test_the_second_scale_overwrites_the_first_on_their_user():
    history = traced(
        lambda n, x: n.op("add", n.fake_quantise(x, 2.0), n.fake_quantise(relu(n, x), 3.0)), "quant"
    )
    (add,) = history.result.find("add")
    assert (add.attrs["inputs_index"], add.attrs["inputs_scale"]) == ([1], [3.0])
    assert "for operand 0 (2) is lost" in history.rewrites[1].notes[0]
    assert [history.result.scales[v.id].values for v in add.inputs] == [(2.0,), (3.0,)]


@pytest.mark.parametrize(("user", "recorded"), [("matmul", True), ("add", False)])
def test_a_weight_scale_is_recorded_only_for_int8_users(user, recorded):
    def body(net, x):
        weight, scales = net.constant(np.ones((4, 2, 4), "float32")), net.constant([0.5, 0.25])
        return net.op(user, x, net.linear_quantiser("dequantize_linear", weight, scales, axis=-2))

    history = traced(body, "quant")
    scale = Scale("weight", (0.5, 0.25), 1, 8, 127)
    assert list(history.result.scales.values()) == [scale] * recorded
    assert [(f.scale, f.recorded) for f in history.rewrites[0].facts] == [(scale, recorded)]


def test_placement_records_each_decision():
    history = traced(CASES["between_untyped"], "onednn_placement,cpu_bfloat16_placement")
    decisions = [fact for step in history.rewrites for fact in step.facts]
    assert [decision.precision for decision in decisions] == ["bfloat16", "float32"] * 5
    reason = "it is an orphan between tanh #1 and sin #3"
    assert decisions[-1] == Decision(2, "float32", reason, Cause.ORPHAN)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("cast_from_int64", "dq(relu*(q(cast(cast*(x)))))"),
        ("square", "matmul*(relu*(q(x)), relu*(q(x)))"),
        ("between_untyped", "sin(relu(tanh(x)))"),
        ("mixed_users", "dq(sigmoid*(relu*(q(x)))); tanh(dq(relu*(q(x))))"),
        ("nhwc_conv", "dq(relu*(fused_conv2d*(x, w0)))"),
    ],
)
def test_reported_programs_after_the_bf16_passes(name, expected):
    assert expression(traced(CASES[name], "bf16").result) == expected


def test_a_loop_body_that_crashes_paddle_gets_all_its_conversions():
    (loop,) = traced(CASES["loop_body"], "bf16").result.find("while")
    kinds = [op.kind for op in loop.blocks[0]]
    assert kinds[:4] == ["quantize", "relu", "sigmoid", "dequantize"]


def test_paddle_turns_a_bias_into_one_and_the_step_says_so():
    history = traced(CASES["bias_before_scale"], "bf16")
    assert program(CASES["bias_before_scale"]).find("scale")[0].attrs["bias"] == 0.25
    assert history.result.find("scale")[0].attrs["bias"] == 1
    notes = [note for step in history.rewrites for note in step.notes]
    assert notes == ["Paddle copies bias through a bool, so 0.25 becomes 1."]
