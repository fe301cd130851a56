"""A printed program to a graph."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from explorer.building import Maker
from explorer.errors import ExplorerError
from explorer.formats.decoding import UNDECODED
from explorer.formats.ends import fetch_unread_results, require_sound_ends
from explorer.formats.pir_reader import check_structure
from explorer.formats.text.dumps import Dump, split_dumps
from explorer.formats.text.syntax import OpText, read_op
from explorer.ir import Array, Graph, Op, TensorType, Type, Value
from explorer.ir.builder import full_name
from explorer.ir.infer import complete_attrs
from explorer.ir.op import types_of
from explorer.ir.traits import PARAMETER
from explorer.ir.types import FLOAT_NAMES
from explorer.limits import require_few_ops

# Text gives no attribute's width. Paddle widens those of a version 1 file as it loads one.
_VERSION = 1

_MALFORMED = (ValueError, LookupError, TypeError, OverflowError, RecursionError, ExplorerError)

# What lowering adds to an op, when it replaces the name by that of a generic kernel call.
_KERNEL_ATTRS = {
    "data_format_tensors",
    "dynamic_fallback",
    "extra_args",
    "is_inplace",
    "is_onednn_only",
    "kernel_key",
    "kernel_name",
    "op_name",
    "skip_transform_inputs",
}


def parse(text: str, name: str = "graph") -> Graph:
    """The graph that PIR text describes. Dialects, attributes and types may be left out."""
    if not isinstance(text, str):
        raise ExplorerError(f"parse takes text, not {type(text).__name__}. For a file, use load.")
    try:
        graph = read_dump(next(iter(split_dumps(text)), Dump()), name)
        require_sound_ends(graph)
    except ExplorerError as error:
        raise ExplorerError(f"Cannot read the text of {name}: {error}.") from None
    return graph


def read_dump(dump: Dump, name: str) -> Graph:
    """An error says what is wrong and on which line, but not in which file."""
    if not dump.lines:
        raise ExplorerError('it holds no PIR op, such as (%1) = "pd_op.relu" (%0) {}')
    if not dump.is_whole:
        raise ExplorerError(f"it is cut off after line {dump.lines[-1][0]}, inside a block")
    require_few_ops(len(dump.lines))
    reader = _Reader(Graph(name, _VERSION))
    for number, line in dump.lines:
        if not line.isascii() and re.search(f"[{UNDECODED}]", line):
            raise ExplorerError(f"line {number} is not UTF-8. Save the text as UTF-8")
        try:
            reader.read(line)
        except _MALFORMED as error:
            problem = f"it has no attribute {error}" if isinstance(error, KeyError) else error
            problem = str(problem).removesuffix(".")
            raise ExplorerError(f"line {number} is malformed: {problem}") from None
    fetch_unread_results(reader.graph)
    reader.graph.seedable = frozenset(_seedable(reader.graph))
    return reader.graph


class _Reader:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.block = graph.block
        self.values: dict[str, Value] = {}
        self.last: Op | None = None

    def read(self, line: str) -> None:
        if line.startswith("^"):
            self._define(re.findall(r"%\w+", line), self.block.args)
        elif line == "{":
            self._enter(self.last, 0)
        elif line.startswith("}"):
            owner = self.block.parent
            self.block = owner.block if owner else self.block
            if line != "}":
                self._enter(owner, 1)
        else:
            text = read_op(line)
            self.last = self._add(text)
            if text.opens_block:
                self._enter(self.last, 0)

    def _enter(self, op: Op | None, index: int) -> None:
        if op is None or index >= len(op.blocks):
            raise ValueError("it opens a block where no op has one")
        self.block = op.blocks[index]

    def _add(self, text: OpText) -> Op:
        inputs = [None if name is None else self._value(name) for name in text.operands]
        name, attrs = _plain_op(text)
        types = text.types
        if name == "pd_op.data" and "shape" not in attrs and types:
            attrs |= _data_attrs(types[0])
        blocks: list[list[Type]] = [[]] * text.opens_block
        if name == "pd_op.while":
            blocks, types = [types_of(inputs[1:])], types or types_of(inputs[1:])
        elif name == "pd_op.if":
            blocks, types = [[], []], types or []
        if types is None and blocks:
            raise ValueError("it opens a block, so it needs -> and its result types")
        if types is None:
            op = Maker(self.graph, self._append, _no_weight).make(name, inputs, attrs)
            # Results that the line does not name, such as a dropout's mask, are still there.
            text.results.extend(f"unnamed {n}" for n in range(len(text.results), len(op.outputs)))
        else:
            op = self._append(name, inputs, complete_attrs(name, attrs), types, blocks)
        check_structure(op)
        self._define(text.results, op.outputs)
        return op

    def _append(
        self,
        name: str,
        inputs: Sequence[Value | None],
        attrs: dict[str, Any],
        types: Sequence[Type],
        blocks: Sequence[Sequence[Type]] = (),
    ) -> Op:
        return self.graph.insert(self.graph.new_op(name, inputs, attrs, types, self.block, blocks))

    def _value(self, name: str) -> Value:
        if name not in self.values:
            raise ValueError(f"it reads {name[:40]}, which no earlier op defines")
        return self.values[name]

    def _define(self, names: list[str], values: tuple[Value, ...]) -> None:
        if len(names) != len(values):
            raise ValueError(f"it names {len(names)} values where there are {len(values)}")
        self.values.update(zip(names, values, strict=True))


def _no_weight(name: str, array: Array) -> Value:
    raise ValueError("text holds no weights")


def _plain_op(text: OpText) -> tuple[str, dict[str, Any]]:
    """The op that a lowered kernel call or a folded constant stands for."""
    attrs = text.attrs
    if "kernel_key" in attrs:
        return str(attrs["op_name"]), {k: v for k, v in attrs.items() if k not in _KERNEL_ATTRS}
    if text.name == "builtin.constant" and isinstance(attrs.get("value"), str):
        return PARAMETER, {"parameter_name": attrs["value"]}
    short = {"parameter": PARAMETER, "combine": "builtin.combine", "yield": "cf.yield"}
    return short.get(text.name) or full_name(text.name), attrs


def _data_attrs(type_: Type) -> dict[str, Any]:
    return {"shape": type_.shape, "dtype": type_.dtype} if isinstance(type_, TensorType) else {}


def _seedable(graph: Graph) -> list[str]:
    """Any floats will do for a weight, but not for sizes, or for scales that must agree."""
    return [
        op.output.label
        for op in graph.find(PARAMETER)
        if op.output.dtype in FLOAT_NAMES
        and not any("quantize" in use.op.kind and use.operand for use in op.output.uses)
    ]
