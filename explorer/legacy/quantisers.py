"""Quantisers, dequantisers and observers."""

from __future__ import annotations

from explorer.legacy.site import Site, read_attrs
from explorer.legacy.table import direct, entry, was

_STATISTICS = ["InAccum?", "InState?"]

direct(
    "quantize_linear dequantize_linear",
    ["X", "Scale", "ZeroPoint?", *_STATISTICS],
    "Y OutState? OutAccum? OutScale?",
    ignore="moving_rate",
    quant_axis=0,
    bit_length=8,
    qmin=-128,
    qmax=127,
    round_type=0,
    is_test=True,
    only_observer=False,
)
direct(
    "fake_quantize_abs_max fake_quantize_dequantize_abs_max",
    ["X"],
    "Out OutScale",
    bit_length=8,
    round_type=1,
)
direct(
    "fake_channel_wise_quantize_dequantize_abs_max",
    ["X"],
    "Out OutScale",
    bit_length=8,
    round_type=1,
    quant_axis=0,
)
direct(
    "fake_quantize_moving_average_abs_max fake_quantize_dequantize_moving_average_abs_max",
    ["X", "InScale", *_STATISTICS],
    "Out OutScale OutState? OutAccum?",
    moving_rate=0.9,
    bit_length=8,
    is_test=False,
    round_type=1,
)
direct(
    "fake_quantize_range_abs_max",
    ["X", "InScale", "Iter?"],
    "Out OutScale OutScales?",
    window_size=10000,
    bit_length=8,
    is_test=False,
    round_type=1,
)
direct("fake_dequantize_max_abs", ["X", "Scale"], max_range=was("max_range"))
direct(
    "fake_channel_wise_dequantize_max_abs",
    ["X", "Scales*"],
    quant_bits=[8],
    quant_axis=0,
    x_num_col_dims=1,
)
direct(
    "moving_average_abs_max_scale",
    ["X", *_STATISTICS],
    "Out OutScale OutState? OutAccum?",
    moving_rate=0.9,
    is_test=False,
)


@entry("fake_channel_wise_quantize_abs_max")
def quantise_channels(site: Site) -> None:
    """At inference it measures nothing, and takes the scales that training stored."""
    attrs = read_attrs(site, {"bit_length": 8, "round_type": 1, "quant_axis": 0})
    if not site.attr("is_test", False):
        site.finish(site.kind, [site.input()], "Out OutScale", is_test=False, **attrs)
        return
    scale, limit = site.input("InScale"), 2 ** (min(attrs["bit_length"], 32) - 1)
    attrs |= {"qmin": -limit, "qmax": limit - 1, "is_test": True, "only_observer": False}
    operands = [site.input(), scale, site.constant(0), None, None]
    site.finish("quantize_linear", operands, "Out State? Accum? Scale?", **attrs)
    site.give("OutScale", [scale])
