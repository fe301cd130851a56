"""What an entry of the table is handed: a legacy op to read, and a place to build PIR ops."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from explorer.errors import ExplorerError
from explorer.ir import Attrs, Builder, TensorType, Type, Value, VectorType
from explorer.ir.legacy import DTYPES, INPUT_SLOTS, OUTPUT_SLOTS
from explorer.legacy.hints import is_inert

REQUIRED: Any = object()
ONEDNN = "onednn_op."

_PLACEMENTS = ("mkldnn_data_type", "onednn_data_type")
# The variables that oneDNN's passes add are declared as nothing, which reads as this type.
_UNDECLARED = TensorType("bool", ())


class Untranslatable(ExplorerError):
    """The table has no entry for an op, or none for one of its attributes or slots."""


class Malformed(Untranslatable):
    """The op lacks something that Paddle needs too."""


class Site:
    """Keeps track of what the entry has read, so that nothing else is passed over in silence."""

    def __init__(
        self, kind: str, attrs: Attrs, inputs: Sequence[Type], outputs: Sequence[Type]
    ) -> None:
        self.kind = kind
        self.builder = Builder()
        self.operands = [self.builder.add("operand", [], {}, [type_]).output for type_ in inputs]
        self.results: list[Value | None] = [None] * len(outputs)
        self.attr_names = tuple(attrs)
        self._attrs = attrs
        self._types = outputs
        self._unread_attrs = dict(attrs)
        self._unread_slots = dict.fromkeys(attrs[INPUT_SLOTS])

    def attr(self, name: str, default: Any = REQUIRED) -> Any:
        self._unread_attrs.pop(name, None)
        if default is REQUIRED and name not in self._attrs:
            raise Malformed(f"its attribute {name} is missing")
        return self._attrs.get(name, default)

    def ignore(self, *names: str) -> None:
        """Attributes that change no result of this op."""
        for name in names:
            self.attr(name, None)

    def only(self, name: str, *values: Any) -> None:
        """An attribute that PIR has no place for, so it must be absent or one of `values`."""
        if (value := self.attr(name, values[0])) not in values:
            raise Untranslatable(f"{name}={value!r} has no translation")

    def is_placed_in(self, dtype: str) -> bool:
        return any(self._attrs.get(name) == dtype for name in _PLACEMENTS)

    def dtype(self, name: str = "dtype", default: str = "float32") -> str:
        number = self.attr(name, -1)
        return default if number == -1 else DTYPES[number]

    def inputs(self, slot: str) -> list[Value]:
        self._unread_slots.pop(slot, None)
        pairs = zip(self._attrs[INPUT_SLOTS], self.operands, strict=True)
        values = [value for name, value in pairs if name == slot]
        if any(value.type is None for value in values):
            raise Malformed(f"its operand {slot} is not a tensor that any op computes")
        return values

    def optional(self, slot: str) -> Value | None:
        values = self.inputs(slot)
        if len(values) > 1:
            raise Malformed(f"its slot {slot} holds {len(values)} variables, not one")
        return values[0] if values else None

    def input(self, slot: str = "X") -> Value:
        if value := self.optional(slot):
            return value
        raise Malformed(f"its operand {slot} is missing")

    def types(self, slot: str) -> list[Type]:
        return [self._types[index] for index in self._positions(slot)]

    def out(self, slot: str = "Out") -> TensorType:
        (type_,) = self.types(slot)
        return tensor(type_)

    def build(
        self, name: str, inputs: Sequence[Value | None], type_: Type = None, /, **attrs: Any
    ) -> Value:
        """An op on the way to the result. Without `type_`, its type is inferred."""
        return self.builder.add(name, inputs, attrs, None if type_ is None else [type_]).output

    def finish(
        self, name: str, inputs: Sequence[Value | None], slots: str = "Out", /, **attrs: Any
    ) -> None:
        """The op whose results fill `slots`. `Slot?` may be absent, and `Slot*` holds several."""
        if self.is_placed_in("bfloat16"):
            self.ignore(*_PLACEMENTS)
            name = ONEDNN + name.removeprefix(ONEDNN)
            attrs["mkldnn_data_type"] = "bfloat16"
            attrs["force_fp32_output"] = self.attr("force_fp32_output", False)
        op = self.builder.add(name, inputs, attrs, [self._type(slot) for slot in slots.split()])
        for slot, value in zip(slots.split(), op.outputs, strict=True):
            if not self._positions(slot.rstrip("?*")):
                continue
            items = self.builder.add("builtin.split", [value]).outputs if "*" in slot else [value]
            self.give(slot.rstrip("?*"), items)

    def give(self, slot: str, values: Sequence[Value]) -> None:
        for index, value in zip(self._positions(slot), values, strict=False):
            self.results[index] = value

    def combine(self, values: Sequence[Value]) -> Value:
        return self.build("builtin.combine", values)

    def constant(self, value: float, dtype: str = "float32") -> Value:
        return self.build("full", [], value=value, dtype=dtype)

    def int_array(self, values: Sequence[int]) -> Value:
        return self.build("full_int_array", [], value=values)

    def scalar(self, name: str, default: Any, dtype: str, slot: str = "") -> Value:
        """A number that is either an attribute or, if `slot` is filled, computed at run time."""
        value = self.attr(name, default)
        return self.optional(slot) or self.optional(name) or self.constant(value, dtype)

    def computed_ints(self, name: str, *slots: str) -> Value | None:
        """Integers from the first of `slots` that is filled. `Slot*` holds a tensor for each."""
        filled = [(s, values) for s in (*slots, name) if (values := self.inputs(s.rstrip("*")))]
        if not filled:
            return None
        slot, values = filled[0]
        first = tensor(values[0].type)
        if len(values) == 1 and first.shape and "*" not in slot:
            return values[0]
        items = self.combine(values)
        if first.shape or any(value.type != first for value in values):
            return items
        return self.build("stack", [items], TensorType(first.dtype, (len(values),)), axis=0)

    def ints(self, name: str, *slots: str) -> Value:
        values = self.attr(name, [])
        listed = values if isinstance(values, list) else [values]
        return self.computed_ints(name, *slots) or self.int_array(listed)

    def refuse_leftovers(self) -> None:
        for slot in self._unread_slots:
            raise Untranslatable(f"its operand {slot} has no translation")
        for name, value in self._unread_attrs.items():
            if not is_inert(name, value):
                raise Untranslatable(f"{name}={value!r} has no translation")

    def _positions(self, slot: str) -> list[int]:
        return [index for index, name in enumerate(self._attrs[OUTPUT_SLOTS]) if name == slot]

    def _type(self, slot: str) -> Type:
        types = self.types(slot.rstrip("?*"))
        if "*" in slot:
            return VectorType(tuple(types))
        declared = types[0] if types else None
        # Exporters prune results that nothing reads, but PIR wants a type for most.
        return declared or (None if "?" in slot else TensorType("float32", (-1,)))


def tensor(type_: Type) -> TensorType:
    if not isinstance(type_, TensorType):
        raise Untranslatable("it works on a variable that is not a dense tensor")
    return type_


def is_undeclared(value: Value) -> bool:
    return value.type == _UNDECLARED


def shape_of(value: Value) -> tuple[int, ...]:
    return tensor(value.type).shape


def reshaped(value: Value, shape: Sequence[int]) -> TensorType:
    return TensorType(tensor(value.type).dtype, tuple(shape))


def read_attrs(site: Site, defaults: Mapping[str, Any]) -> dict[str, Any]:
    """Attributes that keep their name, or that a function of the site gives."""
    return {
        name: default(site) if callable(default) else site.attr(name, default)
        for name, default in defaults.items()
    }
