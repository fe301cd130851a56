"""The forms of activations, elementwise ops, products and reductions."""

from __future__ import annotations

from itertools import combinations

import numpy as np

from explorer.fuzz.site import (
    CONSTANT,
    INPUT,
    LEVELS,
    POSITIVE,
    RANDOM,
    SMALL,
    WEIGHT,
    Shape,
    Site,
    Unfit,
    form,
    resized,
)

_DTYPES = ("float32", "float64", "int32", "int64", "uint8", "int8", "bool", "float16")
_DIVISIONS = ("divide", "floor_divide", "remainder")


@form(
    "relu sigmoid tanh gelu hardswish hardsigmoid leaky_relu relu6 swish silu mish softplus elu "
    "selu celu softsign logsigmoid hardshrink softshrink tanh_shrink thresholded_relu stanh erf "
    "exp sin cos atan floor ceil round reciprocal"
)
@form("abs square sign assign", takes_integers=True)
def unary(site: Site) -> None:
    site.operand()


@form("sqrt rsqrt log log2 log10 log1p")
def of_positive_values(site: Site) -> None:
    site.operand(values=POSITIVE)


@form("asin acos tan expm1 sinh cosh")
def of_small_values(site: Site) -> None:
    site.operand(values=SMALL)


@form("pow")
def power(site: Site) -> None:
    exponent = site.attr("y", (2.0, 1.0, 3.0, 0.5, -1.0, 0.0), is_open=True)
    site.operand(values=POSITIVE if exponent % 1 else site.want.values)


@form("scale", takes_integers=True)
def scale(site: Site) -> None:
    site.operand()
    _number(site, "scale", 2.0, 1.0, 0.5, -1.5, 0.0)


@form("clip")
def clip(site: Site) -> None:
    site.operand()
    low, high = _number(site, "min", -1.0, 0.0, 0.5, -4.0), _number(site, "max", 2.0, 6.0, 1.0, 0.0)
    if low > high:
        raise Unfit


@form("hardtanh")
def hardtanh(site: Site) -> None:
    site.operand()
    site.attr("t_min", (-1.0, 0.0, -3.0))
    site.attr("t_max", (1.0, 6.0, 0.5))


@form("dropout")
def dropout(site: Site) -> None:
    site.operand()
    site.attr("p", (0.25, 0.0, 0.5))


def _number(site: Site, name: str, *options: float) -> float:
    """A setting, which need not be a number written in the program."""
    number = site.attrs[name] = site.choose(name, options, is_open=True)
    says = f"`{name}`{{of}} is {{}}"
    source = site.choose(f"source of {name}", (CONSTANT, WEIGHT, INPUT), says)
    if source == CONSTANT:
        site.tensors += 1
    else:
        made = site.tensor((1,), dtype="float32", values=number, source=source, is_fixed=True)
        site.attrs[name] = made.value
    return number


@form("cast", takes_integers=True)
def cast(site: Site) -> None:
    target = site.attrs["dtype"] = site.want.dtype
    options = ["float32" if target != "float32" else "float64", *_DTYPES]
    source = site.choose("from", options, "{op} is from {}")
    x = site.operand(dtype=source, values=POSITIVE if target == "uint8" else site.want.values).array
    if x.dtype.kind == "f" and np.dtype(target).kind in "iu":
        # C++ leaves open what becomes of a float that does not fit.
        limits = np.iinfo(target)
        if x.min() < limits.min or x.max() > limits.max:
            raise Unfit


def broadcast_shapes(shape: Shape) -> dict[str, Shape]:
    """The shapes that broadcast to `shape`."""
    ones = (1,) * len(shape)
    shapes = {"whole": shape, "a scalar": (), "a vector of one number": (1,)}
    if len(shape) > 1:
        shapes |= {
            "a vector along the last axis": shape[-1:],
            "a row along the last axis": (*ones[1:], shape[-1]),
            "of size 1 in the last axis": (*shape[:-1], 1),
            "of size 1 in the first axis": (1, *shape[1:]),
            "of size 1 in every axis": ones,
            "without the first axis": shape[1:],
        }
    if len(shape) > 2:
        along = resized(ones, 1, shape[1])
        shapes |= {"laid along axis 1": along, "laid along axis 1, with no batch axis": along[1:]}
    return shapes


def _broadcast(site: Site, name: str, **changes: object) -> np.ndarray:
    says = f"`{name}`{{of}} is {{}}"
    shape = site.pick(f"shape of {name}", broadcast_shapes(site.shape), says)
    return site.operand(shape, **changes).array


@form("add subtract multiply maximum minimum floor_divide remainder", takes_integers=True)
@form("divide")
def binary(site: Site) -> None:
    order = site.choose("order", ("in order", "swapped"), "the operands of {op} are {}")
    arrays = [_broadcast(site, name) for name in ("xy" if order == "in order" else "yx")]
    if order == "swapped":
        site.operands.reverse()
        arrays.reverse()
    if site.kind in _DIVISIONS and not arrays[1].all():
        raise Unfit


@form("elementwise_pow")
def elementwise_power(site: Site) -> None:
    _broadcast(site, "x", values=POSITIVE)
    _broadcast(site, "y", values=SMALL)


