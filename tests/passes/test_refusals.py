"""Every refusal of every built-in rule, with its reason."""

import ast
import traceback
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import explorer.passes
from explorer.ir import TensorType
from explorer.ir.op import frozen
from explorer.passes import (
    DEFAULT_PASSES,
    OTHER_PASSES,
    inplace,
    lowering,
    replace_fetch_with_shadow_output,
    translate_to_pir,
)
from explorer.passes import add_shadow_output_after_dead_parameter as dead_parameter
from explorer.rewrite import Match
from explorer.rewrite.match import Refused
from tests.passes.graphs import dq, placed, q
from tests.support import general_cases as general
from tests.support.parity_cases import program, relu

RULES = {
    rule.name: rule for pass_ in (*DEFAULT_PASSES.values(), *OTHER_PASSES) for rule in pass_.rules
}
RULES[lowering.fall_back_to_plain_kernel.name] = lowering.fall_back_to_plain_kernel
for module in (translate_to_pir, dead_parameter, inplace, replace_fetch_with_shadow_output):
    RULES |= {rule.name: rule for rule in module.PASS.rules}
FOLDER = Path(explorer.passes.__file__).parent


def f32(value, **attrs):
    return placed(value, "float32", **attrs)


def pinned(net, value):
    value.op.attrs = frozen({**value.op.attrs, "struct_name": "pinned"})
    return value


def product(net, x):
    return net.op("matmul", x, net.parameter(4, 4))


def also_read(net, x):
    net.op("sin", x)
    return x


def split(net, x):
    part, _ = net.split(x, [1, 3])
    placed(part.op.operand(0))
    return part


def unloaded(net):
    scale = net.weight("lost", [1.0])
    del net.graph.weights[scale.parameter_name]
    return scale


def weight_dequantiser(net, x):
    return net.linear_quantiser("dequantize_linear", x, net.constant([1.0]))


def per_channel_with_one_scale(net, x):
    weight = weight_dequantiser(net, net.parameter(4, 4))
    weight.op.attrs = {**weight.op.attrs, "quant_axis": 1}
    return net.op("matmul", x, weight)


def loop_add(net, x):
    return net.loop(x, lambda v: placed(net.op("add", q(net, net.op("sin", v)), v)))


def conv(net, x, **attrs):
    return placed(net.conv(x), force_fp32_output=False, **attrs)


def twins(net, x, reader):
    """The root is the second of two `tanh`. `reader` gets the first."""
    reader(net.op("tanh", x))
    return net.op("tanh", x)


def looping(net, x):
    return net.loop(x, lambda v: v)


def starts_a_loop(net, x):
    looping(net, weight := net.op("tanh", net.parameter(4)))
    return Root(weight)


def fills(net, x):
    net.typed("full_with_tensor", [value := net.full(2), net.ints(4)], x.type, dtype="float32")
    return Root(value)


def expanded(net, x):
    huge = TensorType("float32", (-1, 5000))
    return net.typed("expand", [net.parameter(1), net.ints(5000, 5000)], huge)


def with_stored_operands(net, value):
    """Makes the last operand of the op behind `value` a weight."""
    *others, last = value.op.inputs
    value.op.set_inputs([*others, net.constant(np.array(last.op.attrs["value"]))])
    return Root(value)


class Root(list):
    """An output whose op is the one to try, wherever it stands."""

    def __init__(self, value):
        super().__init__([value])
        value.op.attrs = {**value.op.attrs, "struct_name": "root"}


def unfetched(build):
    def body(net, x):
        Root(build(net, x))
        return x

    return body


def unread_weight(net, x):
    Root(net.parameter(4))
    return x


def read_fetch(net, x):
    return Root(net.add("fetch", [relu(net, x)], {"name": "early", "col": 0}, [x.type]).output)


def root_in_loop(net, x, body):
    return net.loop(x, lambda v: Root(body(v))[0])


