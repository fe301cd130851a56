"""Activations, elementwise arithmetic, matrix products and reductions."""

from __future__ import annotations

import math

from explorer.ir import Value
from explorer.ir.attrs import Int64
from explorer.legacy.site import ONEDNN, Site, Untranslatable, is_undeclared, reshaped, shape_of
from explorer.legacy.table import direct, double, dtype, entry, fixed, scalar, was

direct(
    "relu sigmoid logsigmoid tanh tanh_shrink softsign silu erf exp expm1 log log2 log10 log1p "
    "sqrt rsqrt square sin cos tan sinh cosh asin acos atan reciprocal ceil floor abs sign "
    "logical_not bitwise_not trunc"
)
for _test in ("isnan", "isinf", "isfinite"):
    direct(f"{_test}_v2", to=_test)
direct("round", decimals=0)
direct("relu6", only={"threshold": 6.0})
direct("swish", only={"beta": 1.0})
direct("hard_swish", to="hardswish", only={"threshold": 6.0, "scale": 6.0, "offset": 3.0})
direct("hard_sigmoid", to="hardsigmoid", slope=0.2, offset=0.5)
direct("hard_shrink", to="hardshrink", threshold=0.5)
direct("softshrink", threshold=was("lambda", 0.5))
direct("brelu", to="hardtanh", t_min=0.0, t_max=24.0)
direct("leaky_relu", negative_slope=double("alpha", 0.02))
direct("prelu", ["X", "Alpha"], data_format="NCHW", mode="all")
direct("elu celu", alpha=1.0)
direct("selu", scale=1.0507009873554805, alpha=1.6732632423543772)
direct("stanh", scale_a=0.67, scale_b=1.7159)
direct("thresholded_relu", threshold=1.0, value=0.0)
direct("softplus", beta=double("beta", 1.0), threshold=double("threshold", 20.0))
direct("gelu", approximate=False)
direct("softmax log_softmax", ignore="data_format", axis=-1)
direct("maxout", groups=was("groups"), axis=1)

direct("logical_and logical_or logical_xor bitwise_and bitwise_or bitwise_xor bmm dot", ["X", "Y"])
direct(
    "scale", ["X", scalar("scale", 1.0, "float32", "ScaleTensor")], bias=0.0, bias_after_scale=True
)
direct("increment", value=was("step", 1.0))
direct("pow", y=was("factor", 1.0))
direct(
    "clip", ["X", scalar("min", -3.4e38, "float32", "Min"), scalar("max", 3.4e38, "float32", "Max")]
)
direct("sum", ["X*"], to="add_n")
direct("where", ["Condition", "X", "Y"])
direct("cast", ignore="in_dtype", dtype=dtype("out_dtype"))
direct(
    "matmul_v2",
    ["X", "Y"],
    to="matmul",
    transpose_x=was("trans_x", False),
    transpose_y=was("trans_y", False),
)
direct("addmm", ["Input", "X", "Y"], beta=was("Beta", 1.0), alpha=was("Alpha", 1.0))
direct("einsum", ["Operands*"], "Out InnerCache* XShape*", equation=was("equation"))

direct("mean", ["X", lambda site: site.int_array([])], keepdim=fixed(False))
direct("logsumexp", axis=[0], keepdim=False, reduce_all=False)
direct("p_norm", porder=2.0, axis=-1, epsilon=1e-12, keepdim=False, asvector=False)
direct("cumsum", ["X", scalar("axis", -1, "int32")], flatten=False, exclusive=False, reverse=False)
direct("argsort", ["X"], "Out Indices", axis=-1, descending=False, stable=False)
direct(
    "top_k top_k_v2",
    ["X", scalar("k", 1, "int32", "K")],
    "Out Indices",
    to="topk",
    axis=-1,
    largest=True,
    sorted=True,
)
for _end in ("max", "min"):
    direct(
        f"arg_{_end}",
        ["X", scalar("axis", -1, "int64")],
        to=f"arg{_end}",
        keepdims=False,
        flatten=False,
        dtype=dtype(default="int64"),
    )

_BINARY = {
    "elementwise_add": "add",
    "elementwise_sub": "subtract",
    "elementwise_mul": "multiply",
    "elementwise_div": "divide",
    "elementwise_max": "maximum",
    "elementwise_min": "minimum",
    "elementwise_mod": "remainder",
    "elementwise_floordiv": "floor_divide",
    "elementwise_fmax": "fmax",
    "elementwise_fmin": "fmin",
}
# oneDNN's forms of these line their operands up as they run, and need no declared ranks.
_FUSABLE = ("elementwise_add", "elementwise_sub", "elementwise_mul", "elementwise_div")
# These may carry int8 scales, so their entry is in early_fusions.py.
SCALABLE = ("elementwise_add", "elementwise_sub", "elementwise_mul")
_COMPARISONS = ("equal", "not_equal", "less_than", "less_equal", "greater_than", "greater_equal")


