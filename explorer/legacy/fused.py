"""The ops that the predictor's fusion passes make, and oneDNN's conversions.

With scales, a fused op becomes an `int8_` op. Paddle tells the two apart by the operand's dtype,
which says nothing once rounding is switched off.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from explorer.ir import TensorType, Value
from explorer.legacy.layers import convolution
from explorer.legacy.levels import TABLE_FLAG
from explorer.legacy.site import ONEDNN, Site, Untranslatable, read_attrs
from explorer.legacy.table import direct, entry, was

_ACTIVATION = {"fuse_activation": "", "fuse_alpha": 0.0, "fuse_beta": 0.0}
_AFTERWARDS = {**_ACTIVATION, "fused_output_scale": 1.0}
_LAYER_SCALES = {"Scale_in": 1.0, "Scale_weights": [1.0], "Scale_out": 1.0}
_ANY_MATRIX = TensorType("float32", (-1, -1))

direct(
    "quantize",
    ["Input"],
    "Output",
    to=f"{ONEDNN}quantize",
    is_negative_input=False,
    scale=was("Scale", 1.0),
    shift=was("Shift", 0.0),
    output_format="NHWC",
    bfloat16=False,
)
# The passes leave a quantiser's attributes on it, which its kernel does not read.
direct(
    "dequantize",
    ["Input"],
    "Output",
    to=f"{ONEDNN}dequantize",
    ignore="is_negative_input output_format bfloat16",
    scale=was("Scale", 1.0),
    shift=was("Shift", 0.0),
)
direct(
    "requantize",
    ["Input"],
    "Output",
    to=f"{ONEDNN}requantize",
    scale_in=was("Scale_in", 1.0),
    scale_out=was("Scale_out", 1.0),
    shift_in=was("Shift_in", 0.0),
    shift_out=was("Shift_out", 0.0),
)
direct("fused_softplus", to=f"{ONEDNN}fused_softplus", beta=1.0, threshold=20.0, **_ACTIVATION)  # type: ignore[arg-type]
direct("self_dp_attention", alpha=1.0, head_number=1)


def _finish(
    site: Site,
    name: str,
    operands: Sequence[Value | None],
    attrs: Mapping[str, Any],
    neutral_scales: Mapping[str, Any],
    result: str = "Out",
) -> None:
    scales = read_attrs(site, neutral_scales)
    if scales != neutral_scales:
        name = f"{ONEDNN}int8_{name.removeprefix(ONEDNN).removeprefix('fused_')}"
        attrs = {**attrs, **{key.lower(): value for key, value in scales.items()}}
        attrs["force_fp32_output"] = site.attr("force_fp32_output", False)
    site.finish(name, operands, result, **attrs)


def _given(site: Site, defaults: Mapping[str, Any]) -> dict[str, Any]:
    """The attributes that do something, under their PIR names."""
    found = read_attrs(site, defaults).items()
    return {name.lower(): value for name, value in found if value != defaults[name]}


@entry("fused_conv2d", "fused_conv3d")
def fused_convolution(site: Site) -> None:
    operands = [site.input("Input"), site.input("Filter")]
    extras = [site.optional("Bias"), site.optional("ResidualData")]
    attrs = read_attrs(site, convolution(2 if site.kind == "fused_conv2d" else 3))
    attrs |= _given(site, {**_ACTIVATION, "fuse_residual_connection": False})
    scales = {**_LAYER_SCALES, "Scale_in_eltwise": 1.0}
    _finish(site, ONEDNN + site.kind, [*operands, *extras], attrs, scales, "Output")


@entry("conv2d_transpose", "conv2d_transpose_bias")
def transposed_convolution(site: Site) -> None:
    """Paddle 2 fuses a bias into the plain op, and Paddle 3 into one of another name."""
    operands, bias = [site.input("Input"), site.input("Filter")], site.optional("Bias")
    attrs = read_attrs(site, {"output_padding": [], **convolution(2)})
    size, activation = site.ints("output_size"), _given(site, _ACTIVATION)
    if bias or activation:
        name = f"{ONEDNN}conv2d_transpose_bias"
        site.finish(name, [*operands, bias, size], "Output", **attrs, **activation)
    else:
        site.finish("conv2d_transpose", [*operands, size], "Output", **attrs)


@entry("fc")
def fully_connected(site: Site) -> None:
    # It says that the weight's scale is known, and only TensorRT reads it.
    site.ignore("support_int8")
    # A pass folds a `scale` into this, but the legacy op never hands it to its kernel.
    site.ignore("fused_output_scale")
    operands = [site.input("Input"), site.input("W"), site.optional("Bias")]
    plain = {"in_num_col_dims": 1, "activation_type": "", "padding_weights": False}
    fused = _given(site, {**_ACTIVATION, "fused_reshape2_shape": []})
    name = f"{ONEDNN}fc" if fused else "fc"
    _finish(site, name, operands, read_attrs(site, plain) | fused, _LAYER_SCALES)


@entry("fused_matmul")
def fused_matmul(site: Site) -> None:
    # These stay from the `matmul` that it was. The kernel reads their successors.
    site.ignore("alpha", "transpose_X", "transpose_Y")
    operands = [site.input("X"), site.input("Y"), site.optional("ResidualData")]
    moves = [
        f"fused_{move}_{end}" for move in ("reshape", "transpose") for end in ("X", "Y", "Out")
    ]
    attrs = read_attrs(site, {"trans_x": False, "trans_y": False, "matmul_alpha": 1.0})
    attrs |= _given(site, {**_AFTERWARDS, **{name: [] for name in moves}})
    scales = {"Scale_x": 1.0, "Scale_y": 1.0, "Scale_out": 1.0, "Scale_in_eltwise": 0.0}
    _finish(site, f"{ONEDNN}fused_matmul", operands, attrs, scales)


@entry(*(f"fused_elementwise_{name}" for name in ("add", "sub", "mul", "div")))
def fused_elementwise(site: Site) -> None:
    attrs = _given(site, {"axis": -1, **_AFTERWARDS, "fused_unsqueeze2_axes": []})
    scales = {"scale_x": 1.0, "scale_y": 1.0, "scale_out": 1.0}
    _finish(site, ONEDNN + site.kind, [site.input("X"), site.input("Y")], attrs, scales)


@entry("fused_transpose")
def fused_transpose(site: Site) -> None:
    """It may have absorbed the quantiser before it, or the dequantiser after it."""
    site.ignore("data_format")
    x, dtype = site.input(), site.attr("output_data_type", "")
    scale, shift = site.attr("scale", 1.0), site.attr("shift", 0.0)
    if dtype == "fp32":
        x = site.build(f"{ONEDNN}dequantize", [x], scale=1 / scale, shift=shift)
    elif dtype in ("int8", "uint8", "bf16"):
        flags = {"is_negative_input": dtype == "int8", "bfloat16": dtype == "bf16"}
        x = site.build(f"{ONEDNN}quantize", [x], scale=scale, shift=shift, **flags)
    elif dtype or scale != 1 or shift:
        raise Untranslatable(f"output_data_type={dtype!r} with a scale has no translation")
    moves = ("fused_squeeze2_axes", "fused_unsqueeze2_axes", "fused_reshape2_shape")
    attrs = _given(site, {name: [] for name in moves})
    site.finish(f"{ONEDNN}fused_transpose", [x], axis=site.attr("axis"), **attrs)


@entry("fusion_repeated_fc_relu")
def repeated_fc(site: Site) -> None:
    *earlier, last = zip(site.inputs("W"), site.inputs("Bias"), strict=True)
    attrs = {"in_num_col_dims": 1, "activation_type": "relu", "padding_weights": False}
    x, between = site.input(), []
    for layer in earlier:
        x = site.build("fc", [x, *layer], _ANY_MATRIX, **attrs)
        between.append(x)
    site.give("ReluOut", between)
    site.finish("fc", [x, *last], **attrs)


@entry("fusion_squared_mat_sub")
def squared_difference(site: Site) -> None:
    """`((X @ Y)² - X² @ Y²) × scalar`"""
    x, y = site.input("X"), site.input("Y")
    squares = [site.build("square", [each]) for each in (x, y)]
    first = site.build("square", [site.build("matmul", [x, y], _ANY_MATRIX)])
    difference = site.build("subtract", [first, site.build("matmul", squares, _ANY_MATRIX)])
    for slot, value in zip(("SquaredX", "SquaredY", "SquaredXY"), (*squares, first), strict=True):
        site.give(slot, [value])
    site.finish("scale", [difference, site.constant(site.attr("scalar", 1.0))])


@entry("save")
def scale_table(site: Site) -> None:
    if site.operands or site.results or not site.attr(TABLE_FLAG, False):
        raise Untranslatable("saving a variable has no translation")
    site.ignore(*(name for name in site.attr_names if TABLE_FLAG in name))
