"""The check can fail: every built-in rule is broken on purpose, and caught at its own step."""

from dataclasses import replace

import pytest

import explorer
from explorer.ir.types import with_dtype
from explorer.passes import PASSES, PIPELINES
from tests.support import general_cases, small
from tests.support.parity_cases import program
from tests.support.small import normal, scale


def chain(build, shape=(4, 4)):
    """A graph of `build` between two ops that no pass removes."""

    def graph():
        b, x = small.start(shape)
        return b.finish(b.op("sin", build(b, b.op("cos", x))))

    return graph


def matmul(b, x):
    return b.op("matmul", x, b.weight(f"w{len(b.graph)}", normal(4, 4)))


def two_in_bf16(b, x):
    return b.op("relu", b.op("sigmoid", x))


def fan_out(b, x):
    shared = b.op("sigmoid", b.op("relu", x))
    return b.op("add", b.op("relu", shared), b.op("sigmoid", shared))


def unpacked(b, x):
    parts = b.add("builtin.split", [small.split_in_two(b, b.op("relu", x))]).outputs
    return b.op("add", *parts)


def sliced(b, x):
    both = small.split_in_two(b, b.op("relu", x))
    picks = [b.add("builtin.slice", [both], {"index": i}, [both.type.items[i]]) for i in (0, 1)]
    return b.op("add", *(pick.output for pick in picks))


def fused_conv(b, x):
    filter_ = b.weight("filter", normal(2, 2, 3, 3))
    attrs = {**small.conv(b, x, "unused").op.attrs, "mkldnn_data_type": "float32"}
    attrs |= {"force_fp32_output": False, "fuse_residual_connection": False}
    return b.op("relu", b.op("onednn_op.fused_conv2d", x, filter_, None, None, **attrs))


def rounded_cast(b, x):
    return b.op("cast", b.op("relu", x), dtype="float32")


def two_casts(b, x):
    return b.op("cast", b.op("cast", x, dtype="float32"), dtype="float32")


def added(match, kind):
    ids = match.edit.effect().added
    return [match.graph.ops_by_id[id_] for id_, state in ids.items() if state.kind == kind]


def off_by_one_percent(match, result):
    return match.build("scale", result, match.build("full", value=1.01))


def factor_off_by_one_percent(match, result):
    (full,) = added(match, "full")
    match.set_attrs(full, value=full.attrs["value"] * 1.01)
    return result


def drop_bias(match, result):
    match.set_attrs(result.op, bias=0.0)
    return result


def swap_permutation(match, result):
    match.set_attrs(result.op, perm=result.op.attrs["perm"][::-1])
    return result


def cast_to_integers(match, result):
    match.set_attrs(result.op, dtype="int32")
    return result


def spoil_recorded_scale(match, result):
    recorded = match.graph.scales[result.id]
    match.set_scale(result, replace(recorded, values=tuple(v * 1.01 for v in recorded.values)))
    return result


def with_attrs(**attrs):
    return lambda match, result: match.set_attrs(match.root, **attrs)


def spoil_convolution(match, result):
    match.set_attrs(match.matched[-1], fuse_activation="relu")


def without(kind):
    def spoil(match, result):
        for op in added(match, kind):
            match.replace(op.output, op.operand(0))
            match.erase(op)
        # Something must change, or there would be no step to blame.
        match.set_attrs(match.root, struct_name="spoilt")

    return spoil


def scale_the_quantize(match, result):
    match.set_attrs(added(match, "quantize")[0], scale=1.01)


def skip_the_producer(match, result):
    """Wire the users to the operand of the op that they should read."""
    reader = match.graph.ops_by_id[next(iter(match.edit.effect().redirected))]
    match.replace(reader.operand(0), reader.operand(0).op.operand(0))


def declare_float16(match, result):
    match.set_types(match.root, [with_dtype(match.root.output.type, "float16")])


