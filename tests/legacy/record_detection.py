"""Record legacy detectors, decoders, early fusions and random ops from Paddle 2.6.2.

PADDLE_26_PYTHON -m tests.legacy.record_detection
"""

import zlib  # noqa: F401  (Paddle 2.6.2 crashes unless this is loaded first)

# isort: split
import tempfile
from pathlib import Path

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import static
from paddle.base.proto import framework_pb2
from paddle.vision import ops

from tests.legacy.record import ints, op, positive, record, weight

LIMITS = {"score_threshold": 0.3, "nms_top_k": 6, "keep_top_k": 8}
PROPOSALS = {"pre_nms_topN": 40, "post_nms_topN": 6, "nms_thresh": 0.6, "min_size": 7.0, "eta": 1.0}
ONEDNN = {"use_mkldnn": True, "strides": [1, 1], "paddings": [1, 1], "dilations": [1, 1]}


def results(type_, inputs, outputs, /, **attrs):
    """The variable in each output slot. One whose name holds `Num` or `Index` is of int32."""
    block = static.default_main_program().current_block()
    dtypes = {s: "int32" if "Num" in s or "Index" in s else "float32" for s in outputs.split()}
    slots = {slot: block.create_var(dtype=dtype) for slot, dtype in dtypes.items()}
    block.append_op(type=type_, inputs=inputs, outputs=slots, attrs=attrs)
    return list(slots.values())


def floats(*values):
    return ints(*values, dtype="float32")


def boxes(x):
    """15 for each of the 2 images."""
    corners = x.flatten(2).transpose([0, 2, 1]).abs() * 6
    return paddle.concat([corners[..., :2], corners[..., :2] + corners[..., 2:] + 4], 2)


def suppression(x):
    inputs = {"BBoxes": boxes(x), "Scores": F.sigmoid(x.flatten(2))}
    return [
        *results("multiclass_nms2", inputs, "Out Index", normalized=False, **LIMITS),
        *results("multiclass_nms3", inputs, "Out Index NmsRoisNum", background_label=-1, **LIMITS),
        *results("matrix_nms", inputs, "Out Index RoisNum", use_gaussian=True, **LIMITS),
        ops.nms(boxes(x)[0], 0.3),
    ]


def anchors(x):
    head, first = paddle.concat([x, x * 2, -x], 1), boxes(x)[0]
    return [
        *ops.yolo_box(head, ints([40, 30], [20, 50]), [4, 6, 9, 5], 1, 0.3, 8, scale_x_y=1.1),
        *ops.prior_box(x[..., :2], x, [1.0], [2.0], [2.0], flip=True, steps=[1.0, 2.0]),
        ops.box_coder(first, [0.1, 0.1, 0.2, 0.2], boxes(x)[1], box_normalized=False),
        ops.box_coder(first, positive(15, 4), boxes(x) / 30, "decode_center_size"),
    ]


def proposed(type_, x, images, **attrs):
    inputs = {"Scores": F.sigmoid(x[:, :1]), "BboxDeltas": x / 2, **images}
    inputs |= {"Anchors": boxes(x)[0].reshape([3, 5, 1, 4]), "Variances": positive(3, 5, 1, 4)}
    return results(type_, inputs, "RpnRois RpnRoiProbs RpnRoisNum", **PROPOSALS, **attrs)


def proposals(x):
    images = {"ImShape": floats([20, 25], [18, 30])}
    return proposed("generate_proposals_v2", x, images, pixel_offset=False)


def first_detectors(x):
    inputs = {"BBoxes": boxes(x), "Scores": F.sigmoid(x.flatten(2))}
    return [
        op("multiclass_nms", inputs, **LIMITS),
        op("multiclass_nms", inputs, **{**LIMITS, "score_threshold": 2.0}),
        *proposed("generate_proposals", x, {"ImInfo": floats([20, 25, 1.5], [18, 30, 0.5])}),
    ]


def regions(x):
    first, counts = boxes(x)[0], ints(6, 9)
    levels, order, tallies = ops.distribute_fpn_proposals(first, 2, 4, 3, 8, True, counts)
    # The boxes of box_clip need a LoD, which this op gives them.
    (whole, _), _, _ = ops.distribute_fpn_proposals(first - 3, 2, 3, 2, 99, True, ints(15))
    return [
        *levels,
        order,
        *tallies,
        op("box_clip", {"Input": whole, "ImInfo": floats([20, 25, 1.5])}, "Output"),
        ops.roi_align(x, first, counts, (2, 3), 0.25),
        ops.roi_pool(x, first, counts, 2, 0.25),
    ]


