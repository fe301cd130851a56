"""Finds the ops that a user's pins name."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import TypeAlias

import numpy as np

from explorer.analysis.precision.decisions import is_compute
from explorer.errors import ExplorerError
from explorer.ir import Graph, Op
from explorer.ir.op import OpLabel
from explorer.ir.traits import base_kind

Pin: TypeAlias = Op | int | str
Pins: TypeAlias = Pin | Iterable[Pin]

_LABEL = re.compile(r"(?P<kind>[\w.]*)\s*#(?P<id>\d{1,18})")
_NUMBER = re.compile(r"\d{1,18}")
_FORMS = "Give an op such as 'conv2d #12', an op type such as 'matmul', or a layer's name."


def list_pins(given: object) -> tuple[int | str, ...]:
    """One pin or any nesting of them, as values that hold on to no graph."""
    if isinstance(given, Op):
        return (OpLabel.of(given),)
    if isinstance(given, str):
        return (given,)
    if isinstance(given, int | np.integer) and not isinstance(given, bool):
        return (int(given),)
    if isinstance(given, Iterable) and not isinstance(given, bytes):
        return tuple(pin for item in given for pin in list_pins(item))
    raise ExplorerError(f"{given!r} is not a pin. {_FORMS}")


def find_pinned(graph: Graph, pins: Iterable[int | str]) -> tuple[OpLabel, ...]:
    """The compute ops that `pins` name, in program order."""
    ops = [op for op in graph if is_compute(op)]
    found = {op for pin in pins for op in _named(graph, ops, pin)}
    return tuple(OpLabel.of(op) for op in ops if op in found)


def _named(graph: Graph, ops: list[Op], pin: int | str) -> list[Op]:
    if isinstance(pin, int):
        return [_numbered(graph, pin, "")]
    text = pin.strip()
    if label := _LABEL.fullmatch(text):
        return [_numbered(graph, int(label["id"]), label["kind"])]
    found = [op for op in ops if _family(op.kind) == _family(text)]
    found = found or [op for op in ops if _is_in_layer(op, text.strip("/"))]
    if not found and _NUMBER.fullmatch(text):
        return [_numbered(graph, int(text), "")]
    if not found:
        raise ExplorerError(f"The pin {pin!r} matches no op.{_nearest(ops, text)} {_FORMS}")
    return found


def _numbered(graph: Graph, id_: int, kind: str) -> Op:
    op = graph.ops_by_id.get(id_)
    remedy = "Take an op from `trace.placements`."
    if op is None:
        raise ExplorerError(f"There is no op #{id_} when the bf16 placement starts. {remedy}")
    if kind and _family(kind) != _family(op.kind):
        raise ExplorerError(f"There is no {kind} #{id_}. Did you mean {op.label!r}?")
    if not is_compute(op):
        raise ExplorerError(f"{op.label} has no precision of its own to pin. {remedy}")
    return op


def _family(name: str) -> str:
    """An op type, whatever the passes do to its dialect, and whether or not it works in place."""
    kind = base_kind(name) if name.startswith(("pd_op.", "onednn_op.")) or "." not in name else name
    # The squash pass renames a conv2d after it has been placed.
    return "conv2d" if kind == "fused_conv2d" else kind


def _is_in_layer(op: Op, name: str) -> bool:
    """A prefix ends with a whole part of the path: `Linear` is not `Linear_1`."""
    return any(name == layer or fnmatchcase(layer, name) for layer in _enclosing(op.layer))


def _enclosing(layer: str) -> list[str]:
    parts = layer.split("/") if layer else []
    return ["/".join(parts[: count + 1]) for count in range(len(parts))]


def _nearest(ops: list[Op], text: str) -> str:
    layers = dict.fromkeys(layer for op in ops for layer in _enclosing(op.layer))
    names = [*dict.fromkeys(op.kind for op in ops), *layers]
    nearest = [layer for layer in layers if layer.endswith(f"/{text}")]
    nearest = nearest or difflib.get_close_matches(text, names, n=1, cutoff=0.3)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""
