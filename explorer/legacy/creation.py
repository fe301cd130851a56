"""Constants, ranges and copies."""

from __future__ import annotations

from explorer.ir.attrs import CPU, Double, DType
from explorer.legacy.site import Site, reshaped, shape_of, tensor
from explorer.legacy.table import direct, dtype, entry, scalar, was

_VALUE_LISTS = (
    "values",
    *(f"{t}_values" for t in ("bool", "int32", "int64", "fp16", "fp32", "fp64")),
)


def listed_values(site: Site) -> list[Double]:
    """Older programs have a list for each dtype, and fill one of them."""
    lists = [site.attr(name, []) for name in _VALUE_LISTS]
    return [Double(item) for item in next(filter(None, lists), [])]


def _fill_value(site: Site) -> Double:
    """The text holds more digits than the float32 beside it."""
    number = site.attr("value", 0.0)
    return Double(site.attr("str_value", "") or number)


def _own_dtype(site: Site) -> str:
    return site.dtype(default=tensor(site.input().type).dtype)


direct("assign share_data", to="assign")
direct("assign_value", [], shape=was("shape"), dtype=dtype(), values=listed_values, place=CPU)
direct(
    "fill_any_like fill_zeros_like",
    ["X", scalar("value", 0.0, "float32")],
    to="full_like",
    dtype=_own_dtype,
    place=CPU,
)
direct(
    "fill_constant_batch_size_like",
    ["Input"],
    to="full_batch_size_like",
    shape=was("shape"),
    dtype=dtype(),
    value=_fill_value,
    input_dim_idx=0,
    output_dim_idx=0,
    place=CPU,
)
direct(
    "range", ["Start", "End", "Step"], to="arange", dtype=lambda site: site.out().dtype, place=CPU
)
direct("linspace", ["Start", "Stop", "Num"], dtype=dtype(), place=CPU)
direct(
    "one_hot_v2",
    ["X", scalar("depth", -1, "int32", "depth_tensor")],
    to="one_hot",
    only={"allow_out_of_range": False, "dtype": 5},
)
direct(
    "sequence_mask",
    ["X", scalar("maxlen", -1, "int32", "MaxLenTensor")],
    "Y",
    out_dtype=lambda site: DType(site.dtype("out_dtype", "int64")),
)


@entry("fill_constant")
def fill_constant(site: Site) -> None:
    value, listed, type_ = _fill_value(site), site.attr("shape", []), site.dtype()
    shape = site.computed_ints("shape", "ShapeTensor", "ShapeTensorList*")
    given = site.optional("ValueTensor")
    if shape or given:
        operands = [given or site.constant(value, type_), shape or site.int_array(listed)]
        site.finish("full_with_tensor", operands, dtype=type_)
    else:
        site.finish("full", [], shape=listed, value=value, dtype=type_)


@entry("eye")
def eye(site: Site) -> None:
    rows = site.scalar("num_rows", 0, "int64")
    columns = site.scalar("num_columns", -1, "int64")
    site.finish("eye", [rows, columns], dtype=site.dtype(), place=CPU)


@entry("one_hot")
def one_hot(site: Site) -> None:
    """The ids end in an axis of size 1, whose place the classes take."""
    site.only("allow_out_of_range", False)
    site.only("dtype", 5)
    ids = site.input()
    ids = site.build("squeeze", [ids, site.int_array([-1])], reshaped(ids, shape_of(ids)[:-1]))
    site.finish("one_hot", [ids, site.scalar("depth", -1, "int32", "depth_tensor")])