@form("equal not_equal less_than less_equal greater_than greater_equal", takes_integers=True)
def comparison(site: Site) -> None:
    site.want = site.want._replace(dtype=_compared(site))
    binary(site)


def _compared(site: Site) -> str:
    return site.choose("compared", ("float32", "int64"), "{op} works on {}")


@form("logical_and logical_or logical_xor logical_not", takes_integers=True)
def logical(site: Site) -> None:
    for name in "x" if site.kind == "logical_not" else "xy":
        _broadcast(site, name, dtype="bool")


@form("where", takes_integers=True)
def where(site: Site) -> None:
    site.operand(dtype="bool")
    site.operand()
    site.operand()


@form("full_like", takes_integers=True)
def full_like(site: Site) -> None:
    site.operand()
    site.attr("value", (1.0, 0.0, 2.0), is_open=True)


@form("matmul")
def matmul(site: Site) -> None:
    """With a vector for an operand, the result has no axis for that operand."""
    site.require(site.rank)
    shapes = ["a matrix", "a vector"] + ["a batch of matrices", "a batch of one"] * (site.rank > 2)
    first = site.choose("shape of x", ("whole", "a matrix", "a vector"), "`x`{of} is {}")
    second = site.choose("shape of y", shapes[site.rank == 1 :], "`y`{of} is {}")
    sizes = {"its own size": 7, "as wide as the result": site.shape[-1], "of size 1": 1}
    inner = site.pick("inner", sizes, "the axis that {op} sums over is {}")
    x: Shape
    y: Shape
    if second == "a vector":
        x, y = (*site.shape, inner), (inner,)
    elif first == "a vector":
        x, y = (inner,), (*site.shape[:-1], inner, site.shape[-1])
    else:
        batch = site.shape[:-2]
        y = {"a matrix": (), "a batch of one": (1,) * len(batch)}.get(second, batch)
        x = (*(batch if first == "whole" or y != batch else ()), site.shape[-2], inner)
        y = (*y, inner, site.shape[-1])
    for side, shape, source in (("x", x, INPUT), ("y", y, WEIGHT)):
        is_turned = site.attr(f"transpose_{side}", (False, True)[: len(shape)])
        site.operand((*shape[:-2], *shape[:-3:-1]) if is_turned else shape, source=source)


@form("bmm")
def batched_product(site: Site) -> None:
    site.require(site.rank == 3)
    site.operand((*site.shape[:2], 7))
    site.operand((site.shape[0], 7, site.shape[2]))


@form("softmax log_softmax cumsum")
def along_an_axis(site: Site) -> None:
    site.axis()
    site.operand()


@form("argsort", takes_integers=True)
def sort(site: Site) -> None:
    site.attrs["stable"] = True
    along_an_axis(site)


@form("topk")
def top(site: Site) -> None:
    axis = site.axis()
    site.attr("k", (site.shape[axis], 1))
    site.operand(resized(site.shape, axis, site.shape[axis] + 2))


@form("sum max min", takes_integers=True)
@form("mean prod amax amin logsumexp")
def reduction(site: Site) -> None:
    keeps = site.attr("keepdim", (False, True))
    counts = {"one axis": 1, "two axes": 2, "every axis": 0}
    count = site.pick("axes", counts, "{op} is over {}")
    rank = site.rank + (0 if keeps else count)
    choices = [*combinations(range(rank), count), *combinations(range(-rank, 0), count)]
    axes = site.attr("axis", choices[-1:] + choices)
    values = SMALL if site.kind == "prod" else site.want.values
    site.operand(_before_reducing(site.shape, [axis % rank for axis in axes], keeps), values=values)


@form("argmax argmin", takes_integers=True)
def position_of_extreme(site: Site) -> None:
    keeps = site.attr("keepdims", (False, True))
    axis = site.axis(extra=not keeps)
    site.attr("dtype", ["int32"] * (site.want.dtype == "int32") + ["int64", "int32"])
    site.operand(_before_reducing(site.shape, [axis], keeps), dtype=_compared(site))


@form("p_norm")
def norm(site: Site) -> None:
    keeps = site.attr("keepdim", (False, True))
    site.attr("porder", (2.0, 1.0, 3.0))
    site.operand(_before_reducing(site.shape, [site.axis(extra=not keeps)], keeps))


def _before_reducing(shape: Shape, axes: list[int], keeps: bool) -> Shape:
    for axis in axes:
        if not keeps:
            shape = (*shape[:axis], 5, *shape[axis:])
        elif shape[axis] == 1:
            shape = resized(shape, axis, 5)
    return shape


@form("quantize_linear dequantize_linear")
def quantiser(site: Site) -> None:
    site.require(site.want.dtype == "float32")
    axis = site.attr("quant_axis", [-1, *range(min(site.rank, 2))])
    site.attrs |= {"qmin": -128, "qmax": 127}
    if site.kind == "quantize_linear":
        site.operand(values=RANDOM)
    else:
        x = site.operand(values=LEVELS, source=site.want.source, is_fixed=True).array
        if (x != x.round()).any():
            raise Unfit
    sizes = (1 if axis < 0 else site.shape[axis],)
    for number in (site.choose("scale", (8.0, 2.0)), 0.0):
        site.weight(sizes, values=number, is_fixed=True)
