"""A small program on one line, as in `relu(add(conv2d(x, w), w1))`."""

from __future__ import annotations

from typing import Any

from explorer.fuzz.legacy import usual_attrs
from explorer.ir import BOOKKEEPING, Graph, Op, Value
from explorer.ir.legacy import INPUT_SLOTS, OUTPUT_SLOTS
from explorer.ir.traits import COMBINE, PACKING_OPS
from explorer.passes.onednn.fused_ops import NEUTRAL_ATTRS
from explorer.passes.onednn_ops import EXTRA_ATTRS

_UNSHOWN = BOOKKEEPING | {INPUT_SLOTS, OUTPUT_SLOTS, "place"}


def formula(graph: Graph) -> str:
    """Attributes at their defaults are left out. A value that is read twice gets a name."""
    names: dict[Op, str] = {}

    def of(value: Value | None) -> str:
        if value is None or (op := value.op) is None:
            return "None"
        if value.own_name and not op.inputs:
            return value.label
        text = names.get(op) or call(op)
        is_shared = sum(each.use_count for each in op.outputs) > 1 and op.name != COMBINE
        if is_shared and op.inputs and op not in names:
            names[op] = f"v{len(names) + 1}"
            text = f"({names[op]} := {text})"
        has_several = op.name == "builtin.split" or any(each.use_count for each in op.outputs[1:])
        return f"{text}[{op.outputs.index(value)}]" if has_several else text

    def call(op: Op) -> str:
        if op.kind in ("full", "full_int_array"):
            is_number = op.kind != "full" or op.attrs["shape"] in ([], [1])
            number = _text(op.attrs["value"])
            return number if is_number else f"full({_text(op.attrs['shape'])}, {number})"
        operands = [*map(of, op.inputs)]
        while operands[-1:] in (["None"], ["[]"]):
            operands.pop()
        if op.name in PACKING_OPS:
            return f"[{', '.join(operands)}]" if op.name == COMBINE else operands[0]
        neutral = EXTRA_ATTRS.get(op.kind, {}) | NEUTRAL_ATTRS.get(op.kind, {})
        usual = {name: _text(value) for name, value in (neutral | usual_attrs(op.name)).items()}
        attrs = (
            f"{name}={_text(value)}"
            for name, value in op.attrs.items()
            if name not in _UNSHOWN and _text(value) != usual.get(name)
        )
        return f"{op.kind}({', '.join([*operands, *attrs])})"

    outputs = ", ".join([of(op.inputs[0]) for op in graph.fetches])
    sources = (op.output for op in graph if not op.inputs and op.output.own_name)
    shapes = ", ".join(f"{value.label}: {_type_of(value, graph)}" for value in sources)
    return f"{outputs}, with {shapes}" if shapes else outputs


def _type_of(value: Value, graph: Graph) -> str:
    words = [str(list(value.shape or ()))] + [str(value.dtype)] * (value.dtype != "float32")
    held = graph.weights.get(value.parameter_name or "")
    if held is not None and held.size and (held == held.flat[0]).all():
        words.append(f"filled with {_text(held.flat[0].item())}")
    elif held is not None and held.dtype.kind == "i" and held.size <= 6:
        words.append(f"holding {held.tolist()}")
    return " ".join(words)


def _text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_text, value))}]"
    if isinstance(value, str):
        return f'"{value}"'
    return f"{value:g}" if isinstance(value, float) else str(value)
