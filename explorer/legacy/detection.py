"""Anchors, proposals, pooling over regions, and suppression."""

from __future__ import annotations

from typing import Any

from explorer.legacy.site import REQUIRED
from explorer.legacy.table import direct, ints, was

_LIMITS: dict[str, Any] = {
    **dict.fromkeys(("score_threshold", "nms_top_k", "keep_top_k"), REQUIRED),
    "background_label": 0,
    "normalized": True,
}
_GREEDY = {**_LIMITS, "nms_threshold": 0.3, "nms_eta": 1.0}
_PROPOSALS: dict[str, Any] = {
    "pre_nms_top_n": was("pre_nms_topN"),
    "post_nms_top_n": was("post_nms_topN"),
    **dict.fromkeys(("nms_thresh", "min_size", "eta"), REQUIRED),
}
_REGIONS = ["X", "ROIs", "RoisNum?"]
_BINS: dict[str, Any] = {"pooled_height": 1, "pooled_width": 1, "spatial_scale": 1.0}

direct("multiclass_nms", ["BBoxes", "Scores"], **_GREEDY)
direct(
    "multiclass_nms2 multiclass_nms3",
    ["BBoxes", "Scores", "RoisNum?"],
    "Out Index NmsRoisNum",
    to="multiclass_nms3",
    **_GREEDY,
)
direct(
    "matrix_nms",
    ["BBoxes", "Scores"],
    "Out Index RoisNum",
    post_threshold=0.0,
    use_gaussian=False,
    gaussian_sigma=2.0,
    **_LIMITS,
)
direct("nms", ["Boxes"], "KeepBoxesIdxs", threshold=was("iou_threshold", 1.0))
direct(
    "yolo_box",
    ["X", "ImgSize"],
    "Boxes Scores",
    anchors=[],
    class_num=1,
    conf_thresh=0.01,
    downsample_ratio=32,
    clip_bbox=True,
    scale_x_y=1.0,
    iou_aware=False,
    iou_aware_factor=0.5,
)
direct(
    "prior_box",
    ["Input", "Image"],
    "Boxes Variances",
    min_sizes=REQUIRED,
    max_sizes=[],
    aspect_ratios=[],
    variances=[],
    flip=True,
    clip=True,
    step_w=0.0,
    step_h=0.0,
    offset=0.5,
    min_max_aspect_ratios_order=False,
)
direct(
    "box_coder",
    ["PriorBox", "PriorBoxVar?", "TargetBox"],
    "OutputBox",
    code_type="encode_center_size",
    box_normalized=True,
    axis=0,
    variance=[],
)
direct("box_clip", ["Input", "ImInfo"], "Output")
direct("roi_align", _REGIONS, sampling_ratio=-1, aligned=False, **_BINS)
direct("roi_pool", _REGIONS, "Out Argmax", **_BINS)
direct(
    "generate_proposals",
    ["Scores", "BboxDeltas", "ImInfo", "Anchors", "Variances"],
    "RpnRois RpnRoiProbs RpnRoisNum",
    to="legacy_generate_proposals",
    **_PROPOSALS,
)
direct(
    "generate_proposals_v2",
    ["Scores", "BboxDeltas", "ImShape", "Anchors", "Variances"],
    "RpnRois RpnRoiProbs RpnRoisNum",
    to="generate_proposals",
    pixel_offset=True,
    **_PROPOSALS,
)
direct(
    "distribute_fpn_proposals",
    ["FpnRois", "RoisNum?"],
    "MultiFpnRois* MultiLevelRoIsNum* RestoreIndex",
    min_level=REQUIRED,
    max_level=REQUIRED,
    refer_level=REQUIRED,
    refer_scale=REQUIRED,
    pixel_offset=True,
)
direct(
    "deformable_conv deformable_conv_v1",
    ["Input", "Offset", "Filter", "Mask?"],
    "Output",
    to="deformable_conv",
    strides=[1, 1],
    paddings=[0, 0],
    dilations=[1, 1],
    deformable_groups=1,
    groups=1,
    im2col_step=64,
)
direct("affine_grid", ["Theta", ints("output_shape", "OutputShape")], "Output", align_corners=True)
