"""Slices, gathers and scatters, tensor arrays, and the choice between two branches' results."""

from __future__ import annotations

from explorer.ir import TensorType, Value
from explorer.ir.types import OpaqueType
from explorer.legacy.creation import listed_values
from explorer.legacy.site import Site, Untranslatable, reshaped, shape_of, tensor
from explorer.legacy.table import direct, entry, ints, long, longs, scalar, was

_BEFORE_ALL = 1 - 2**31
_STARTS = ints("starts", "StartsTensor", "StartsTensorList*")
_ENDS = ints("ends", "EndsTensor", "EndsTensorList*")

direct("gather", ["X", "Index", scalar("axis", 0, "int32", "Axis")], ignore="overwrite")
direct("gather_nd index_sample", ["X", "Index"])
direct("index_select", ["X", "Index"], axis=was("dim", 0))
direct("take_along_axis", ["Input", "Index"], "Result", axis=was("Axis"))
direct(
    "put_along_axis",
    ["Input", "Index", "Value"],
    "Result",
    axis=was("Axis"),
    reduce=was("Reduce", "assign"),
    include_self=was("Include_self", True),
)
direct("scatter", ["X", "Ids", "Updates"], overwrite=True)
direct("scatter_nd_add", ["X", "Index", "Updates"])
direct("masked_select", ["X", "Mask"], "Y")
direct("where_index", ["Condition"], to="nonzero")
direct(
    "repeat_interleave",
    repeats=was("Repeats"),
    axis=was("dim", 0),
    output_size=long("output_size", -1),
)

direct("write_to_array", ["Array", "X", "I"], to="array_write_")
direct("read_from_array", ["X", "I"], to="array_read")
direct("lod_array_length", to="array_length")
direct(
    "tensor_array_to_tensor", ["X"], "Out OutIndex", to="array_to_tensor", axis=0, use_stack=False
)


@entry("slice")
def slice_(site: Site) -> None:
    x, starts, ends = site.input("Input"), _STARTS(site), _ENDS(site)
    attrs = {name: longs(name)(site) for name in ("axes", "infer_flags", "decrease_axis")}
    if isinstance(x.type, OpaqueType) and isinstance(site.types("Out")[0], TensorType):
        # One item of a tensor array.
        site.finish("slice_array_dense", [x, starts])
        return
    tensor(x.type)
    site.finish("slice", [x, starts, ends], **attrs)


@entry("strided_slice")
def strided_slice(site: Site) -> None:
    site.ignore("infer_flags")
    x, axes, dropped = site.input("Input"), site.attr("axes"), site.attr("decrease_axis", [])
    tensor(x.type)
    steps = site.ints("strides", "StridesTensor", "StridesTensorList*")
    operands = [x, _STARTS(site), _strided_ends(site, steps), steps]
    if not dropped:
        site.finish("strided_slice", operands, axes=axes)
        return
    kept = iter(site.out().shape)
    shape = tuple(1 if axis in dropped else next(kept, -1) for axis in range(len(shape_of(x))))
    sliced = site.build("strided_slice", operands, reshaped(x, shape), axes=axes)
    site.finish("squeeze", [sliced, site.int_array(dropped)])


def _strided_ends(site: Site, steps: Value) -> Value:
    """Going backwards, a legacy end of -1 means past the first element. In PIR it is the last."""
    ends, strides = site.attr("ends", []), site.attr("strides", [])
    computed = site.computed_ints("ends", "EndsTensor", "EndsTensorList*")
    is_known = steps.op is not None and steps.op.name == "pd_op.full_int_array"
    if is_known and not computed:
        pairs = zip(ends, strides, strict=True)
        return site.int_array(
            [_BEFORE_ALL if end == -1 and step < 0 else end for end, step in pairs]
        )
    may_go_backwards = not is_known or min(strides) < 0
    if may_go_backwards and (computed or -1 in ends):
        raise Untranslatable("whether it runs backwards to the end -1 is known only at run time")
    return computed or site.int_array(ends)


@entry("set_value")
def set_value(site: Site) -> None:
    site.ignore("dtype")
    x, given = site.input("Input"), site.optional("ValueTensor")
    bounds = [_STARTS(site), _ENDS(site), site.ints("steps", "StepsTensorList*")]
    attrs = {name: longs(name)(site) for name in ("axes", "decrease_axes", "none_axes")}
    values, shape = listed_values(site), longs("shape")(site)
    if given:
        site.finish("set_value_with_tensor", [x, given, *bounds], **attrs)
    else:
        site.finish("set_value", [x, *bounds], shape=shape, values=values, **attrs)


@entry("select_input")
def select_input(site: Site) -> None:
    choices = site.inputs("X")
    if len(choices) != 2:
        raise Untranslatable(f"it chooses among {len(choices)} values, and PIR only between two")
    site.finish("select_input", [site.input("Mask"), *choices])
