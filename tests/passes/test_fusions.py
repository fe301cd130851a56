"""The built-in targets: what fuses, why the rest does not, and where Paddle goes wrong."""

import pytest

import explorer
from explorer import ExplorerError
from explorer.passes.targets import PASS_LISTS
from tests.support.conv_cases import CASES, act
from tests.support.layout_programs import layout_program
from tests.support.parity_cases import program


def traced(case, target="onednn", **options):
    return explorer.trace(program(CASES.get(case, case)), target=target, **options)


def work(trace):
    left_out = ("shadow_output", "onednn_to_paddle_layout")
    return [op.kind for op in trace.result if op.inputs and op.kind not in left_out]


def test_a_convolution_takes_in_its_batch_norm_and_its_relu():
    trace = traced("conv/norm")
    assert (work(trace), trace.outcome) == (["fused_conv2d"], "pass")
    assert trace.result.find("fused_conv2d")[0].attrs["fuse_activation"] == "relu"
    assert not trace.missed_fusions
    assert "These passes made 2 fusions and missed none." in str(trace.missed_fusions)
    assert "built-in copies of Paddle 3.3.1's" in trace.notes[0]


def test_the_cpu_target_fuses_nothing():
    assert work(traced("conv/norm", "cpu")) == ["conv2d", "batch_norm_", "relu_"]


def test_the_cpu_target_runs_a_small_max_pool_in_nhwc_with_the_ops_that_can_follow():
    net = explorer.Builder()
    x = net.op("pool2d", net.input("x", [1, 4, 8, 8]), [3, 3], pooling_type="max", strides=[2, 2])
    trace = explorer.trace(net.finish(net.op("tanh", net.op("swish", x))), target="cpu")
    assert work(trace) == ["transpose", "pool2d", "swish", "transpose", "tanh_"]
    assert trace.outcome == "pass"


def test_a_pool_of_two_by_two_keeps_its_layout():
    net = explorer.Builder()
    x = net.op("pool2d", net.input("x", [1, 4, 8, 8]), [2, 2], pooling_type="max")
    assert work(explorer.trace(net.finish(x), target="cpu")) == ["pool2d"]


def test_paddle_cannot_move_a_concat_along_the_height():
    net = explorer.Builder()
    x = net.op("pool2d", net.input("x", [1, 4, 8, 6]), [3, 3], pooling_type="max", strides=[2, 2])
    trace = explorer.trace(net.finish(net.op("concat", [x, x], axis=2)), target="cpu")
    assert [finding.kind for finding in trace.findings] == ["crash"]


@pytest.mark.parametrize("seed", range(4))
def test_moving_to_nhwc_changes_no_value(seed):
    trace = explorer.trace(layout_program(seed), "transfer_layout_pass")
    assert trace.steps
    assert {str(step.verdict) for step in trace.steps} <= {"exact", "close"}


