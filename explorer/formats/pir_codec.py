"""Names, types and attributes as PIR JSON spells them."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable
from typing import Any

from explorer.formats.decoding import UNDECODED
from explorer.ir import TensorType, Type, VectorType
from explorer.ir.attrs import Double, DType, Int64, IntArray, OpaqueAttr, Place, as_float32
from explorer.ir.types import SHORT_NAMES, OpaqueType
from explorer.limits import require_shallow

_DIALECTS = {"0": "builtin", "1": "pd_op", "2": "cf", "3": "custom_op", "4": "pd_dist"}
_DIALECT_IDS = {name: id_ for id_, name in _DIALECTS.items()}

_ELEMENT_TAGS = {name: f"0.t_{short}" for name, short in SHORT_NAMES.items()}
_ELEMENT_TAGS |= {"bool": "0.t_bool", "uint8": "0.t_ui8"}
_ELEMENTS = {tag: name for name, tag in _ELEMENT_TAGS.items()}

# JSON has no such numbers, so Paddle writes them as text under another key.
_NOT_FINITE = {"NaN": math.nan, "INF": math.inf, "-INF": -math.inf}


def expand_name(name: str) -> str:
    dialect, dot, kind = name.partition(".")
    return _DIALECTS.get(dialect, dialect) + dot + kind


def compress_name(name: str) -> str:
    dialect, dot, kind = name.partition(".")
    return _DIALECT_IDS.get(dialect, dialect) + dot + kind


def expect(kind: type, value: Any) -> Any:
    if type(value) is not kind:
        raise ValueError(f"expected {kind.__name__}, found {json.dumps(value)[:40]}")
    if type(value) is str and not value.isascii() and re.search(f"[{UNDECODED}]", value):
        raise ValueError(f"{json.dumps(value)[:40]} is not valid Unicode")
    return value


def _integers(items: Any) -> list[int]:
    return [expect(int, item) for item in expect(list, items)]


def _source(node: Any) -> str:
    """The text of a type or an attribute that is kept without being understood."""
    level, depth = [node], 0
    while level := [item for each in level for item in _children(each)]:
        depth += 1
        # Each level of a type or an attribute is an object and a list.
        require_shallow(depth // 2, "types or attributes")
    return json.dumps(node)


def _children(node: Any) -> list[Any]:
    return list(node.values()) if type(node) is dict else node if type(node) is list else []


def read_type(node: dict[str, Any], depth: int = 1) -> Type:
    tag = expect(str, node["#"])
    if tag == "NULL":
        return None
    if tag == "0.t_vec":
        require_shallow(depth, "types")
        return VectorType(tuple(read_type(item, depth + 1) for item in node["D"]))
    if tag == "0.t_dtensor" and node["D"][0]["#"] in _ELEMENTS:
        element, shape, layout, lod, offset = node["D"]
        return TensorType(
            _ELEMENTS[element["#"]],
            tuple(_integers(shape)),
            expect(str, layout),
            tuple(tuple(_integers(level)) for level in lod),
            expect(int, offset),
        )
    return OpaqueType(tag.rpartition(".t_")[2], _source(node))


def write_type(type_: Type) -> Any:
    if type_ is None:
        return {"#": "NULL"}
    if isinstance(type_, VectorType):
        return {"#": "0.t_vec", "D": [write_type(item) for item in type_.items]}
    if isinstance(type_, OpaqueType):
        return json.loads(type_.source)
    element = {"#": _ELEMENT_TAGS[type_.dtype]}
    return {"#": "0.t_dtensor", "D": [element, type_.shape, type_.layout, type_.lod, type_.offset]}


def _number(node: dict[str, Any]) -> float:
    if "VD" in node:
        return _NOT_FINITE[node["VD"]]
    return float(node["D"] if type(node["D"]) is int else expect(float, node["D"]))


_READERS: dict[str, Callable[[dict[str, Any]], Any]] = {
    "0.a_bool": lambda node: expect(bool, node["D"]),
    "0.a_i32": lambda node: expect(int, node["D"]),
    "0.a_i64": lambda node: Int64(expect(int, node["D"])),
    "0.a_f32": lambda node: as_float32(_number(node)),
    "0.a_f64": lambda node: Double(_number(node)),
    "0.a_str": lambda node: expect(str, node["D"]),
    "1.a_intarray": lambda node: IntArray(_integers(node["D"])),
    "1.a_dtype": lambda node: DType(expect(str, node["D"])),
    "1.a_place": lambda node: Place._make(map(expect, (int, int, str), expect(list, node["D"]))),
}

# Subclasses come before the plain types that they extend.
_TAGS = {
    bool: "0.a_bool",
    Int64: "0.a_i64",
    int: "0.a_i32",
    Double: "0.a_f64",
    float: "0.a_f32",
    DType: "1.a_dtype",
    str: "0.a_str",
    IntArray: "1.a_intarray",
    Place: "1.a_place",
    list: "0.a_array",
}


def read_attr(node: dict[str, Any], depth: int = 1) -> Any:
    if node["#"] == "0.a_array":
        require_shallow(depth, "attributes")
        return [read_attr(item, depth + 1) for item in expect(list, node["D"])]
    reader = _READERS.get(node["#"])
    return reader(node) if reader else OpaqueAttr(_source(node))


def write_attr(value: Any) -> Any:
    if isinstance(value, OpaqueAttr):
        return json.loads(value.source)
    tag = next((tag for kind, tag in _TAGS.items() if isinstance(value, kind)), None)
    if tag is None:
        raise ValueError(f"PIR has no attribute of type {type(value).__name__}")
    if isinstance(value, float) and not math.isfinite(value):
        return {"#": tag, "VD": "NaN" if math.isnan(value) else "INF" if value > 0 else "-INF"}
    return {"#": tag, "D": [write_attr(item) for item in value] if tag == "0.a_array" else value}
