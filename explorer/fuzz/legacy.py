"""A generated program in the legacy format, as Paddle 2 would have exported it."""

from __future__ import annotations

from typing import Any, NamedTuple

from explorer import ir
from explorer.building import constant_of
from explorer.executor.signature import signature_of
from explorer.fuzz.programs import Program
from explorer.fuzz.site import Unfit
from explorer.fuzz.sketch import OLD_MATMUL, WHOLE
from explorer.ir import Graph, Op, Value
from explorer.ir.legacy import DTYPES, INPUT_SLOTS, LEGACY, OUTPUT_SLOTS
from explorer.ir.traits import COMBINE, INPUT_OPS, PARAMETER, kind_of

_DTYPE_NUMBERS = {name: number for number, name in DTYPES.items()}


class _Legacy(NamedTuple):
    """`renamed` is by PIR's names for attributes and settings. One renamed to "" is left out."""

    type: str = ""
    operands: str = "X"
    results: str = "Out"
    renamed: dict[str, str] = {}  # noqa: RUF012
    fixed: dict[str, Any] = {}  # noqa: RUF012


_WINDOW = _Legacy("", "Input Filter", "Output")
_LAYOUT = {"data_format": "data_layout"}
_AXES = {"axis": "dim", "keepdim": "keep_dim", "dtype": ""}
_ARITHMETIC = {"subtract": "sub", "multiply": "mul", "divide": "div", "add": "add"}
_ARITHMETIC |= {"maximum": "max", "minimum": "min"}
_SAME = (
    "relu sigmoid tanh gelu silu softplus elu selu erf exp log sqrt rsqrt square abs sin cos atan "
    "floor scale clip softmax log_softmax pad flip"
)
_TABLE = {
    **dict.fromkeys(_SAME.split(), _Legacy()),
    **dict.fromkeys(("conv2d", "depthwise_conv2d", "conv3d", "conv2d_transpose"), _WINDOW),
    **{
        kind: _Legacy(f"elementwise_{short}", "X Y", fixed={"axis": -1})
        for kind, short in _ARITHMETIC.items()
    },
    **{kind: _Legacy(f"reduce_{kind}", renamed=_AXES) for kind in ("sum", "mean", "max", "min")},
    **{
        kind: _Legacy(f"{kind}_v2", renamed=_LAYOUT)
        for kind in ("nearest_interp", "bilinear_interp")
    },
    "relu6": _Legacy(fixed={"threshold": 6.0}),
    "swish": _Legacy(fixed={"beta": 1.0}),
    "hardswish": _Legacy("hard_swish", fixed={"threshold": 6.0, "scale": 6.0, "offset": 3.0}),
    "hardsigmoid": _Legacy("hard_sigmoid"),
    "leaky_relu": _Legacy(renamed={"negative_slope": "alpha"}),
    "mish": _Legacy(renamed={"lambda": "threshold"}),
    "prelu": _Legacy("", "X Alpha"),
    "pow": _Legacy(renamed={"y": "factor"}),
    "cast": _Legacy(renamed={"dtype": "out_dtype"}),
    "assign": _Legacy(),
    "full": _Legacy("fill_constant", "", renamed={"place": ""}),
    "dropout": _Legacy(
        results="Out Mask", renamed={"p": "dropout_prob", "mode": "dropout_implementation"}
    ),
    "matmul": _Legacy(
        "matmul_v2", "X Y", renamed={"transpose_x": "trans_x", "transpose_y": "trans_y"}
    ),
    "pool2d": _Legacy(renamed={"kernel_size": "ksize"}),
    "batch_norm": _Legacy(
        "", "X Mean Variance Scale Bias", "Y MeanOut VarianceOut SavedMean SavedVariance", _LAYOUT
    ),
    "layer_norm": _Legacy("", "X Scale Bias", "Y Mean Variance"),
    "reshape": _Legacy("reshape2", results="Out XShape"),
    "transpose": _Legacy("transpose2", results="Out XShape", renamed={"perm": "axis"}),
    "squeeze": _Legacy("squeeze2", results="Out XShape", renamed={"axis": "axes"}),
    "unsqueeze": _Legacy("unsqueeze2", results="Out XShape", renamed={"axis": "axes"}),
    "flatten": _Legacy("flatten_contiguous_range", results="Out XShape"),
    "concat": _Legacy(),
    "stack": _Legacy(results="Y"),
    "slice": _Legacy(operands="Input"),
}
# Paddle 1 exported this in the stead of matmul_v2.
_OLD_MATMUL = _Legacy(
    "matmul",
    "X Y",
    renamed={"transpose_x": "transpose_X", "transpose_y": "transpose_Y"},
    fixed={"alpha": 1.0},
)
_KINDS = {row.type: kind for kind, row in _TABLE.items() if row.type}
_LARGEST_EPSILON = 1.001e-3
_UPDATED = {"MeanOut": 1, "VarianceOut": 2}