def kept(value):
    value.op.attrs = {**value.op.attrs, "persistable": [True]}
    return value


# Each rule is tried at the last op that it applies to, or at a `Root`.
REFUSALS = {
    "keep_unread_weight": {
        "the weight is read": product,
        "it is inside a loop or a branch": lambda n, x: n.loop(x, lambda v: unread_weight(n, v)),
    },
    "fall_back_to_plain_kernel": {
        "there is no quantize kernel for bfloat16": lambda n, x: q(n, n.cast(x, "bfloat16")),
        "there is no fused_softplus kernel for float64": lambda n, x: n.op(
            "onednn_op.fused_softplus", n.cast(x, "float64")
        ),
    },
    "name_the_output": {
        "another op reads its result": read_fetch,
    },
    "overwrite_operand": {
        "an operand that it would overwrite is absent": lambda n, x: weight_dequantiser(
            n, n.op("sin", x)
        ),
        "x is an input of the model": relu,
        "w0 is a weight": lambda n, x: relu(n, n.parameter(4)),
        "%1 is an output of the model": lambda n, x: [y := n.op("sin", x), relu(n, y)],
        "%7 is a variable of the loop": lambda n, x: root_in_loop(n, x, lambda v: relu(n, v)),
        "%1 comes from outside this loop or branch": lambda n, x: root_in_loop(
            n, x, partial(lambda y, v: relu(n, y), n.op("sin", x))
        ),
        "while #5 may hand on a weight": lambda n, x: relu(n, looping(n, n.parameter(4))),
        "its result is kept from run to run": lambda n, x: kept(relu(n, n.op("sin", x))),
        "it turns float32 into int64": lambda n, x: n.cast(n.op("sin", x), "int64"),
        "the sizes [2, -1] are known only at run time": lambda n, x: relu(
            n, n.op("sin", n.input("y", (2, -1)))
        ),
        "it turns [4] into [2, 4, 4, 4]": lambda n, x: n.op("add", n.op("sin", n.parameter(4)), x),
        "%1 is also read by cos #3": lambda n, x: [
            *Root(relu(n, y := n.op("sin", x))),
            n.op("cos", y),
        ],
    },
    "drop_unit_scale": {
        "it multiplies by 2.5, not by 1": lambda n, x: n.scale(x, 2.5),
        "it adds 0.5, not 0": lambda n, x: n.scale(x, 1, 0.5),
        "its operand 1 comes from parameter #1, not from a full": lambda n, x: n.scale(
            x, n.parameter(1)
        ),
        "the result of full #1 is also read by sin #2": lambda n, x: n.scale(
            x, also_read(n, n.full(1))
        ),
    },
    "join_scales": {
        "its operand comes from data #0, not from a scale": lambda n, x: n.scale(x, 2),
        "the result of scale #2 is also read by sin #3": lambda n, x: n.scale(
            also_read(n, n.scale(x, 2)), 3
        ),
    },
    "drop_same_cast": {"it turns float32 into int8": lambda n, x: n.cast(x, "int8")},
    "drop_single_concat": {
        "it joins 2 tensors, not one": lambda n, x: n.concat([x, x]),
        "its operand comes from data #0, not from a combine": lambda n, x: n.op("concat", x),
    },
    "join_casts": {
        "its operand comes from data #0, not from a cast": lambda n, x: n.cast(x, "int8"),
        "the cast to int32 may lose values": lambda n, x: n.cast(x, "int32", "float32"),
    },
    "drop_dropout": {
        "its mode, downgrade_in_infer, scales at inference": lambda n, x: n.dropout(
            x, mode="downgrade_in_infer"
        ),
        "it is in training mode": lambda n, x: n.dropout(x, is_test=False),
        "it has a seed tensor": lambda n, x: n.dropout(x, seed=n.full(1, "int32")),
        "its rate is not an operand": lambda n, x: n.op("dropout", x, None, p=0.5),
        "its operand 2 comes from parameter #1, not from a full": lambda n, x: n.dropout(
            x, n.parameter(1)
        ),
    },
    "dropout_to_scale": {
        "its mode, upscale_in_train, does not scale at inference": lambda n, x: n.dropout(x),
    },
    "scale_the_weight": {
        "its operand comes from data #0, not from a matmul": lambda n, x: n.scale(x, 2),
        "the second operand of matmul #1 is not a weight": lambda n, x: n.scale(
            n.op("matmul", x, x), 2
        ),
        "it also adds 0.5, which cannot move onto a weight": lambda n, x: n.scale(
            product(n, x), 2, 0.5
        ),
    },
    "fold_transposes": {
        "its operand comes from data #0, not from a transpose": lambda n, x: n.transpose(
            x, [0, 1, 3, 2]
        ),
    },
    "drop_identity_transpose": {
        "its permutation, [0, 1, 3, 2], is not the identity": lambda n, x: n.transpose(
            x, [0, 1, 3, 2]
        ),
    },
    "delete_pair_with_state": {
        "its operand comes from data #0, not from a quantize_linear": weight_dequantiser,
        "the pair has no accumulator and state operands": lambda n, x: n.fake_quantise(x),
    },
    "delete_pair": {
        "its operand comes from data #0, not from a quantize_linear": weight_dequantiser,
        "the pair has accumulator and state operands": lambda n, x: n.fake_quantise(x, state=True),
        "the scale of quantize_linear #2 is not a parameter": lambda n, x: n.fake_quantise(x, x),
        "the scale of quantize_linear #3 is float64, not float16 or float32": (
            lambda n, x: n.fake_quantise(x, n.constant(np.ones(1)))
        ),
        "the pass throws, since the scale of quantize_linear #3 is computed, and not stored": (
            lambda n, x: n.fake_quantise(x, n.full(4.0))
        ),
        "the scale of quantize_linear #3 is empty": lambda n, x: n.fake_quantise(x, n.parameter(0)),
        "the weight lost was not loaded": lambda n, x: n.fake_quantise(x, unloaded(n)),
    },
    "delete_weight_dequantiser": {
        "x is not a weight": weight_dequantiser,
        "it has accumulator and state operands": lambda n, x: n.quantised_weight(4, state=True),
    },
    "fold_scale_into_weight": {
        "x is not a parameter": weight_dequantiser,
        "sin #5 is not a convolution or a matmul": lambda n, x: n.op(
            "sin", weight_dequantiser(n, n.parameter(4, 4))
        ),
        "it has 4 channels, but scales for 1": per_channel_with_one_scale,
    },
    "translate_op": {
        "the translation table has no entry for mystery": lambda n, x: n.op(
            "legacy.mystery", x, input_slots=["X"], output_slots=["Out"]
        ),
    },
    "place_on_onednn": {
        "oneDNN has no kernel for sin": lambda n, x: n.op("sin", x),
        "oneDNN's cast takes no int64": lambda n, x: n.cast(x, "int64", "float32"),
    },
    "place_in_bf16": {
        "tanh is not on Paddle's bf16 list": lambda n, x: f32(n.op("tanh", x)),
        "it is pinned to float32 by the user": lambda n, x: pinned(n, f32(relu(n, x))),
        "it is already int8": lambda n, x: placed(relu(n, x), "int8"),
        "it is marked for int8": lambda n, x: f32(n.pool(x), use_quantizer=True),
        "Paddle skips a scale that adds its bias last": lambda n, x: f32(n.scale(x, 2)),
        "operand 1 is int64, not float32": lambda n, x: f32(n.op("add", x, n.cast(x, "int64"))),
        "operand 1 is known only at run time": lambda n, x: f32(
            n.reshape(x, [128], n.input("shape", [1], "int64"))
        ),
        "Paddle takes the constant -1 in operand 2 for an unknown size": lambda n, x: f32(
            n.slice(x, 1, 0, 3, bounds=(n.ints(0), n.ints(-1)))
        ),
    },
    "revert_orphan": {
        "relu #1 is not placed in bf16": lambda n, x: f32(relu(n, x)),
        "no op before it runs in float32": lambda n, x: placed(relu(n, x)),
        "no op after it runs in float32": lambda n, x: placed(relu(n, n.op("sin", x))),
    },
    "quantize_operand": {
        "relu #1 is not placed in bf16": lambda n, x: f32(relu(n, x)),
        "its operands are converted already": lambda n, x: placed(relu(n, q(n, x))),
        "Paddle converts no operand that is a loop variable": loop_add,
    },
    "dequantize_result": {
        "its result is converted already": lambda n, x: dq(n, placed(relu(n, x))),
    },
    "dequantize_cast": {"it casts to int8": lambda n, x: placed(n.cast(x, "int8"))},
    "declare_bf16": {"its types say bf16 already": q},
    "convert_cast": {
        "its operand is converted already": lambda n, x: placed(n.cast(q(n, x), "float32")),
        "it casts to int8": lambda n, x: placed(n.cast(x, "int8")),
    },
    "convert_concat": {
        "its operand comes from data #0, not from a combine": lambda n, x: placed(
            n.op("concat", x)
        ),
        "its operands are converted already": lambda n, x: placed(n.concat([x, q(n, x)])),
    },
    "convert_sliced_split": {"its parts are not all taken by builtin.slice": split},
    "convert_unpacked_split": {"its operand is converted already": lambda n, x: split(n, q(n, x))},
    "cancel_pair": {
        "its result goes to fetch #2, not to a quantize": dq,
        "its result has 2 uses, not one": lambda n, x: also_read(n, dq(n, x)),
        "quantize #2 scales or shifts": lambda n, x: q(n, dq(n, x), 2.0),
    },
    "cancel_for_several_users": {
        "its result does not have several uses": dq,
        "none of its 2 users is a quantize": lambda n, x: also_read(n, dq(n, x)),
    },
    "quantize_into_conv": {
        "it follows a dequantize": lambda n, x: conv(n, q(n, dq(n, x))),
        "its result goes to fetch #2, not to a conv2d": q,
        "it is not the input of conv2d #2": lambda n, x: placed(n.conv(x, q(n, x))),
    },
    "quantize_into_fused_conv": {"its result goes to fetch #2, not to a fused_conv2d": q},
    "force_float32_output": {
        "relu #1 cannot be told to give float32": lambda n, x: dq(n, placed(relu(n, x))),
        "the result of conv2d #2 is also read by sin #3": lambda n, x: dq(
            n, also_read(n, conv(n, x))
        ),
        "conv2d #2 adds a residual": lambda n, x: dq(n, conv(n, x, fuse_residual_connection=True)),
    },
    "conversions_into_cast": {
        "it has no conversion of its own beside it": lambda n, x: placed(n.cast(x, "int8")),
    },
    "batch_norm_in_place": {},
    "fuse_conv_and_norm": {
        "its operand comes from depthwise_conv2d #2, not from a conv2d": general.CASES[
            "depthwise_norm"
        ],
        "the result of conv2d #2 is also read by sin #3": lambda n, x: (
            general.norm(n, also_read(n, n.conv(x))).output
        ),
        "its statistics are read too": general.CASES["read_statistic"],
        "it multiplies 4 filters by 6 factors, as the layouts differ": lambda n, x: (
            general.norm(n, n.conv(n.input("wide", (1, 4, 4, 6))), layout="NHWC").output
        ),
        "its epsilon, 0.01, is outside 0 to 0.001": general.CASES["large_epsilon"],
    },
    "fold_constant": {
        "it is an input or a stored value already": lambda n, x: n.parameter(4),
        "it has a side effect": lambda n, x: n.dropout(n.parameter(4)),
        "it reads data #0, which is not a weight": relu,
        "the result of combine #4 is also read by concat #5": lambda n, x: Root(
            general.shared_list(n, x).op.operand(1)
        ),
        "its result is not a single tensor": lambda n, x: n.op("builtin.combine", n.parameter(4)),
        "its result starts while #6": starts_a_loop,
        "full_with_tensor #3 runs faster on a full than on a weight": fills,
        "it holds blocks, which are folded op by op": lambda n, x: (
            n.add("if", [n.constant([True])], {}, [x.type], [[], []]).output
        ),
        "the weight lost was not loaded": lambda n, x: relu(n, unloaded(n)),
        "it cannot be computed: there is no kernel for pd_op.mystery": lambda n, x: n.typed(
            "mystery", [n.parameter(4)], x.type
        ),
        "its result has 10,000,000,000 elements, over the limit of 16,777,216": lambda n, x: n.full(
            1, shape=(10**5, 10**5)
        ),
        "its result has 25,000,000 elements, over the limit of 16,777,216": lambda n, x: (
            with_stored_operands(n, expanded(n, x))
        ),
    },
    "reuse_earlier_twin": {
        "no earlier op computes the same": relu,
        "it repeats tanh #1, but the result of tanh #1 is overwritten by relu_ #2": lambda n, x: (
            twins(n, x, lambda v: n.op("relu_", v))
        ),
        "it repeats tanh #1, but the result of tanh #1 is handed to while #5": lambda n, x: twins(
            n, x, lambda v: looping(n, v)
        ),
        "it repeats tanh #3, but dropout #2 has a side effect": lambda n, x: twins(
            n, n.dropout(x), id
        ),
        "it repeats tanh #2, but relu_ #1 works in place": lambda n, x: twins(
            n, n.op("relu_", x), id
        ),
        "it repeats tanh #2, but mystery #1 has a result that is not a tensor": lambda n, x: twins(
            n, n.add("mystery", [x], {}, [x.type, None]).output, id
        ),
    },
    "drop_unread_op": {
        "its result is read by fetch #2": relu,
        "it is an input of the model": unfetched(lambda n, x: n.input("y", (2,))),
        "it has a side effect": unfetched(lambda n, x: n.dropout(x)),
        "it works in place, so its operand may be read later": unfetched(
            lambda n, x: n.op("relu_", x)
        ),
        "it is a loop, and loops are always kept": unfetched(looping),
        "it is a custom op, of unknown effect": unfetched(
            lambda n, x: n.typed("custom_op.log", [x], x.type)
        ),
    },
}
ROWS = [(name, reason) for name, cases in REFUSALS.items() for reason in cases]


def refusal(name, reason):
    rule, graph = RULES[name], program(REFUSALS[name][reason])
    ops = [op for op in graph if rule.applies_to(op.name)]
    *_, root = [op for op in ops if op.kind != "fetch"] or ops
    root = next((op for op in graph if op.layer == "root"), root)
    before = str(graph)
    with pytest.raises(Refused) as caught:
        rule.function(root, Match(graph, root, [op.label for op in graph if op.layer == "pinned"]))
    assert str(graph) == before
    return caught.value


@pytest.mark.parametrize(("name", "reason"), ROWS)
def test_reason(name, reason):
    assert refusal(name, reason).reason == reason


def test_no_refusal_is_left_out():
    refusing = {
        f"match.{name}" for name in ("require", "refuse", "producer", "only_user", "weight")
    }
    written = {
        (path.name, node.lineno)
        for path in FOLDER.glob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Call) and ast.unparse(node.func) in refusing
    }
    frames = (f for row in ROWS for f in traceback.extract_tb(refusal(*row).__traceback__))
    assert written
    assert written - {(Path(frame.filename).name, frame.lineno) for frame in frames} == set()
    assert set(REFUSALS) == set(RULES)