@entry("mish")
def mish(site: Site) -> None:
    site.finish("mish", [site.input()], **{"lambda": site.attr("threshold", 20.0)})


@entry(*_BINARY.keys() - set(SCALABLE), *_COMPARISONS, "elementwise_pow")
def elementwise(site: Site) -> None:
    """`axis` is where the smaller operand's axes start. PIR lines up the last axes instead."""
    x, y, axis = site.input("X"), site.input("Y"), site.attr("axis", -1)
    if axis != -1 and site.kind in _FUSABLE and (is_undeclared(x) or is_undeclared(y)):
        site.finish(f"{ONEDNN}fused_{site.kind}", [x, y], axis=axis)
        return
    if axis != -1:
        rank = max(len(shape_of(x)), len(shape_of(y)))
        x, y = _aligned(site, x, axis, rank), _aligned(site, y, axis, rank)
    site.finish(_BINARY.get(site.kind, site.kind), [x, y])


def _aligned(site: Site, value: Value, axis: int, rank: int) -> Value:
    shape = shape_of(value)
    missing = rank - axis - len(shape)
    if len(shape) in (0, rank) or not missing:
        return value
    if axis < 0 or missing < 0:
        raise Untranslatable(f"axis={axis} does not fit operands of {rank} and {len(shape)} axes")
    padded = [*shape, *[1] * missing]
    if -1 not in shape:
        return site.build("reshape", [value, site.int_array(padded)], reshaped(value, padded))
    axes = site.int_array(range(len(shape), len(padded)))
    return site.build("unsqueeze", [value, axes], reshaped(value, padded))


@entry("matmul")
def matmul(site: Site) -> None:
    operands, alpha = [site.input("X"), site.input("Y")], site.attr("alpha", 1.0)
    flags = {f"transpose_{side.lower()}": site.attr(f"transpose_{side}", False) for side in "XY"}
    if alpha == 1:
        site.finish("matmul", operands, **flags)
    else:
        product = site.build("matmul", operands, site.out(), **flags)
        site.finish("scale", [product, site.constant(alpha)])


@entry("mul")
def mul(site: Site) -> None:
    """Each operand is read as a matrix, whose rows are its first `num_col_dims` axes."""
    site.only("scale_x", 1.0)
    site.only("scale_y", [1.0])
    site.only("scale_out", 1.0)
    x, y = site.input("X"), site.input("Y")
    kept, inner = site.attr("x_num_col_dims", 1), site.attr("y_num_col_dims", 1)
    rows, columns = shape_of(x)[:kept], shape_of(y)[inner:]
    if len(shape_of(x)) > kept + 1:
        flat = reshaped(x, [*rows, size_of(shape_of(x)[kept:])])
        x = site.build("flatten", [x], flat, start_axis=kept, stop_axis=len(shape_of(x)) - 1)
    if len(shape_of(y)) > 2:
        matrix = [size_of(shape_of(y)[:inner]), size_of(columns)]
        y = site.build("reshape", [y, site.int_array(matrix)], reshaped(y, matrix))
    if len(columns) == 1:
        site.finish("matmul", [x, y])
    else:
        product = site.build("matmul", [x, y], reshaped(x, [*rows, size_of(columns)]))
        site.finish("reshape", [product, site.int_array([*[0] * kept, *columns])])


def size_of(shape: tuple[int, ...]) -> int:
    return -1 if -1 in shape else math.prod(shape)


@entry(
    *(f"reduce_{n}" for n in ("sum", "mean", "max", "min", "prod", "all", "any", "amax", "amin"))
)
def reduce(site: Site) -> None:
    name, x = site.kind.removeprefix("reduce_"), site.input()
    site.ignore("in_dtype")
    everything, keepdim = site.attr("reduce_all", False), site.attr("keep_dim", False)
    listed, computed = site.attr("dim", [0]), site.computed_ints("dim")
    axes = [] if everything else listed
    extra = {"reduce_all": everything} if name == "prod" else {}
    if name == "sum":
        extra["dtype"] = site.dtype("out_dtype", "Undefined(ALL_DTYPE)")
    else:
        site.only("out_dtype", -1)
    if name not in ("all", "any", "amax", "amin"):
        operand = computed if computed and not everything else site.int_array(axes)
        site.finish(name, [x, operand], keepdim=keepdim, **extra)
    elif computed:
        raise Untranslatable("axes that are computed at run time have no translation")
    else:
        site.finish(name, [x], axis=[Int64(axis) for axis in axes], keepdim=keepdim)
