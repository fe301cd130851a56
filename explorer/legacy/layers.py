"""Convolution, pooling, normalisation, resizing and the other layers of a network."""

from __future__ import annotations

from typing import Any

from explorer.ir import TensorType, Value
from explorer.ir.attrs import Double, Int64
from explorer.legacy.site import ONEDNN, Site, is_undeclared, read_attrs, reshaped, shape_of
from explorer.legacy.table import direct, double, entry, ints, long, longs, scalar, was

_TABLE_ADVICE = (
    "is_sparse is_distributed remote_prefetch trainer_id slot grad_inplace epmap height_sections "
    "table_names entry entry_config table_class"
)


def _layout(name: str = "data_format", default: str = "NCHW") -> Any:
    """The oldest programs say `AnyLayout` where they mean channels first."""
    return lambda site: site.attr(name, default).replace("AnyLayout", default)


def convolution(rank: int) -> dict[str, Any]:
    return {
        "strides": [1] * rank,
        "paddings": [0] * rank,
        "padding_algorithm": "EXPLICIT",
        "dilations": [1] * rank,
        "groups": 1,
        "data_format": _layout(default="NCHW" if rank == 2 else "NCDHW"),
    }


_POOL: dict[str, Any] = {
    "strides": longs("strides", [1, 1]),
    "paddings": longs("paddings", [0, 0]),
    "ceil_mode": False,
    "exclusive": True,
    "data_format": _layout(),
    "pooling_type": was("pooling_type"),
    "global_pooling": False,
    "adaptive": False,
    "padding_algorithm": "EXPLICIT",
}

direct("conv3d", ["Input", "Filter"], "Output", **convolution(3))
direct(
    "depthwise_conv2d_transpose",
    ["Input", "Filter", ints("output_size")],
    "Output",
    output_padding=[],
    **convolution(2),
)
direct(
    "conv3d_transpose",
    ["Input", "Filter"],
    "Output",
    output_padding=[],
    output_size=[],
    **convolution(3),
)
direct("pool3d", kernel_size=longs("ksize"), **_POOL)
direct(
    "max_pool2d_with_index max_pool3d_with_index",
    ["X"],
    "Out Mask",
    kernel_size=was("ksize"),
    strides=[1, 1],
    paddings=[0, 0],
    global_pooling=False,
    adaptive=False,
    ceil_mode=False,
)
direct(
    "unpool",
    ["X", "Indices", ints("output_size")],
    only={"unpooling_type": "max"},
    ksize=was("ksize"),
    strides=[1, 1],
    padding=was("paddings", [0, 0]),
    data_format="NCHW",
)
direct("unfold", ["X"], "Y", kernel_sizes=[], strides=[], paddings=[], dilations=[])

_BATCH_NORM = {
    "is_test": False,
    "momentum": 0.9,
    "epsilon": 1e-5,
    "data_format": _layout("data_layout"),
    "use_global_stats": False,
    "trainable_statistics": False,
}
_AFFINE = ["X", "Scale?", "Bias?"]
direct("layer_norm", _AFFINE, "Y Mean Variance", epsilon=1e-5, begin_norm_axis=1)
direct(
    "group_norm",
    _AFFINE,
    "Y Mean Variance",
    epsilon=double("epsilon", 1e-5),
    groups=was("groups"),
    data_format=_layout("data_layout"),
)
direct("instance_norm", _AFFINE, "Y SavedMean SavedVariance", epsilon=1e-5)
# Alone among these ops, it takes any other layout for channels last.
direct("affine_channel", ["X", "Scale", "Bias"], data_layout=_layout("data_layout", "NHWC"))
direct("norm", ["X"], "Out Norm", axis=1, epsilon=1e-10, is_test=False)
direct("lrn", ["X"], "Out MidOut", n=5, k=2.0, alpha=1e-4, beta=0.75, data_format="AnyLayout")

