"""A generated program in the legacy format, as Paddle 2 would have exported it."""

from __future__ import annotations

from typing import Any, NamedTuple

from explorer import ir
from explorer.building import constant_of
from explorer.executor.signature import signature_of
from explorer.fuzz.programs import Program
from explorer.fuzz.site import Unfit
from explorer.fuzz.sketch import OLD_MATMUL, WHOLE
from explorer.ir import Op, Value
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
    """Raises `Unfit` for an op that is not in the table, or a setting that is no constant."""
    has_old_matmul = (WHOLE, OLD_MATMUL) in program.sketch.entries
    builder, made = ir.Builder(program.graph.name), dict[Value, Value]()

    def twin(value: Value) -> Value:
        op = value.op
        assert op is not None
        if value not in made:
            if op.name in INPUT_OPS:
                made[value] = builder.input(op.attrs["name"], op.attrs["shape"], op.attrs["dtype"])
            elif op.name == PARAMETER:
                made[value] = builder.weight(value.label, program.graph.weights[value.label])
            else:
                made.update(zip(op.outputs, add(op).outputs, strict=False))
        return made[value]

    def add(op: Op) -> Op:
        row = _OLD_MATMUL if has_old_matmul and op.kind == "matmul" else _TABLE.get(op.base_kind)
        if row is None:
            raise Unfit
        reads = [
            (slot, twin(item))
            for slot, value in zip(row.operands.split(), op.inputs, strict=False)
            for item in (
                value.op.inputs if value and value.op and value.op.name == COMBINE else [value]
            )
            if item is not None
        ]
        results = row.results.split()
        types = [*(value.type for value in op.outputs), op.output.type][: len(results)]
        attrs = _attrs(op, row, program) | {INPUT_SLOTS: [slot for slot, _ in reads]}
        name = LEGACY + (row.type or op.base_kind)
        new = builder.add(
            name, [value for _, value in reads], attrs | {OUTPUT_SLOTS: results}, types
        )
        for slot, value in zip(results, new.outputs, strict=True):
            if slot in _UPDATED:
                value.name = reads[_UPDATED[slot]][1].parameter_name or ""
        return new

    graph = builder.finish(*[twin(op.operand(0)) for op in program.graph.fetches])
    places = {
        new.id: program.places[old.id] for old, new in made.items() if old.id in program.places
    }
    feeds = {name: program.feeds[name] for name in graph.inputs}
    return program._replace(graph=graph, feeds=feeds, places=places)


def _attrs(op: Op, row: _Legacy, program: Program) -> dict[str, Any]:
    attrs, signature = dict(op.attrs), signature_of(op.name)
    for slot, value in zip(signature.slots if signature else (), op.inputs, strict=False):
        if slot.setting_dtype and value is not None:
            if value.parameter_name or (array := constant_of(program.graph, value)) is None:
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
