"""Cases for the ops of detectors and decoders, written as those in `kernel_cases.py` are."""

from tests.executor.kernel_cases import each, lines

# Scores with ties, and boxes on a coarse grid: some are equal, some have no area.
_TIED, _COARSE = "(odds * 6).floor() / 6", "(boxes / 8).floor() * 8"
_LIMITS = (
    "0.1, -1, -1, 0.3, True, 1.0, -1|0.3, 5, 6, 0.3, False, 1.0, 0|0.0, -1, 20, 0.8, True, 0.8, 1"
    "|2.0, 5, 5, 0.3, True, 1.0, 0|0.1, 5, 0, 0.3, True, 1.0, 0"
)
_PER_CLASS = "P.stack([boxes[0], boxes[1], boxes[0] + 1], 1)"
# Boxes as their four corners, and the same boxes turned and slanted.
_CORNERS = "P.gather(boxes, P.to_tensor([0, 1, 2, 1, 2, 3, 0, 3]), 2)"
_ROTATED = f"P.matmul({_CORNERS}.reshape([2, 48, 2]), t[:, :2, :2]).reshape([2, 12, 8])"
_PROPOSE = (
    "C.generate_proposals(odds.reshape([2, 3, 3, 4]), head[:, :12], frames, cells, spreads, @)"
)

SUPPRESSION = [
    # More boxes than are compared at a time.
    "C.matrix_nms((boxes.reshape([24, 1, 4]) + v.abs()[:, None] * 3).reshape([1, 96, 4]), "
    "F.sigmoid(head.flatten()[:96]).reshape([1, 1, 96]), 0.0, -1, -1, 0.0, True, 2.0, -1, True)",
    *each(
        "C.multiclass_nms3(@, odds, None, 0.1, -1, -1, 0.2, False, 1.0, -1)",
        f"{_CORNERS}|{_ROTATED}",
    ),
    *each("C.multiclass_nms3(boxes, odds, None, @)", _LIMITS),
    *each(f"C.multiclass_nms3({_COARSE}, {_TIED}, None, @)", _LIMITS),
    *each(f"C.multiclass_nms3({_PER_CLASS}, ({_TIED})[0].T, shares, @)", _LIMITS),
    *each(
        "C.matrix_nms(boxes, odds, @)",
        "0.1, -1, -1, 0.0, False, 2.0, -1, True|0.2, 6, 5, 0.3, True, 0.5, 0, False"
        "|0.0, -1, 8, 0.1, False, 2.0, 1, False|2.0, 5, 5, 0.0, False, 2.0, 0, True",
    ),
    *each("C.nms(@)", f"boxes[0], 0.2|({_COARSE})[0], 0.0|({_COARSE})[1], 1.0"),
]

PROPOSALS = [
    *each(
        _PROPOSE,
        "20, 6, 0.5, 2.0, 1.0, True|0, 0, 0.8, 0.0, 0.9, False|0, 3, 0.0, 9.0, 1.0, True"
        "|10, 5, 0.5, 100.0, 1.0, True",
    ),
    *each("C.distribute_fpn_proposals(boxes[0], shares, @)", "2, 5, 4, 12, True|1, 3, 2, 8, False"),
    # Its boxes need a LoD, which this op gives them.
    "C.box_clip(C.distribute_fpn_proposals(boxes[0] - 5, shares.sum(0, 'int32', True), "
    "1, 1, 1, 8, True)[0][0], P.concat([frames[:1], zoom[None, :1]], 1))",
]

ANCHORS = [
    *each(
        "C.yolo_box(@)",
        "head[:, :14], frames.astype('int32'), [10, 13, 30, 16], 2, 0.4, 32, True, 1.0, False, 0.5"
        "|head, frames.astype('int32'), [10, 13, 30, 16], 2, 0.2, 8, False, 1.1, True, 0.4",
    ),
    *each(
        "C.prior_box(two, img, [1.0, 2.0], @)",
        "[], [1.0], [0.1, 0.1, 0.2, 0.2], False, False, 0.0, 0.0, 0.5, False"
        "|[3.0, 4.0], [2.0, 0.5, 3.0], [0.1, 0.1, 0.2, 0.2], True, True, 0.0, 2.0, 0.5, False"
        "|[3.0, 4.0], [2.0], [0.1, 0.2, 0.3, 0.4], True, False, 1.5, 2.0, 0.2, True",
    ),
    *each(
        "C.box_coder(boxes[0, :3], @)",
        "pos, boxes[1], 'encode_center_size', True, 0, []"
        "|None, boxes[1], 'encode_center_size', False, 0, [0.1, 0.2, 0.3, 0.4]"
        "|pos, x / 4, 'decode_center_size', False, 0, []"
        "|None, x.transpose([1, 0, 2]), 'decode_center_size', True, 1, [0.1, 0.2, 0.3, 0.4]"
        "|None, x / 4, 'decode_center_size', True, 0, []",
    ),
]

