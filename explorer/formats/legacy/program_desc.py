"""The protobuf messages of a legacy program, as far as the explorer reads them."""

from __future__ import annotations

from functools import cache
from typing import Any

from explorer.errors import ExplorerError
from explorer.ir.attrs import Double, Int64

# Each field is (number, name, type). A type that ends in * repeats, and enums are read as numbers.
_MESSAGES: dict[str, list[tuple[int, str, str]]] = {
    "Program": [(1, "blocks", "Block*"), (5, "versions", "Versions")],
    "Versions": [(1, "entries", "Version*")],
    "Version": [(1, "op", "string"), (2, "number", "Number")],
    "Number": [(1, "value", "int32")],
    "Block": [(1, "index", "int32"), (2, "parent", "int32"), (3, "variables", "Variable*"),
              (4, "ops", "Op*")],
    "Variable": [
        (1, "name", "string"),
        (2, "type", "Type"),
        (3, "persistable", "bool"),
        (4, "is_fed", "bool"),
    ],
    "Type": [(1, "kind", "int32"), (3, "dense", "Dense"), (4, "array", "Dense")],
    "Dense": [(1, "tensor", "Tensor")],
    "Tensor": [(1, "data_type", "int32"), (2, "dims", "int64*")],
    "Op": [(1, "inputs", "Slot*"), (2, "outputs", "Slot*"), (3, "type", "string"),
           (4, "attrs", "Attr*")],
    "Slot": [(1, "name", "string"), (2, "variables", "string*")],
    "Scalar": [(1, "kind", "int32"), (2, "flag", "bool"), (3, "whole", "int64"),
               (4, "real", "double")],
    "Attr": [
        (1, "name", "string"),
        (2, "kind", "int32"),
        (3, "int", "int32"),
        (4, "float", "float"),
        (5, "text", "bytes"),
        (6, "ints", "int32*"),
        (7, "floats", "float*"),
        (8, "texts", "bytes*"),
        (10, "flag", "bool"),
        (11, "flags", "bool*"),
        (12, "block", "int32"),
        (13, "long", "int64"),
        (14, "blocks", "int32*"),
        (15, "longs", "int64*"),
        (16, "doubles", "double*"),
        (17, "variable", "string"),
        (18, "variables", "string*"),
        (19, "double", "double"),
        (20, "scalar", "Scalar"),
        (21, "scalars", "Scalar*"),
    ],
}  # fmt: skip

# The field that holds an attribute's value, by the attribute's kind.
_FIELDS_IN_ORDER = (
    "int float text ints floats texts flag flags block long blocks longs doubles "
    "variable variables double scalar scalars"
)
ATTR_FIELDS = dict(enumerate(_FIELDS_IN_ORDER.split()))
DENSE_TENSOR, TENSOR_ARRAY = 7, 13


@cache
def message(name: str) -> Any:
    """A message class. protobuf is slow to import, so it waits until now."""
    from google.protobuf import message_factory

    return message_factory.GetMessageClass(_pool().FindMessageTypeByName(name))


@cache
def _pool() -> Any:
    from google.protobuf import descriptor_pb2, descriptor_pool

    kinds = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="legacy_program.proto", syntax="proto2")
    for title, fields in _MESSAGES.items():
        add = file.message_type.add(name=title).field.add
        for number, name, spelling in fields:
            type_ = spelling.rstrip("*")
            label = kinds.LABEL_OPTIONAL if type_ == spelling else kinds.LABEL_REPEATED
            if type_ in _MESSAGES:
                add(name=name, number=number, label=label, type=kinds.TYPE_MESSAGE, type_name=type_)
            else:
                kind = getattr(kinds, f"TYPE_{type_.upper()}")
                add(name=name, number=number, label=label, type=kind)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return pool


def text_of(raw: str | bytes) -> str:
    """protobuf hands over bytes where a string is not UTF-8."""
    if isinstance(raw, bytes):
        raise ExplorerError(f"the name {raw[:60]!r} is not UTF-8. Export or copy it again")
    return raw


def attr_value(attr: Any) -> Any:
    field = ATTR_FIELDS[attr.kind]
    convert = _CONVERSIONS.get(field.removesuffix("s"), lambda item: item)
    raw = getattr(attr, field)
    return [convert(item) for item in raw] if field.endswith("s") else convert(raw)


def _scalar(scalar: Any) -> Any:
    values = {1: scalar.flag, 2: Int64(scalar.whole), 3: Double(scalar.real)}
    return values.get(scalar.kind, "a complex number")


_CONVERSIONS: dict[str, Any] = {
    # A call stack quotes source files, which may be in any encoding.
    "text": lambda raw: raw.decode(errors="backslashreplace"),
    "variable": text_of,
    "long": Int64,
    "double": Double,
    "scalar": _scalar,
}
