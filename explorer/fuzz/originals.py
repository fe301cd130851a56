"""Sketches of the matches in a real model, from which a challenge starts."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from explorer.executor.signature import signature_of
from explorer.fuzz.forms import vary_the_rest
from explorer.fuzz.leaves import SOURCE, VALUES, Leaf
from explorer.fuzz.site import CONSTANT, INPUT, WEIGHT, Site, Unfit, Want, can_make
from explorer.fuzz.sketch import IN_PLACE, KIND, ORIGINAL, RANK, ROOT, WHOLE, Key, Place, Sketch
from explorer.ir import BOOKKEEPING, Array, Op, Value
from explorer.ir.traits import COMBINE, is_in_place


@dataclass(frozen=True, eq=False)
class Original:
    """A value of the model, with what it held. With `operands`, its op is copied too."""

    value: Value
    array: Array
    operands: tuple[Original | list[Original] | None, ...] | None

    @property
    def op(self) -> Op:
        assert self.value.op is not None
        return self.value.op

    @property
    def source(self) -> str:
        if self.value.parameter_name:
            return WEIGHT
        return CONSTANT if self.value.op and self.op.kind == "full" else INPUT

    @property
    def want(self) -> Want:
        # Other integers might be out of range, and other sizes would not fit.
        is_fixed = self.array.dtype == np.int64 and self.operands is None
        return Want(self.array.shape, self.array.dtype.name, source=self.source, is_fixed=is_fixed)

    def leaf(self, source: str) -> Leaf:
        declared = self.value.shape if source == INPUT else None
        return Leaf(source, self.array, self.array.shape if declared is None else declared)

    def fill(self, site: Site) -> None:
        """As a form does."""

        def made(each: Original) -> Value:
            site.tensors += 1
            return site.make((*site.place, site.tensors - 1), each.want).value

        for operand in self.operands or ():
            if operand is None:
                site.operands.append(None)
                site.tensors += 1
            else:
                is_list = isinstance(operand, list)
                site.operands.append([*map(made, operand)] if is_list else made(operand))  # type: ignore[arg-type]
        attrs = {k: v for k, v in self.op.attrs.items() if k not in BOOKKEEPING}
        vary_the_rest(site, attrs)
        site.attrs = attrs | site.attrs


def sketch_of(ops: Collection[Op], array_of: Callable[[Value], Array | None]) -> Sketch | None:
    """The last of `ops`, with those that lead to it. None if one of them has no tensor."""
    known: dict[Value, Original] = {}

    def original(value: Value) -> Original:
        if value not in known:
            op, array = value.op, array_of(value)
            if array is None:
                raise Unfit
            is_copied = op is not None and value is op.output and is_wanted(op)
            operands = tuple(map(operand, op.inputs)) if op and is_copied else None
            known[value] = Original(value, array, operands)
        return known[value]

    def is_wanted(op: Op) -> bool:
        return op.kind == "full_int_array" or (op in ops and any(op.inputs) and not op.blocks)

    def operand(value: Value | None) -> Original | list[Original] | None:
        if value is not None and value.op is not None and value.op.name == COMBINE:
            return [original(item) for item in value.op.inputs if item is not None]
        return None if value is None or value.type is None else original(value)

    try:
        last = max((op for op in ops if op.outputs), key=lambda op: op.position, default=None)
        return None if last is None else Sketch(dict(_entries(original(last.output), ROOT)))
    except Unfit:
        return None


def _entries(original: Original, place: Place) -> Iterator[tuple[Key, Hashable]]:
    yield (place, ORIGINAL), original
    if original.operands is not None:
        yield (place, KIND), original.op.base_kind
        lists = (each if isinstance(each, list) else [each] for each in original.operands)
        for index, item in enumerate(chain.from_iterable(lists)):
            if item is not None:
                yield from _entries(item, (*place, index))


def loosened(sketch: Sketch) -> Sketch:
    """The same ops and attributes as far as the forms offer them, at small sizes."""
    entries: dict[Key, Hashable] = {}
    for (place, _), label in sketch.entries.items():
        if isinstance(label, Original):
            entries |= {(place, key): value for key, value in _choices(label)}
            entries |= {(WHOLE, RANK): label.array.ndim} if place == ROOT else {}
    for (place, name), label in sketch.entries.items():
        if name != ORIGINAL and (name != KIND or can_make(str(label))):
            entries[place, name] = label
    return Sketch(entries)


def _choices(original: Original) -> Iterator[tuple[str, Hashable]]:
    if original.operands is None:
        yield SOURCE, original.source
        if original.array.size and (original.array == original.array.flat[0]).all():
            yield VALUES, float(original.array.flat[0])
        return
    yield IN_PLACE, is_in_place(original.op.name)
    yield from ((name, _label(value)) for name, value in original.op.attrs.items())
    signature = signature_of(f"pd_op.{original.op.base_kind}")
    for slot, operand in zip(signature.slots if signature else (), original.operands, strict=False):
        if slot.setting_dtype and isinstance(operand, Original) and operand.array.size:
            numbers = operand.array.ravel().tolist()
            yield slot.name, tuple(numbers) if slot.holds_sizes else numbers[0]


def _label(value: Any) -> Hashable:
    return tuple(map(_label, value)) if isinstance(value, list) else value