direct(
    "dropout",
    ["X", "Seed?", scalar("dropout_prob", 0.5, "float32")],
    "Out Mask",
    is_test=False,
    mode=was("dropout_implementation", "downgrade_in_infer"),
    seed=0,
    fix_seed=False,
)
direct(
    "lookup_table_v2",
    ["Ids", "W"],
    to="embedding",
    ignore=_TABLE_ADVICE,
    padding_idx=long("padding_idx", -1),
    sparse=False,
)
direct(
    "grid_sampler",
    ["X", "Grid"],
    "Output",
    to="grid_sample",
    mode="bilinear",
    padding_mode="zeros",
    align_corners=True,
)
direct(
    "rnn",
    [
        "Input",
        "PreState*",
        "WeightList*",
        "SequenceLength?",
        lambda site: site.constant(0, "uint8"),
    ],
    "Out DropoutState State* Reserve",
    dropout_prob=0.0,
    is_bidirec=False,
    input_size=10,
    hidden_size=100,
    num_layers=1,
    mode="RNN_TANH",
    seed=0,
    is_test=False,
)


@entry("pool2d")
def pool2d(site: Site) -> None:
    name = f"{ONEDNN}int8_pool2d" if site.is_placed_in("int8") else "pool2d"
    site.finish(name, [site.input(), site.ints("ksize")], **read_attrs(site, _POOL))


@entry("batch_norm", "sync_batch_norm")
def batch_norm(site: Site) -> None:
    operands = [*map(site.input, ("X", "Mean", "Variance")), *map(site.optional, ("Scale", "Bias"))]
    name, attrs = "batch_norm_", read_attrs(site, _BATCH_NORM)
    if site.attr("fuse_with_relu", False):
        name, attrs = ONEDNN + name, {**attrs, "fuse_with_relu": True}
    results = "Y MeanOut VarianceOut SavedMean SavedVariance ReserveSpace?"
    site.finish(name, operands, results, **attrs)


@entry("lookup_table")
def lookup_table(site: Site) -> None:
    """The ids end in an axis of size 1, whose place the embedding takes."""
    site.ignore(*_TABLE_ADVICE.split())
    ids = site.input("Ids")
    ids = site.build("squeeze", [ids, site.int_array([-1])], reshaped(ids, shape_of(ids)[:-1]))
    padding = long("padding_idx", -1)(site)
    site.finish("embedding", [ids, site.input("W")], padding_idx=padding, sparse=False)


_METHODS = ("nearest", "linear", "bilinear", "trilinear", "bicubic")


@entry(*(f"{method}_interp{version}" for method in _METHODS for version in ("", "_v2")))
def interpolate(site: Site) -> None:
    name, x = site.kind.removesuffix("_v2"), site.input()
    attrs = read_attrs(site, {"out_d": 0, "out_h": 0, "out_w": 0, "align_corners": True})
    attrs |= read_attrs(site, {"align_mode": 1, "interp_method": name.removesuffix("_interp")})
    attrs["data_format"] = _layout("data_layout")(site)
    size, items = site.optional("OutSize"), site.inputs("SizeTensor")
    factor = site.optional("Scale")
    if site.kind.endswith("_v2"):
        scale = site.attr("scale", [])
    else:
        number, scale = site.attr("scale", 0.0), []
        if is_undeclared(x):
            # oneDNN resizes only images in this version of the op.
            x.type = TensorType("float32", (-1,) * 4)
        if not (size or items) and (factor or number % 1):
            size = _scaled_size(site, x, factor or site.constant(number), attrs["data_format"])
        elif not (size or items) and number > 0:
            scale = [number] * (len(shape_of(x)) - 2)
        factor = None
    operands = [x, size, site.combine(items) if items else None, factor]
    site.finish(name, operands, scale=[Double(each) for each in scale], **attrs)


def _scaled_size(site: Site, x: Value, factor: Value, layout: str) -> Value:
    """The first version samples by the ratio of the sizes, not by the factor that gave them."""
    rank = len(shape_of(x))
    first = 1 if layout.endswith("C") else 2
    shape = site.build("shape", [x], TensorType("int32", (rank,)))
    bounds = [site.int_array([first]), site.int_array([first + rank - 2])]
    attrs = {"axes": [Int64(0)], "infer_flags": [Int64(1)], "decrease_axis": []}
    sizes = site.build("slice", [shape, *bounds], reshaped(shape, [rank - 2]), **attrs)
    scaled = site.build("scale", [site.build("cast", [sizes], dtype="float32"), factor])
    return site.build("cast", [scaled], dtype="int32")