def warping(x):
    offsets, filters = paddle.concat([x, x.sin()], 1)[..., :2, :4], weight(6, 2, 2, 2)
    grid = F.affine_grid(x[:, :2, :, 0], [2, 1, 3, 4], False)
    return [
        ops.deform_conv2d(x, offsets, filters, groups=2),
        ops.deform_conv2d(x, offsets, filters, groups=2, mask=x[..., 1:, 1:]),
        F.grid_sample(x, grid, "nearest", "reflection"),
        F.affine_grid(x[:, :2, :, 0], ints(2, 1, 2, 2)),
        F.max_unpool2d(*F.max_pool2d(x, 2, return_mask=True), 2, output_size=[3, 5]),
    ]


def language(x):
    lengths = ints(3, 2, dtype="int64")
    return [
        # Paddle 3 declares the scores to be integers, and then fails on any op that reads them.
        paddle.text.viterbi_decode(x[:, 0], weight(5, 5), lengths)[1],
        paddle.incubate.softmax_mask_fuse(x, x[:, :1].sin()),
    ]


def tensor_arrays(x):
    array = paddle.tensor.create_array("float32", [x, x * 2, x * 3])
    return [array[1], array[-1]]


def bias_without_onednn(x):
    inputs = {"Input": x, "Filter": weight(2, 4, 3, 3), "Bias": weight(2)}
    return [op("conv2d", inputs, "Output", **{**ONEDNN, "use_mkldnn": False})]


def early_fusions(x):
    """Recorded as the `fused_` ops that do this work now, and saved under their first names."""

    def levels(source, scale):
        attrs = {"Scale": scale, "is_negative_input": True, "use_mkldnn": True}
        return op("quantize", {"Input": source}, "Output", **attrs)

    def scaled(kind):
        scales = {"scale_x": 30.0, "scale_y": 50.0, "scale_out": 20.0}
        inputs = {"X": levels(x, 30.0), "Y": levels(x.sin(), 50.0)}
        out = op(kind, inputs, **scales)
        # Only a pass gives the op these, so Paddle leaves them out when it builds one.
        out.op.desc._set_bool_attr("use_mkldnn", True)
        out.op._set_attr("mkldnn_data_type", "int8")
        return op("dequantize", {"Input": out}, "Output", Scale=20.0, use_mkldnn=True)

    inputs = {"Input": x, "Filter": weight(4, 4, 3, 3), "Bias": weight(4)}
    # With the same variables, oneDNN would take the two convolutions for one.
    activated = op("fused_conv2d", {**inputs, "Input": -x}, "Output", **ONEDNN)
    activated.op._set_attr("fuse_activation", "relu")
    return [
        op("fused_conv2d", inputs, "Output", **ONEDNN),
        activated,
        scaled("fused_elementwise_add"),
        scaled("fused_elementwise_mul"),
    ]


def with_first_names(program):
    message = framework_pb2.ProgramDesc.FromString(program.tobytes())
    for each in message.blocks[0].ops:
        if each.type.startswith("fused_"):
            each.type = each.type.removeprefix("fused_")
            for attr in [attr for attr in each.attrs if attr.name.startswith("scale_")]:
                attr.name = attr.name.capitalize()
    return np.frombuffer(message.SerializeToString(), "uint8")


def random(x):
    weights = paddle.tile(x[0, 0, :1].abs(), [2000, 1])
    like = {"Input": x}
    return [
        paddle.uniform([2000], min=-2.0, max=3.0),
        paddle.uniform([paddle.shape(x)[0], 1000], min=-2.0, max=3.0),
        paddle.normal(1.0, 3.0, [2000]),
        paddle.randint(-2, 3, [2000]),
        paddle.randperm(2000, "int32"),
        paddle.bernoulli(weights[:, 0] * 0 + 0.2),
        paddle.multinomial(weights),
        F.dropout(weights[:, 0], 0.3),
        op("uniform_random_batch_size_like", like, shape=[1, 1000], min=2.0, max=3.0),
    ]


CASES = [
    suppression,
    anchors,
    proposals,
    first_detectors,
    regions,
    warping,
    language,
    tensor_arrays,
    bias_without_onednn,
    early_fusions,
    random,
]

if __name__ == "__main__":
    paddle.enable_static()
    paddle.seed(0)
    recorded = {}
    for build in CASES:
        with tempfile.TemporaryDirectory() as folder:
            # Saving would otherwise drop the attributes and operands that only oneDNN reads.
            files = record(build, Path(folder), clip_extra=False)
            recorded |= {f"{build.__name__}/{key}": value for key, value in files.items()}
    recorded["early_fusions/.pdmodel"] = with_first_names(recorded["early_fusions/.pdmodel"])
    np.savez_compressed(Path(__file__).with_name("recorded_detection.npz"), **recorded)
