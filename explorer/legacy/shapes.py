"""Ops that move elements without changing them. Their `XShape` result only serves training."""

from __future__ import annotations

from explorer.legacy.arithmetic import size_of
from explorer.legacy.site import Site, Untranslatable, reshaped, shape_of
from explorer.legacy.table import direct, double, entry, ints, longs, scalar, was

direct("reshape reshape2", ["X", ints("shape", "ShapeTensor*", "Shape")], to="reshape")
direct("transpose transpose2", to="transpose", ignore="data_format", perm=was("axis"))
direct("squeeze squeeze2", ["X", ints("axes")], to="squeeze")
direct("unsqueeze unsqueeze2", ["X", ints("axes", "AxesTensorList*", "AxesTensor")], to="unsqueeze")
direct("flatten_contiguous_range", to="flatten", start_axis=1, stop_axis=1)
direct("concat", ["X*", scalar("axis", 0, "int32", "AxisTensor")])
direct("stack", ["X*"], "Y", axis=0)
direct("unstack", ["X"], "Y*", axis=0, num=0)
direct("unbind", ["X"], "Out*", axis=0)
direct("meshgrid broadcast_tensors", ["X*"], "Out*")
direct("expand_v2", ["X", ints("shape", "Shape", "expand_shapes_tensor*")], to="expand")
direct("expand_as_v2", ["X", "Y?"], to="expand_as", target_shape=longs("target_shape"))
direct("expand", ["X", ints("expand_times", "ExpandTimes", "expand_times_tensor*")], to="tile")
direct("tile", ["X", ints("repeat_times", "RepeatTimes", "repeat_times_tensor*")])
direct("flip", axis=was("axis"))
direct("roll", ["X", ints("shifts", "ShiftsTensor")], axis=longs("axis"))
direct("pad", ["X", scalar("pad_value", 0.0, "float32")], paddings=was("paddings"))
direct(
    "pad3d",
    ["X", ints("paddings", "Paddings")],
    mode="constant",
    pad_value=double("value", 0.0),
    data_format="NCDHW",
)
direct("shuffle_channel", group=1)
direct("channel_shuffle", groups=was("groups"), data_format="NCHW")
direct("pixel_shuffle", upscale_factor=1, data_format="NCHW")
direct("pixel_unshuffle", downscale_factor=1, data_format="NCHW")
direct("shape", ["Input"])
direct("size", ["Input"], to="numel")


@entry("flatten", "flatten2")
def flatten_to_matrix(site: Site) -> None:
    x, axis = site.input(), site.attr("axis", 1)
    shape = shape_of(x)
    if axis in (0, len(shape)):
        site.finish("reshape", [x, site.int_array([-1, 1] if axis else [1, -1])])
        return
    if axis > 1:
        rows = reshaped(x, [size_of(shape[:axis]), *shape[axis:]])
        x = site.build("flatten", [x], rows, start_axis=0, stop_axis=axis - 1)
    site.finish("flatten", [x], start_axis=1, stop_axis=len(shape) - axis)


@entry("split")
def split(site: Site) -> None:
    x, count = site.input(), site.attr("num", 0)
    if count > 0:
        site.only("sections", [])
        axis = site.scalar("axis", 0, "int32", "AxisTensor")
        site.finish("split_with_num", [x, axis], "Out*", num=count)
    else:
        sections = site.ints("sections", "SectionsTensorList*")
        site.finish("split", [x, sections, site.scalar("axis", 0, "int32", "AxisTensor")], "Out*")


@entry("tril_triu")
def triangle(site: Site) -> None:
    name = "tril" if site.attr("lower") else "triu"
    site.finish(name, [site.input()], diagonal=site.attr("diagonal", 0))


@entry("pad2d")
def pad2d(site: Site) -> None:
    """PIR pads only volumes in these modes, so the image is given a depth of 1."""
    x, layout = site.input(), site.attr("data_format", "NCHW")
    if layout not in ("NCHW", "NHWC"):
        raise Untranslatable(f"data_format={layout!r} has no translation")
    top, bottom, left, right = site.attr("paddings")
    depth = layout.index("H")

    def deep(shape: tuple[int, ...]) -> list[int]:
        return [*shape[:depth], 1, *shape[depth:]]

    volume = site.build("unsqueeze", [x, site.int_array([depth])], reshaped(x, deep(shape_of(x))))
    padded = site.build(
        "pad3d",
        [volume, site.int_array([left, right, top, bottom, 0, 0])],
        reshaped(x, deep(site.out().shape)),
        mode=site.attr("mode", "constant").replace("edge", "replicate"),
        pad_value=double("pad_value", 0.0)(site),
        data_format=layout.replace("H", "DH"),
    )
    site.finish("squeeze", [padded, site.int_array([depth])])