REGIONS = [
    *each(
        "C.roi_align(head[:, :2], boxes[0] - 6, shares, @)",
        "2, 3, 0.25, -1, True|2, 2, 0.25, 2, False|3, 1, 0.1, 0, False",
    ),
    f"C.roi_align(head[:, :2], ({_COARSE})[0], shares, 2, 2, 0.2, -1, True)",
    *each("C.roi_pool(head[:, :2], boxes[0].round() - 6, shares, @)", "2, 3, 0.25|1, 2, 0.1"),
    "C.roi_align(head, boxes[0, :0], shares * 0, 2, 2, 1.0, -1, True)",
]

WARPING = [
    *(
        f"F.grid_sample({operands}, '{mode}', '{padding}', {corners})"
        for operands in ("img, (grid * 6).round() / 4", "vol, x.reshape([1, 2, 2, 2, 3]) / 2")
        for mode in ("bilinear", "nearest")
        for padding in ("zeros", "border", "reflection")
        for corners in (True, False)
    ),
    *each("F.affine_grid(@)", "t[:, :2], [2, 1, 3, 4]|x, [2, 1, 2, 3, 1], False"),
    *lines("""
    C.deformable_conv(head[:, :4], head[:, :12, :2, :2], wg, None, [1, 1], [0, 0], [1, 1], 1, 2, 1)
    C.deformable_conv(head[:1, :4], P.concat([head[:1, :12], head[1:, :12]], 1)[:, :, :2, :2], \
    w, head[1:, 4:, 1:, 2:].sin(), [2, 3], [1, 1], [1, 2], 2, 1, 1)
    """),
]

OTHERS = [
    *each("F.max_pool2d(img.floor(), @, return_mask=True)", "2|3, 2, 1|2, ceil_mode=True"),
    *each("F.adaptive_max_pool@, return_mask=True)", "2d(img.floor(), [2, 4]|3d(vol, 2"),
    *each("F.max_unpool2d(*F.max_pool2d(img, 2, return_mask=True), @)", "2, output_size=[5, 6]"),
    *each("P.text.viterbi_decode(t.tile([2, 1, 1]), m[:, :3], @)", "spans|spans, False|spans // 2"),
    *each(
        "F.interpolate(P.tile(img[:, :1], [1, 1, 18, 5]), scale_factor=@)", "0.7|[0.1, 0.9]|zoom"
    ),
    *each("P.@(halves * 9e-16, halves * 0)", "equal|not_equal"),
    "P.equal(odd, odd)",
    "C.fused_softmax_mask(two, two[:, :1].sin())",
    "listed(m, pos)[-1]",
    "listed(m, pos)[1]",
]

CASES = [*SUPPRESSION, *PROPOSALS, *ANCHORS, *REGIONS, *WARPING, *OTHERS]

# Only the distribution of these can be compared, so each gives about 2000 values.
_WEIGHTS = "P.tile(pos[:1], [1000, 1])"
RANDOM_CASES = [
    "P.uniform([40, 50], min=-2.0, max=3.0)",
    "P.uniform([2000], 'float64', seed=3)",
    "P.rand([k * 20, 50])",
    "P.normal(1.0, 3.0, [40, 50])",
    "P.randint(-2, 3, [2000], 'int32')",
    "P.randperm(2000)",
    f"P.bernoulli({_WEIGHTS}[:, :2] * 0 + 0.2)",
    f"P.multinomial({_WEIGHTS}, 2)",
    f"P.multinomial({_WEIGHTS}, 2, True)",
    *each(f"F.dropout({_WEIGHTS}[:, :2], 0.3, mode='@')", "upscale_in_train|downscale_in_infer"),
    "C.uniform_random_batch_size_like(m, [700, 1], 0, 1, 2.0, 3.0, 0, 0, 0, 1.0, P.float32)",
]