def plain_kind(name: str) -> str:
    """The kind of op in a sketch that gives the op `name`, in whichever dialect."""
    if name == "builtin.split":
        return "split"
    return _KINDS.get(kind_of(name), kind_of(name))


def usual_attrs(name: str) -> dict[str, Any]:
    """The defaults of an op, in whichever dialect."""
    kind = plain_kind(name)
    signature = signature_of(f"pd_op.{kind}")
    defaults = dict(signature.defaults) if signature else {}
    if not name.startswith(LEGACY):
        return defaults
    row = _OLD_MATMUL if kind_of(name) == _OLD_MATMUL.type else _TABLE.get(kind, _Legacy())
    return {row.renamed.get(key, key): value for key, value in defaults.items()} | row.fixed


def as_legacy(program: Program) -> Program:
    graph, made = legacy_graph(program.graph, (WHOLE, OLD_MATMUL) in program.sketch.entries)
    places = {made[id_]: place for id_, place in program.places.items() if id_ in made}
    feeds = {name: program.feeds[name] for name in graph.inputs}
    return program._replace(graph=graph, feeds=feeds, places=places)


def legacy_graph(graph: Graph, has_old_matmul: bool = False) -> tuple[Graph, dict[int, int]]:
    """With the new id of each value.

    Raises `Unfit` for an op that is not in the table, or a setting that is no constant.
    """
    table = _TABLE | {"matmul": _OLD_MATMUL} if has_old_matmul else _TABLE
    builder = ir.Builder(graph.name)
    made: dict[Value, Value] = {}

    def twin(value: Value) -> Value:
        op = value.op
        assert op is not None
        if value in made:
            pass
        elif op.name in INPUT_OPS:
            made[value] = builder.input(op.attrs["name"], op.attrs["shape"], op.attrs["dtype"])
        elif op.name == PARAMETER:
            made[value] = builder.weight(value.label, graph.weights[value.label])
        elif op.base_kind in table:
            made.update(zip(op.outputs, add(op, table[op.base_kind]).outputs, strict=False))
        else:
            raise Unfit
        return made[value]

    def add(op: Op, row: _Legacy) -> Op:
        operands = zip(row.operands.split(), op.inputs, strict=False)
        reads = [(slot, twin(item)) for slot, value in operands for item in _tensors_in(value)]
        results = row.results.split()
        slots = {INPUT_SLOTS: [slot for slot, _ in reads], OUTPUT_SLOTS: results}
        types = [*(value.type for value in op.outputs), op.output.type][: len(results)]
        name, inputs = LEGACY + (row.type or op.base_kind), [value for _, value in reads]
        new = builder.add(name, inputs, _attrs(op, row, graph) | slots, types)
        for slot, value in zip(results, new.outputs, strict=True):
            if slot in _UPDATED:
                value.name = inputs[_UPDATED[slot]].label
        return new

    twins = builder.finish(*[twin(op.operand(0)) for op in graph.fetches])
    return twins, {old.id: new.id for old, new in made.items()}


def _tensors_in(value: Value | None) -> list[Value]:
    items = value.op.inputs if value and value.op and value.op.name == COMBINE else [value]
    return [item for item in items if item is not None]


def _attrs(op: Op, row: _Legacy, graph: Graph) -> dict[str, Any]:
    attrs, signature = dict(op.attrs), signature_of(op.name)
    for slot, value in zip(signature.slots if signature else (), op.inputs, strict=False):
        if slot.setting_dtype and value is not None:
            if value.parameter_name or (array := constant_of(graph, value)) is None:
                raise Unfit
            attrs[slot.name] = array.tolist() if slot.holds_sizes else array.item()
    if op.base_kind == "batch_norm":
        has_statistics = all(value and value.parameter_name for value in op.inputs[1:3])
        if not has_statistics or attrs["epsilon"] > _LARGEST_EPSILON:
            raise Unfit
    if op.base_kind == "cast":
        attrs["in_dtype"] = _DTYPE_NUMBERS[str(op.operand(0).dtype)]
    if "dtype" in attrs:
        attrs["dtype"] = _DTYPE_NUMBERS.get(attrs["dtype"])
    if row.type.startswith("reduce_"):
        attrs |= {"reduce_all": not attrs["axis"], "axis": attrs["axis"] or [0]}
    named = {row.renamed.get(name, name): _narrowed(value) for name, value in attrs.items()}
    return {name: value for name, value in named.items() if name} | row.fixed


def _narrowed(value: Any) -> Any:
    """The legacy format holds these numbers in 32 bits."""
    if isinstance(value, list | tuple):
        return [*map(_narrowed, value)]
    return next((kind(value) for kind in (bool, int, float) if isinstance(value, kind)), value)
