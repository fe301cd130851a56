"""One op's line: its results, name, operands, attributes and types."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any, NamedTuple

from explorer.ir import TensorType, Type, VectorType
from explorer.ir.attrs import PLACE_KINDS, Double, DType, Int64, IntArray, Place, as_float32
from explorer.ir.types import SHORT_NAMES, OpaqueType
from explorer.limits import require_shallow

_HEAD = re.compile(r'\(?([^=()]*)\)? *= *(?:"([^"]+)"|([\w.]+))(?: *\[id:\d+\])? *\(([^()]*)\) *')
_KEY = re.compile(r"\s*([\w.@]+) *[:=] *")
_KIND = re.compile(r"\(([\w.]+)\)")
# Paddle does not escape quotes, so a string ends at the quote that an attribute's end follows.
_STRING = re.compile(r'"((?:\\.|[^\\])*?)"(?= *(?:, *(?:[\w.@]+ *[:=]|")|\]|\}))')
_WORD = re.compile(r"(?:<[^<>]*>|\([^()]*\)|[^,\[\]{}<>()])+")
_TENSOR = re.compile(r"(?:\w+[._])*tensor<((?:(?:-?\d+|\?)x)*)(\w+)>")
_PLACE = re.compile(r"Place\((\w+)(?::(\d+))?\)")

_DTYPES = {short: name for name, short in SHORT_NAMES.items()} | {"ui8": "uint8", "bool": "bool"}
_PLACE_NUMBERS = {name: number for number, name in PLACE_KINDS.items()}
_KINDS: dict[str, Any] = {
    "Double": Double,
    "Float": as_float32,
    "Int64": Int64,
    "pd_op.IntArray": IntArray,
}

# Since 3.0 the text does not say that these are floats, and prints 1.0 as 1.
_FLOAT_ATTRS = re.compile(
    r"bias|epsilon|momentum|offset|slope|shift|threshold|(fuse_|matmul_)?(alpha|beta)|"
    r"negative_slope|(fused_output_)?scale|scale_(x|y|in|out|in_eltwise|weights)|inputs_scale"
)


class OpText(NamedTuple):
    """`operands` holds None for an absent one. `types` is None if the line gives none."""

    results: list[str]
    name: str
    operands: list[str | None]
    attrs: dict[str, Any]
    types: list[Type] | None
    opens_block: bool


def read_op(line: str) -> OpText:
    head = _HEAD.match(line)
    if head is None:
        raise ValueError('it does not have the form (%1) = "name" (%0) {attributes} -> types')
    attrs: dict[str, Any] = {}
    rest = line[head.end() :]
    opens_block = rest.endswith("{")
    rest = rest.removesuffix("{").strip()
    if rest.startswith("{"):
        attrs, end = _attrs(rest)
        rest = rest[end:]
    _, arrow, results = rest.rpartition("->")
    if rest.strip() and not arrow:
        raise ValueError("it is cut off, or has no -> before its result types")
    operands = (re.sub(r"^\w+ *= *", "", part.strip()) for part in head[4].split(","))
    return OpText(
        re.findall(r"%\w+", head[1]),
        head[2] or head[3],
        [None if "NULL" in name or name == "None" else name for name in operands if name],
        attrs,
        [read_type(part) for part in _split(results)] if arrow else None,
        opens_block,
    )


@lru_cache(maxsize=4096)
def read_type(text: str, depth: int = 1) -> Type:
    if "NULL" in text and text.startswith("<"):
        return None
    if text.startswith("vec[") and text.endswith("]"):
        require_shallow(depth, "types")
        return VectorType(tuple(read_type(part, depth + 1) for part in _split(text[4:-1])))
    if (tensor := _TENSOR.fullmatch(text)) and tensor[2] in _DTYPES:
        sizes = tensor[1].replace("?", "-1").split("x")[:-1]
        return TensorType(_DTYPES[tensor[2]], tuple(map(int, sizes)))
    if tensor or not text.endswith(">"):
        raise ValueError(f"{text[:60]!r} is not a type, such as tensor<2x3xf32>")
    return OpaqueType(text, '{"#": "NULL"}')


def _split(text: str) -> list[str]:
    """At the commas outside any brackets."""
    parts, depth, start = [], 0, 0
    for found in re.finditer(r"[<\[(,)\]>]", text):
        depth += (found[0] in "<[(") - (found[0] in ")]>")
        if found[0] == "," and depth == 0:
            parts.append(text[start : found.start()])
            start = found.end()
    return [part.strip() for part in (*parts, text[start:]) if part.strip()]


def _attrs(text: str) -> tuple[dict[str, Any], int]:
    attrs, at = {}, 1
    while key := _KEY.match(text, at):
        value, at = _value(text, key.end())
        attrs[key[1]] = _floats(value) if _FLOAT_ATTRS.fullmatch(key[1]) else value
        at = _skip(text, at, ", ")
    at = _skip(text, at, " ")
    if not text.startswith("}", at):
        raise ValueError(f"its attributes are cut off or malformed at {text[at : at + 30]!r}")
    return attrs, at + 1


def _value(text: str, at: int, depth: int = 1) -> tuple[Any, int]:
    if kind := _KIND.match(text, at):
        value, at = _value(text, kind.end())
        return _KINDS.get(kind[1], lambda plain: plain)(value), at
    if text.startswith("[", at):
        require_shallow(depth, "attributes")
        items, at = [], _skip(text, at + 1, " ")
        while not text.startswith("]", at):
            item, at = _value(text, at, depth + 1)
            items.append(item)
            at = _skip(text, at, ", ")
        return items, at + 1
    if string := _STRING.match(text, at):
        return re.sub(r'\\(["\\n])', _unescape, string[1]), string.end()
    if word := _WORD.match(text, at):
        return _scalar(word[0].strip()), word.end()
    raise ValueError(f"its attributes are cut off or malformed at {text[at : at + 30]!r}")


def _unescape(found: re.Match[str]) -> str:
    return "\n" if found[1] == "n" else found[1]


def _scalar(word: str) -> Any:
    if word.lower() in ("true", "false"):
        return word.lower() == "true"
    if place := _PLACE.fullmatch(word):
        return Place(_PLACE_NUMBERS.get(place[1], 0), int(place[2] or 0))
    if word in SHORT_NAMES or word.startswith("Undefined"):
        return DType(word)
    for number in (int, float):
        try:
            return number(word)
        except ValueError:
            continue
    return word


def _floats(value: Any) -> Any:
    if isinstance(value, list):
        return [_floats(item) for item in value]
    return float(value) if type(value) is int else value


def _skip(text: str, at: int, characters: str) -> int:
    while at < len(text) and text[at] in characters:
        at += 1
    return at
