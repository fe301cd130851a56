"""PIR text, in Paddle's generic syntax. Values are numbered by id, so lines survive a rewrite."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from explorer.ir.attrs import BOOKKEEPING, format_attr, quoted
from explorer.ir.legacy import INPUT_SLOTS, OUTPUT_SLOTS
from explorer.ir.op import Block, Op, Value

INDENT = "    "


class Line(NamedTuple):
    op: int | None
    text: str


def format_op(op: Op) -> str:
    """One line for the op itself, without its blocks or its bookkeeping attributes."""
    attrs = ",".join(
        f"{name}:{format_attr(value)}"
        for name, value in sorted(op.attrs.items())
        if name not in BOOKKEEPING and name not in (INPUT_SLOTS, OUTPUT_SLOTS)
    )
    results = _in_slots(op.outputs, op.attrs.get(OUTPUT_SLOTS))
    operands = _in_slots(op.inputs, op.attrs.get(INPUT_SLOTS))
    return (
        f"({results}) = {quoted(op.name)} ({operands}) {{{attrs}}}"
        f" : ({_types(op.inputs)}) -> {_types(op.outputs)}"
    ).rstrip()


def format_block(block: Block) -> Iterator[Line]:
    yield Line(None, "{")
    yield from _body(block, INDENT)
    yield Line(None, "}")


def _body(block: Block, indent: str) -> Iterator[Line]:
    for op in block:
        yield Line(op.id, indent + format_op(op) + (" {" if op.blocks else ""))
        for nested in op.blocks:
            if nested.args:
                yield Line(None, f"{indent}^{_names(nested.args)}")
            yield from _body(nested, indent + INDENT)
            yield Line(None, indent + ("}" if nested is op.blocks[-1] else "} else {"))


def _names(values: Iterable[Value | None]) -> str:
    return ", ".join("<<NULL VALUE>>" if value is None else f"%{value.id}" for value in values)


def _in_slots(values: Sequence[Value | None], slots: Sequence[str] | None) -> str:
    """A legacy op's values, each with its slot and its variable: `X=%3 "image"`."""
    if slots is None or len(slots) != len(values):
        return _names(values)
    return ", ".join(
        f"{slot}={_names([value])}" + (f" {quoted(value.name)}" if value and value.name else "")
        for slot, value in zip(slots, values, strict=True)
    )


def _types(values: Iterable[Value | None]) -> str:
    return ", ".join(str((value and value.type) or "<<NULL TYPE>>") for value in values)
