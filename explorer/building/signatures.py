"""What Paddle expects of a `pd_op`. Most is read off the op's kernel; the tables hold the rest."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from explorer.executor.call import find_kernel
from explorer.ir import Attrs, Op, TensorType, Type
from explorer.ir.attrs import CPU, Double, DType, Int64
from explorer.ir.traits import (
    base_kind,
)

_FLOAT_MAX = 3.4028234663852886e38

# Settings that PIR holds as an op's last operands, by Paddle's names. None means no default.
_SETTINGS: dict[str, dict[str, Any]] = {
    **{kind: {"axis": []} for kind in ("sum", "mean", "max", "min", "prod", "squeeze")},
    **{kind: {"axis": 0} for kind in ("concat", "gather", "split_with_num")},
    **{kind: {"axis": -1} for kind in ("argmax", "argmin", "cumsum")},
    **{kind: {"shape": None} for kind in ("reshape", "expand")},
    **{f"{kind}2d_transpose": {"output_size": []} for kind in ("conv", "depthwise_conv")},
    "clip": {"min": -_FLOAT_MAX, "max": _FLOAT_MAX},
    "dropout": {"p": 0.5},
    "full_like": {"value": None},
    "one_hot": {"num_classes": None},
    "pad": {"pad_value": 0.0},
    "pad3d": {"paddings": None},
    "pool2d": {"kernel_size": None},
    "roll": {"shifts": None},
    "scale": {"scale": 1.0},
    "slice": {"starts": None, "ends": None},
    "split": {"sections": None, "axis": 0},
    "strided_slice": {"starts": None, "ends": None, "strides": None},
    "tile": {"repeat_times": None},
    "topk": {"k": 1},
    "unsqueeze": {"axis": None},
}
_FLOAT_SETTINGS = {"clip", "dropout", "full_like", "pad", "scale"}

# A kernel may serve several ops, or older programs, and so name attributes that this op lacks.
_FOREIGN = {
    **dict.fromkeys(("mean", "max", "min", "amax", "amin", "all", "any"), "reduce_all"),
    **dict.fromkeys(("memcpy", "memcpy_d2h", "memcpy_h2d"), "dst_layout"),
    **dict.fromkeys(("swish", "silu"), "beta"),
    "bmm": "transpose_x transpose_y",
    "relu6": "threshold",
    "unbind": "num",
}
_WIDE = {
    **dict.fromkeys(("amax", "amin", "any"), "axis"),
    **dict.fromkeys(("pool2d", "pool3d"), "kernel_size strides paddings"),
    **dict.fromkeys(("set_value", "set_value_with_tensor"), "axes decrease_axes shape values"),
    **dict.fromkeys(("repeat_interleave", "repeat_interleave_with_tensor_index"), "output_size"),
    "assign_value": "values",
    "embedding": "padding_idx",
    "expand_as": "target_shape",
    "full_batch_size_like": "value",
    "group_norm": "epsilon",
    "leaky_relu": "negative_slope",
    "pad3d": "pad_value",
    "slice": "axes infer_flags decrease_axis",
    "softplus": "beta threshold",
}
_OWN_DEFAULTS: dict[str, Attrs] = {
    **{
        kind: {"strides": [1] * 3, "paddings": [0] * 3, "data_format": "NCDHW"}
        | ({"dilations": [1] * 3} if "conv" in kind else {})
        for kind in ("conv3d", "conv3d_transpose", "pool3d")
    },
    "dropout": {"is_test": True},
}

# Results that only training reads. No kernel computes them, but Paddle counts them.
_BYTES, _FLOATS = TensorType("uint8", (-1,)), TensorType("float32", (-1,))
_SPARE_RESULTS: dict[str, tuple[Type, ...]] = {
    "batch_norm": (_FLOATS, _FLOATS, _FLOATS, _FLOATS, _BYTES),
    "dequantize_linear": (None, None, None),
    "dropout": (_BYTES,),
    "group_norm": (_FLOATS, _FLOATS),
    "instance_norm": (_FLOATS, _FLOATS),
    "quantize_linear": (None, None, None),
    "rnn": (_BYTES, None, _BYTES),
}


class Slot(NamedTuple):
    """An operand. A `setting` configures the op, and may be given by name."""

    name: str
    holds_sizes: bool
    is_optional: bool
    setting_dtype: str | None = None
    default: Any = None


class Signature(NamedTuple):
    kind: str
    slots: tuple[Slot, ...]
    defaults: Attrs

    def complete(self, attrs: Attrs) -> dict[str, Any]:
        """`attrs` with the defaults added, and each in the kind that Paddle reads."""
        given = {**self.defaults, **attrs}
        for name, default in self.defaults.items():
            if type(default) is float and type(given[name]) is int:
                given[name] = float(given[name])
        for name in given.keys() & _WIDE.get(self.kind, "").split():
            given[name] = _widened(given[name])
        if isinstance(given.get("out_dtype"), str):
            given["out_dtype"] = DType(given["out_dtype"])
        return given

    def with_spare_results(self, types: list[Type]) -> list[Type]:
        return [*types, *_SPARE_RESULTS.get(self.kind, ())[len(types) - 1 :]]


@cache
def signature_of(name: str) -> Signature | None:
    kernel = find_kernel(Op(0, name, {}))
    if kernel is None or not name.startswith("pd_op."):
        return None
    kind = base_kind(name)
    return Signature(kind, _slots(kind, kernel.function), _defaults(kind, kernel.function))


def _slots(kind: str, function: Callable[..., Any]) -> tuple[Slot, ...]:
    slots = []
    for p in inspect.signature(function).parameters.values():
        if p.kind is p.POSITIONAL_OR_KEYWORD:
            annotation = str(p.annotation)
            slots.append(Slot(p.name, "Ints" in annotation, "None" in annotation))
    settings = _SETTINGS.get(kind, {})
    dtype = "float32" if kind in _FLOAT_SETTINGS else "int64" if "arg" in kind else "int32"
    for index, (name, default) in enumerate(settings.items(), len(slots) - len(settings)):
        slots[index] = Slot(name, slots[index].holds_sizes, False, dtype, default)
    # The kernel's last operand is an attribute of these ops, or belongs to an in-place twin.
    short = "amax amin all any logsumexp pool3d conv3d_transpose assign share_data"
    if kind == "depthwise_conv2d":
        return tuple(slots[:2])
    return tuple(slots[:-1] if kind in short.split() else slots)


def _defaults(kind: str, function: Callable[..., Any]) -> Attrs:
    foreign = {*_FOREIGN.get(kind, "").split(), *_SETTINGS.get(kind, ())}
    defaults = {
        p.name.removesuffix("_"): CPU if p.name == "place" else p.default
        for p in inspect.signature(function).parameters.values()
        if p.kind is p.KEYWORD_ONLY
        and p.default is not p.empty
        and p.name not in foreign
        and not p.name.startswith("fuse")
    }
    known = {name: value for name, value in defaults.items() if value is not None}
    return {**known, **_OWN_DEFAULTS.get(kind, {})}


def _widened(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_widened(item) for item in value]
    return Double(value) if isinstance(value, float) else Int64(value)