def keep_bf16_output(match, result):
    op = match.matched[-1]
    match.set_attrs(op, force_fp32_output=False)


def transposes(*perms):
    def build(b, x):
        for perm in perms:
            x = b.op("transpose", x, perm=perm)
        return x

    return chain(build, (3, 3, 3))


def general(name):
    return lambda: program(general_cases.CASES[name])


def forget_the_mean(match, result):
    (shift,) = added(match, "subtract")
    match.replace(shift.output, shift.operand(0))


def spoil_the_new_weight(match, result):
    for name, (_, array) in match.edit.weights.items():
        match.set_weight(name, array * 1.01)


def take_the_twins_operand(match, result):
    twin = match.matched[-1]
    if twin.inputs:
        match.replace(twin.output, twin.operand(0))


def drop_the_writers_too(match, result):
    for op in match.graph.find("relu_"):
        match.erase(op)


IMAGE = (2, 2, 5, 5)
CASES = [
    ("drop_unit_scale", chain(lambda b, x: scale(b, x, 1)), off_by_one_percent),
    ("join_scales", chain(lambda b, x: scale(b, scale(b, x, 2, 0.1), 3)), drop_bias),
    ("join_scales", chain(lambda b, x: scale(b, scale(b, x, 2), 3)), factor_off_by_one_percent),
    ("drop_same_cast", chain(lambda b, x: b.op("cast", x, dtype="float32")), off_by_one_percent),
    ("drop_single_concat", chain(lambda b, x: small.concat(b, [x])), off_by_one_percent),
    (
        "join_casts",
        chain(lambda b, x: b.op("cast", b.op("cast", x, dtype="float16"), dtype="float64")),
        cast_to_integers,
    ),
    (
        "drop_dropout",
        chain(lambda b, x: small.dropout(b, x, "upscale_in_train")),
        off_by_one_percent,
    ),
    (
        "dropout_to_scale",
        chain(lambda b, x: small.dropout(b, x, "downgrade_in_infer")),
        factor_off_by_one_percent,
    ),
    ("scale_the_weight", chain(lambda b, x: scale(b, matmul(b, x), 2)), factor_off_by_one_percent),
    ("fold_transposes", transposes([1, 0, 2], [0, 2, 1]), swap_permutation),
    ("drop_identity_transpose", transposes([0, 1, 2]), off_by_one_percent),
    ("delete_pair", chain(lambda b, x: small.fake_quantised(b, x, 1)), off_by_one_percent),
    (
        "delete_pair_with_state",
        chain(lambda b, x: small.fake_quantised(b, x, 1, states=True)),
        off_by_one_percent,
    ),
    (
        "delete_weight_dequantiser",
        chain(lambda b, x: b.op("matmul", x, small.int8_weight(b))),
        spoil_recorded_scale,
    ),
    ("place_on_onednn", chain(matmul), with_attrs(transpose_y=True)),
    ("place_in_bf16", chain(matmul), with_attrs(transpose_y=True)),
    ("revert_orphan", chain(matmul), with_attrs(transpose_x=True)),
    ("quantize_operand", chain(two_in_bf16), scale_the_quantize),
    ("dequantize_result", chain(two_in_bf16), without("dequantize")),
    ("declare_bf16", chain(two_in_bf16), declare_float16),
    ("dequantize_cast", chain(rounded_cast), without("dequantize")),
    ("convert_cast", chain(two_casts), without("dequantize")),
    (
        "convert_concat",
        chain(lambda b, x: b.op("relu", small.concat(b, [x, x]))),
        without("quantize"),
    ),
    ("convert_sliced_split", chain(sliced), without("dequantize")),
    ("convert_unpacked_split", chain(unpacked), without("dequantize")),
    ("cancel_pair", chain(two_in_bf16), skip_the_producer),
    ("cancel_for_several_users", chain(fan_out), skip_the_producer),
    (
        "quantize_into_conv",
        chain(lambda b, x: b.op("sigmoid", small.conv(b, x)), IMAGE),
        spoil_convolution,
    ),
    ("quantize_into_fused_conv", chain(fused_conv, IMAGE), spoil_convolution),
    ("force_float32_output", chain(lambda b, x: matmul(b, b.op("relu", x))), keep_bf16_output),
    ("conversions_into_cast", chain(rounded_cast), with_attrs(dtype="int32")),
    ("batch_norm_in_place", general("lone_norm"), with_attrs(epsilon=0.1)),
    ("fuse_conv_and_norm", general("conv_norm"), forget_the_mean),
    ("fuse_conv_and_norm", general("half_norm"), forget_the_mean),
    ("fold_constant", general("constant_chain"), spoil_the_new_weight),
    ("reuse_earlier_twin", general("twins"), take_the_twins_operand),
    (
        "drop_unread_op",
        lambda: program(general_cases.unread(lambda n, x: n.op("tanh", n.op("relu_", x)))),
        drop_the_writers_too,
    ),
]
CORE = [pass_ for name in ("quant", "clean", "bf16") for pass_ in PIPELINES[name]]
CORE += [PASSES[name] for name in (*general_cases.GENERAL, general_cases.FOLD)]
OWNERS = {rule.name: pass_ for pass_ in CORE for rule in pass_.rules}