@pytest.mark.parametrize(("size", "verdict"), [(3, "exact"), (5, "wrong")])
def test_a_pool_in_nhwc_is_moved_again_only_if_paddle_thinks_it_slow_there(size, verdict):
    b = explorer.Builder()
    x = b.input("x", [2, 8, 8, 8])
    for side, layout in ((size, "NHWC"), (3, "NCHW")):
        window = {"paddings": [side // 2] * 2, "strides": [1, 1], "data_format": layout}
        x = b.op("pool2d", x, [side, side], pooling_type="max", **window)
    (step,) = explorer.trace(b.finish(x), "transfer_layout_pass").steps
    assert step.verdict == verdict


def test_pools_that_are_stacked_are_moved_rightly_where_paddle_throws():
    b = explorer.Builder()
    pools = [b.op("pool2d", b.input(x, [2, 4, 8, 8]), [3, 3], pooling_type="max") for x in "ab"]
    trace = explorer.trace(b.finish(b.op("stack", pools)), target="cpu")
    assert (trace.first_wrong(), [each.kind for each in trace.findings]) == (None, ["crash"])


def test_a_faulty_kernel_is_foreseen_though_it_is_folded_away():
    b = explorer.Builder()
    weight = b.weight("w", [[[[float(i * j % 5) for i in range(7)] for j in range(6)]]])
    pooled = b.op("pool2d", weight, [2, 2], adaptive=True, pooling_type="max")
    trace = explorer.trace(b.finish(b.op("add", b.input("x", [1, 1, 2, 2]), pooled)), target="cpu")
    assert not trace.result.find("pool2d")
    assert [each.kind for each in trace.findings] == ["kernel"]


def test_a_negative_axis_is_still_a_fault_once_its_transpose_is_fused():
    b = explorer.Builder()
    heads = b.op("transpose", b.op("reshape", b.input("x", [9, 3]), [3, 3, 3]), perm=[0, -1, 1])
    trace = explorer.trace(b.finish(b.op("matmul", heads, b.input("y", [3, 3]))), target="onednn")
    assert not trace.result.find("transpose")
    assert "negative axis" in trace.findings[0].summary


@pytest.mark.parametrize(("shape", "outcome"), [([2, 5, 6, 4], "pass"), ([4], "warn")])
def test_onednn_reorders_only_a_whole_image_beside_one_in_nhwc(shape, outcome):
    b = explorer.Builder()
    images, filters = b.input("x", [2, 7, 8, 3]), b.input("w", [4, 3, 3, 3])
    conv = b.op("conv2d", images, filters, data_format="NHWC")
    graph = b.finish(b.op("multiply", conv, b.input("y", shape)))
    assert explorer.trace(graph, target="onednn").outcome == outcome


def test_bf16_runs_every_pass_of_its_list_in_order():
    names = [run.name for run in traced("conv/norm", "bf16").history.runs]
    assert [name for name in names if name != "lowering to kernels"] == [*PASS_LISTS["bf16"]]


@pytest.mark.parametrize(
    ("case", "fusion", "reason"),
    [
        ("conv/shared", "conv2d + relu", "the result of conv2d #2 is also read by sin #3"),
        ("doubled_conv", "conv2d + add", "the result of conv2d #2 is read more than once"),
        ("conv/silu", "conv2d + silu", "swish is the same function, and does fuse"),
        ("conv/large_epsilon", "conv2d + batch_norm_", "0.01, is outside 0 to 0.001"),
        ("run_time_bias", "conv2d + add", "the bias is not a parameter"),
        ("bias_first", "conv2d + add", "write the sum as conv2d + bias"),
        ("deconv_relu", "conv2d_transpose + relu", "takes no activation"),
        ("concat_of_seven", "relu", "joins 7 convolutions, and the limit is 6"),
    ],
)
def test_a_missed_fusion_says_what_to_change(case, fusion, reason):
    row = traced(case).missed_fusions[0]
    assert fusion in row.fusion
    assert reason in row.reason
    assert row.share == 1


def test_missed_fusions_are_grouped_by_reason_with_their_share_of_the_work():
    def body(net, x):
        for kind in ("silu", "relu", "silu", "relu"):
            x = act(net, net.conv(x), kind)
        return x

    (row,) = traced(body).missed_fusions
    assert (row.count, row.share, len(row.ops)) == (2, 0.5, 4)


def test_why_not_prints_only_the_rules_that_came_near():
    attempts = traced("conv/shared_before_norm").why_not("batch_norm_")
    lines = str(attempts).splitlines()
    assert len(attempts) > 30 > 8 > len(lines)
    assert "also read by sin #3" in lines[2]


@pytest.mark.parametrize(
    ("case", "name"),
    [
        ("conv+vector", "conv2d_bias_fuse_pass"),
        ("grouped_deconv_norm", "conv2d_transpose_bn_fuse_pass"),
    ],
)
def test_paddles_wrong_fusions_are_found_and_deleting_the_pass_avoids_them(case, name):
    assert traced(case).first_wrong().pass_name == name
    assert traced(case, delete_passes=name).outcome == "pass"


@pytest.mark.parametrize(
    ("case", "name"),
    [
        ("conv/leaky_relu", "conv_activation_onednn_fuse_pass"),
        ("biased_concat/relu", "conv_concat_activation_onednn_fuse_pass"),
    ],
)
def test_a_crash_of_the_real_predictor_is_not_passed(case, name, tmp_path):
    trace = traced(case)
    (finding,) = trace.findings
    assert (trace.outcome, finding.kind, finding.pass_name) == ("fail", "crash", name)
    with pytest.raises(ExplorerError, match="only its predictor can show it"):
        trace.reduce(tmp_path / "out")
    assert traced(case, delete_passes=name).outcome == "pass"


@pytest.mark.parametrize("target", PASS_LISTS)
def test_int8_weights_that_no_cpu_kernel_scales_are_not_passed(target):
    trace = explorer.trace(explorer.example("digits_int8"), target=target)
    assert trace.outcome == "fail"
    assert "no CPU kernel applies the scales" in trace.findings[0].summary


def test_a_kernel_that_is_known_to_fail_is_a_warning():
    def body(net, x):
        return net.interpolate(x)

    (finding,) = traced(body).findings
    assert (finding.severity, finding.kind) == ("warn", "kernel")
    assert traced(body, "cpu").outcome == "pass"


def test_an_op_in_a_loop_that_the_placement_reaches_from_outside_is_not_fused():
    def body(net, x, source):
        outer = net.op(source, x)
        return net.loop(x, lambda v: net.op("add", v, act(net, net.conv(outer))))

    early = traced(lambda net, x: body(net, x, "tanh"))
    assert "conv2d" in work(early)
    assert any("the fusions will pass over it" in " ".join(step.notes) for step in early.steps)
    assert "fused_conv2d" in work(traced(lambda net, x: body(net, x, "sin")))


@pytest.mark.parametrize(
    ("name", "target"),
    [("digits_int8_legacy", "onednn"), ("digits_cnn", "int8"), ("digits_cnn", "gpu")],
)
def test_the_other_targets_need_paddle(name, target):
    with pytest.raises(ExplorerError, match="backend='paddle'"):
        explorer.trace(explorer.example(name), target=target)
