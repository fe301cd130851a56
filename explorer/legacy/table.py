"""The table of translations, and the short forms in which most entries are written."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

from explorer.ir import Attrs, Op, Type, Value
from explorer.ir.attrs import Double, Int64
from explorer.ir.op import types_of
from explorer.legacy.site import REQUIRED, Malformed, Site, Untranslatable, read_attrs

Entry: TypeAlias = Callable[[Site], None]
Getter: TypeAlias = Callable[[Site], Any]

TABLE: dict[str, Entry] = {}


class Translation(NamedTuple):
    """PIR `ops` in a graph of their own, whose `operands` and `results` are the legacy op's."""

    operands: Sequence[Value]
    ops: Sequence[Op]
    results: Sequence[Value | None]


@dataclass(frozen=True)
class _Request:
    """Attributes are never changed, only replaced, so their identity stands for their content."""

    kind: str
    inputs: tuple[Type, ...]
    outputs: tuple[Type, ...]
    identity: int
    attrs: Attrs = field(compare=False)


def translate(op: Op) -> Translation:
    if op.kind not in TABLE:
        raise Untranslatable(f"the translation table has no entry for {op.kind}")
    inputs, outputs = tuple(types_of(op.inputs)), tuple(types_of(op.outputs))
    translation = _translate(_Request(op.kind, inputs, outputs, id(op.attrs), op.attrs))
    for value, result in zip(op.outputs, translation.results, strict=True):
        if value.use_count and (result is None or result.type is None):
            raise Untranslatable(f"its result {value.label} is read, but PIR has no such result")
    return translation


@lru_cache(maxsize=4096)
def _translate(request: _Request) -> Translation:
    try:
        site = Site(request.kind, request.attrs, request.inputs, request.outputs)
        TABLE[request.kind](site)
    except (LookupError, TypeError, ValueError, ArithmeticError):
        raise Malformed("its attributes or slots are malformed") from None
    site.refuse_leftovers()
    return Translation(site.operands, site.builder.graph.ops[len(site.operands) :], site.results)


def entry(*kinds: str) -> Callable[[Entry], Entry]:
    def register(function: Entry) -> Entry:
        TABLE.update(dict.fromkeys(kinds, function))
        return function

    return register


def direct(
    kinds: str,
    operands: Sequence[str | Getter] = ("X",),
    results: str = "Out",
    /,
    *,
    to: str = "",
    ignore: str = "",
    only: Mapping[str, Any] | None = None,
    **attrs: Any,
) -> None:
    """Legacy ops that each become one PIR op, called `to` if the name changes.

    An operand is a slot, where `Slot?` may be empty and `Slot*` holds several. An attribute is
    given by its default. Either may be a function of the site instead. The attributes in `ignore`
    change nothing, and those in `only` have a translation at that one value.
    """

    @entry(*kinds.split())
    def translate_directly(site: Site) -> None:
        site.ignore(*ignore.split())
        for name, value in (only or {}).items():
            site.only(name, value)
        inputs = [each(site) if callable(each) else _operand(site, each) for each in operands]
        site.finish(to or site.kind, inputs, results, **read_attrs(site, attrs))


def _operand(site: Site, slot: str) -> Value | None:
    name = slot.rstrip("?*")
    if "*" in slot:
        return site.combine(site.inputs(name))
    return site.optional(name) if "?" in slot else site.input(name)


def was(name: str, default: Any = REQUIRED) -> Getter:
    """An attribute that had another name."""
    return lambda site: site.attr(name, default)


def long(name: str, default: Any = REQUIRED) -> Getter:
    return lambda site: Int64(site.attr(name, default))


def longs(name: str, default: Any = ()) -> Getter:
    return lambda site: [Int64(item) for item in site.attr(name, default)]


def double(name: str, default: Any = REQUIRED) -> Getter:
    return lambda site: Double(site.attr(name, default))


def fixed(value: Any) -> Getter:
    """An attribute that the legacy op does not have."""
    return lambda _: value


def ints(name: str, *slots: str) -> Getter:
    return lambda site: site.ints(name, *slots)


def scalar(name: str, default: Any, dtype: str, slot: str = "") -> Getter:
    return lambda site: site.scalar(name, default, dtype, slot)


def dtype(name: str = "dtype", default: str = "float32") -> Getter:
    return lambda site: site.dtype(name, default)
