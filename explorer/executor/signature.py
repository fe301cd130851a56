"""An op's operands and attributes, from its kernel's types and declaration.

The builder makes ops that fit a signature, and the checker finds those that do not.
"""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, NamedTuple, Union, get_args, get_origin, get_type_hints

import numpy as np

from explorer.executor.call import find_kernel
from explorer.executor.registry import Kernel, Role
from explorer.ir import Attrs, Op, TensorType, VectorType
from explorer.ir.attrs import Double, DType, Int64
from explorer.ir.types import OpaqueType

_SETTING_DTYPES = {float: "float32", Int64: "int64", int: "int32", list: "int32"}
# The values that will do for each kind of attribute.
_ADMITTED: dict[type, Any] = {bool: int, int: int, float: int | float, str: str, DType: str}


class Slot(NamedTuple):
    """An operand, with the IR `types` that it takes. One with a `setting_dtype` is `named`."""

    name: str
    types: tuple[type, ...] = (object,)
    is_optional: bool = False
    holds_sizes: bool = False
    roles: frozenset[Role] = frozenset()
    setting_dtype: str | None = None
    default: Any = None


class Attribute(NamedTuple):
    """`kind` is that of the value, or of each item of a list."""

    kind: type
    is_list: bool
    is_required: bool
    is_always_written: bool
    is_wide: bool

    def admits(self, value: Any) -> bool:
        items, kinds = value if self.is_list else [value], _ADMITTED.get(self.kind, object)
        return isinstance(items, list) and all(isinstance(item, kinds) for item in items)


class Signature(NamedTuple):
    """The kernel reads `operands` and `attrs`. A new op is given `slots` and `defaults`."""

    operands: tuple[Slot, ...]
    is_variadic: bool
    attrs: dict[str, Attribute]
    slots: tuple[Slot, ...]
    defaults: Attrs

    def complete(self, attrs: Attrs) -> dict[str, Any]:
        """`attrs` with the defaults added, and each in the kind that Paddle reads."""
        given = {**self.defaults, **attrs}
        for name in given.keys() & self.attrs.keys():
            if type(self.defaults.get(name)) is float and type(given[name]) is int:
                given[name] = float(given[name])
            if self.attrs[name].is_wide:
                given[name] = _widened(given[name], self.attrs[name].kind)
            if self.attrs[name].kind is DType and isinstance(given[name], str):
                given[name] = DType(given[name])
        return given


def signature_of(name: str) -> Signature | None:
    """Only of a `pd_op`, since oneDNN's form of an op has other attributes."""
    kernel = find_kernel(Op(0, name, {}))
    return describe(kernel) if kernel and name.startswith("pd_op.") else None


@cache
def describe(kernel: Kernel) -> Signature:
    """Hints are resolved here, on first use, so that importing the kernels stays quick."""
    hints, declared = get_type_hints(kernel.function, include_extras=True), kernel.declared
    parameters = inspect.signature(kernel.function).parameters.values()
    named, lacks = declared.get("named", {}), declared.get("lacks", "").split()
    written, wide = declared.get("always_written", "").split(), declared.get("wide", "").split()
    operands, attrs, defaults = [], {}, {}
    for p in parameters:
        name, forms = p.name.removesuffix("_"), _forms(hints.get(p.name, Any))
        if p.kind is p.POSITIONAL_OR_KEYWORD:
            operands.append(_slot(name, forms))
        elif p.name in kernel.attrs:
            kind, is_required = _kind(forms), p.default is p.empty
            attrs[name] = Attribute(kind, list in forms, is_required, name in written, name in wide)
            # Only oneDNN's passes write the attributes that start with "fuse".
            is_own = name not in (*lacks, *named) and not name.startswith("fuse")
            if is_own and not is_required and p.default is not None:
                defaults[name] = p.default
    slots = [slot for slot in operands if slot.name not in lacks]
    for index, (name, default) in enumerate(named.items(), len(slots) - len(named)):
        kind, default = (default, None) if isinstance(default, type) else (type(default), default)
        slots[index] = slots[index]._replace(
            name=name, is_optional=False, setting_dtype=_SETTING_DTYPES[kind], default=default
        )
    is_variadic = any(p.kind is p.VAR_POSITIONAL for p in parameters)
    defaults |= declared.get("defaults", {})
    return Signature(tuple(operands), is_variadic, attrs, tuple(slots), defaults)


def _forms(hint: Any) -> set[Any]:
    """The classes and roles in a hint, however it is spelled. A list of arrays is just `list`."""
    hint = getattr(hint, "__value__", hint)
    origin, args = get_origin(hint) or hint, get_args(hint)
    if origin is Annotated:
        return _forms(args[0]) | {each for each in args[1:] if isinstance(each, Role)}
    if origin in (Union, UnionType):
        return {form for each in args for form in _forms(each)}
    if origin in (list, Sequence):
        return {list} | {form for each in args for form in _forms(each)} - {np.ndarray}
    return {origin}


def _kind(forms: set[Any]) -> type:
    kinds = forms & _ADMITTED.keys() - ({int} if float in forms else set())
    return kinds.pop() if len(kinds) == 1 else object


def _slot(name: str, forms: set[Any]) -> Slot:
    is_tensor, is_list, is_optional = np.ndarray in forms, list in forms, NoneType in forms
    # Besides a vector, a list may be a tensor array, whose type is opaque.
    types: list[type] = [TensorType if is_tensor else OpaqueType if is_list else object]
    types += [VectorType] * is_list + [NoneType] * is_optional
    roles = frozenset(forms & set(Role))
    return Slot(name, tuple(types), is_optional, is_tensor and is_list, roles)


def _widened(value: Any, kind: type) -> Any:
    if isinstance(value, list | tuple):
        return [_widened(item, kind) for item in value]
    return Double(value) if kind is float or isinstance(value, float) else Int64(value)
