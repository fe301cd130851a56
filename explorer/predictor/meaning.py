"""What a program computes, in a form that two versions of Paddle spell alike."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Mapping
from typing import Any

from explorer.errors import ExplorerError
from explorer.executor.call import prepare
from explorer.ir import BOOKKEEPING, Graph, Op
from explorer.ir.attrs import as_float32
from explorer.ir.legacy import LEGACY
from explorer.ir.traits import INPUT_OPS, LAYOUT, OUTPUT_OPS, is_plumbing
from explorer.legacy import translate

_PRECISIONS = ("bfloat16", "int8")


def meaning_of(op: Op) -> Hashable:
    """The op's kind, precision and attributes, less those that change no result.

    Working in place is left out too. Where that does harm, a step is wrong.
    """
    precision = next(
        (v for k, v in op.attrs.items() if "data_type" in k and v in _PRECISIONS), None
    )
    is_onednn = op.name.startswith("onednn_op.") or any(
        op.attrs.get(flag) for flag in ("use_mkldnn", "use_onednn")
    )
    try:
        steps = translate(op).ops if op.name.startswith(LEGACY) and not op.blocks else [op]
        calls = [(step.base_kind, prepare(step)) for step in steps]
        attrs: Hashable = tuple(
            (kind, _plain({**(call.kernel.function.__kwdefaults__ or {}), **call.attrs}))
            for kind, call in calls
        )
    except ExplorerError:
        # With no kernel to say which attributes matter, an empty one is taken for an absent one.
        attrs = _plain({k: v for k, v in op.attrs.items() if v and k not in BOOKKEEPING})
    return op.base_kind, is_onednn, precision, attrs


def differing_ops(first: Graph, second: Graph) -> tuple[list[Op], list[Op]]:
    """The ops of each that the other lacks. An op is known by its meaning and its sources."""
    keys = [{op: _key(op) for op in graph if _computes(op)} for graph in (first, second)]
    found = []
    for own, other in (keys, keys[::-1]):
        spare = Counter(other.values())
        unpaired = []
        for op, key in own.items():
            spare[key] -= 1
            unpaired += [op] * (spare[key] < 0)
        found.append(unpaired)
    return found[0], found[1]


def _computes(op: Op) -> bool:
    is_end = op.name in INPUT_OPS | OUTPUT_OPS
    return not (is_end or op.name == LAYOUT or is_plumbing(op.name))


def _key(op: Op) -> Hashable:
    sources = []
    for value in op.inputs:
        while value and value.op and value.op.name == LAYOUT:
            value = value.op.inputs[0]
        if value and value.op and _computes(value.op):
            sources.append(value.op.base_kind)
    return meaning_of(op), tuple(sorted(sources))


def _plain(value: Any) -> Hashable:
    """Versions differ in the width of numbers, and in the type of a constant."""
    if isinstance(value, Mapping):
        return tuple(sorted((key, _plain(item)) for key, item in value.items()))
    if isinstance(value, list | tuple):
        return tuple(map(_plain, value))
    return repr(as_float32(value)) if isinstance(value, int | float) else str(value)