def pipeline_for(name):
    if name == "convert_cast":
        # In the whole pipeline, cpu_bfloat16_pass gets to every cast first.
        return [*PIPELINES["bf16"][:2], OWNERS[name]]
    return PIPELINES["bf16"] if OWNERS[name] in PIPELINES["bf16"] else [OWNERS[name]]


def sabotaged(passes, name, spoil):
    def broken(rule):
        def function(op, match):
            return spoil(match, rule.function(op, match))

        # As a built-in rule, it meets the check and not the guard around a user's rules.
        function.__name__, function.__module__ = name, rule.function.__module__
        return replace(rule, function=function)

    return [
        replace(pass_, rules=[broken(rule) if rule.name == name else rule for rule in pass_.rules])
        for pass_ in passes
    ]


def test_every_rule_is_sabotaged():
    assert {name for name, _, _ in CASES} == {rule.name for pass_ in CORE for rule in pass_.rules}


@pytest.mark.parametrize(("name", "graph", "spoil"), CASES, ids=[case[0] for case in CASES])
def test_the_sound_rule_passes_and_the_broken_one_is_caught(name, graph, spoil):
    sound = explorer.trace(graph(), pipeline_for(name))
    assert name in [step.rewrite.rule.name for step in sound.steps]
    assert set(small.verdicts(sound)) <= {"exact", "close", "lossy"}

    broken = explorer.trace(graph(), sabotaged(pipeline_for(name), name, spoil))
    wrong = broken.first_wrong()
    assert wrong is not None
    assert wrong.rewrite.failure is None
    if wrong.verdict.reason.startswith("Once the bf16 passes are done"):
        # A later step may have been the last to touch the edge.
        assert wrong.index >= next(s.index for s in broken.steps if s.rewrite.rule.name == name)
    else:
        assert wrong.rewrite.rule.name == name


@pytest.mark.parametrize("kind", ["quantize", "dequantize"])
def test_a_missing_conversion_is_named(kind):
    name = {"quantize": "quantize_operand", "dequantize": "dequantize_result"}[kind]
    passes = sabotaged(PIPELINES["bf16"], name, lambda match, result: match.refuse("forgotten"))
    trace = explorer.trace(chain(two_in_bf16)(), passes)
    reasons = [step.verdict.reason for step in trace.steps if step.verdict == "wrong"]
    assert any(f"a {kind} is missing" in reason for reason in reasons)


def test_types_may_be_stale_until_the_bf16_passes_are_done():
    trace = explorer.trace(chain(two_in_bf16)(), PIPELINES["bf16"][:3])
    assert set(small.verdicts(trace)) == {"exact", "lossy"}
