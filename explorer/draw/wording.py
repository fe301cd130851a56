"""The short texts of a drawing: types, constants and what changed in an op."""

from __future__ import annotations

from typing import NamedTuple

from explorer.ir import BOOKKEEPING, Op, OpState, Scale, TensorType, Type, Value, VectorType
from explorer.ir.attrs import format_attr
from explorer.ir.types import SHORT_NAMES

ABSENT = "unset"


class Difference(NamedTuple):
    """`old` or `new` is None where an attribute is absent."""

    what: str
    old: str | None
    new: str | None


def clipped(text: str, length: int) -> str:
    """One printable line of at most `length` characters. XML cannot hold control characters."""
    short = text if len(text) <= length else f"{text[: length - 1]}…"
    if short.isprintable():
        return short
    return "".join(char if char.isprintable() else "�" for char in short)


def short_name(name: str) -> str:
    """Long names differ at both ends, as in `conv2d_3.tmp_0@scale`, so the middle goes."""
    return name if len(name) <= 24 else f"{name[:12]}…{name[-11:]}"


def type_text(type_: Type) -> str:
    if isinstance(type_, TensorType):
        sizes = "×".join("?" if size < 0 else str(size) for size in type_.shape)
        return f"{sizes} {SHORT_NAMES.get(type_.dtype, type_.dtype)}".strip()
    if isinstance(type_, VectorType):
        dtypes = dict.fromkeys(type_text(item).rpartition(" ")[2] for item in type_.items)
        return f"list of {len(type_.items)} {'/'.join(dtypes)}".strip()
    return "none" if type_ is None else str(type_)


def scale_text(scale: Scale) -> str:
    if len(scale.values) == 1:
        return f"scale {scale.values[0]:.4g}"
    return f"{len(scale.values)} scales"


def attr_text(value: object) -> str:
    return value if isinstance(value, str) and value.isidentifier() else format_attr(value)


def source_text(op: Op | OpState) -> str:
    """What an op without operands gives: a parameter's name, an input's, or a constant."""
    for name in ("parameter_name", "name"):
        if name in op.attrs:
            return short_name(str(op.attrs[name]))
    value = op.attrs.get("value")
    return "" if value is None else f"{value:.6g}" if isinstance(value, float) else attr_text(value)


def folded_text(value: Value, role: str) -> str:
    """An operand that is written inside its user. Its `role`, if it has one, replaces its name."""
    if value.op is None:
        return f"block argument {value.label}"
    lead = f"{role}: " if role else ""
    if value.op.inputs:
        return f"{lead or 'fixed '}{type_text(value.type)}"
    if value.parameter_name is None:
        return f"{lead or 'const '}{source_text(value.op)}"
    return f"{lead or f'{short_name(value.parameter_name)} '}{type_text(value.type)}"


def differences(before: OpState, after: OpState) -> list[Difference]:
    """Its name, result types and attributes, those that had a value and still have one first."""
    found = []
    if before.name != after.name:
        found.append(Difference("op", before.name, after.name))
    for index, (old, new) in enumerate(zip(before.outputs, after.outputs, strict=False)):
        if old.type != new.type:
            what = "result" if len(after.outputs) == 1 else f"result {index}"
            found.append(Difference(what, type_text(old.type), type_text(new.type)))
    for name in sorted({*before.attrs, *after.attrs} - BOOKKEEPING):
        was, now = (attr_text(s.attrs[name]) if name in s.attrs else None for s in (before, after))
        if was != now:
            found.append(Difference(name, was, now))
    return sorted(found, key=lambda each: each.old is None or each.new is None)
