"""A legacy program as plain data: variables and ops by name, before they become SSA."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from explorer.errors import ExplorerError
from explorer.formats.legacy import program_desc as desc
from explorer.formats.pir_codec import write_type
from explorer.ir import TensorType, Type
from explorer.ir.legacy import DTYPES
from explorer.ir.types import OpaqueType
from explorer.limits import MAX_NESTING, require_few_ops

_DAMAGED = "it is not a legacy Paddle program, or is damaged or cut off. Export or copy it again"
_NO_VARIABLE = "@EMPTY@"

# At inference these results are the operand of the same name, unchanged.
_STATISTICS = frozenset({"MeanOut", "VarianceOut", "OutScale", "OutAccum", "OutState"})

_FRAME = re.compile(r'File "(?P<path>[^"]*)", line (?P<line>\d+), in (?P<function>\S+)')
_PADDLES_OWN = re.compile(r"(^|/)paddle/(?!vision/models/)|/(decorator|contextlib)\.py$|^<")


class Variable(NamedTuple):
    name: str
    type: Type
    is_stored: bool
    is_fed: bool


@dataclass(eq=False)
class NamedOp:
    """`reads` and `writes` are (slot, variable)."""

    type: str
    reads: list[tuple[str, str]]
    writes: list[tuple[str, str]]
    attrs: dict[str, Any] = field(default_factory=dict)
    body: NamedBlock | None = None

    @property
    def unlisted_reads(self) -> list[tuple[str, str]]:
        """Two ops read what a result held before, though no slot says so."""
        if self.type == "write_to_array":
            return [("Array", name) for _, name in self.writes]
        if self.type == "fake_channel_wise_quantize_abs_max" and self.attrs.get("is_test"):
            return [("InScale", name) for slot, name in self.writes if slot == "OutScale"]
        return []

    @property
    def assigned(self) -> list[str]:
        kept = {name for _, name in self.reads}
        return [name for slot, name in self.writes if not (slot in _STATISTICS and name in kept)]


class NamedBlock(NamedTuple):
    variables: dict[str, Variable]
    ops: list[NamedOp]

    def walk(self) -> Iterator[NamedOp]:
        for op in self.ops:
            yield op
            if op.body:
                yield from op.body.walk()


def parse(content: bytes) -> tuple[NamedBlock, dict[str, int]]:
    """The top block, and the version of each op type."""
    from google.protobuf.message import DecodeError

    try:
        program = desc.message("Program").FromString(content)
    except (DecodeError, UnicodeDecodeError):
        raise ExplorerError(_DAMAGED) from None
    if not program.blocks or not program.blocks[0].ops:
        raise ExplorerError(_DAMAGED)
    require_few_ops(sum(len(block.ops) for block in program.blocks))
    versions = {desc.text_of(each.op): each.number.value for each in program.versions.entries}
    return _block(dict(enumerate(program.blocks)), 0, 0), versions


def _block(unclaimed: dict[int, Any], index: int, depth: int) -> NamedBlock:
    if index not in unclaimed or depth > MAX_NESTING:
        raise ExplorerError(
            f"its block {index} is missing, used twice or nested too deep. Export it again"
        )
    block = unclaimed.pop(index)
    variables = {variable.name: variable for variable in map(_variable, block.variables)}
    return NamedBlock(variables, [_op(op, unclaimed, depth) for op in block.ops])


def _op(message: Any, unclaimed: dict[int, Any], depth: int) -> NamedOp:
    op = NamedOp(desc.text_of(message.type), _slots(message.inputs), _slots(message.outputs))
    if not op.type or any(attr.kind not in desc.ATTR_FIELDS for attr in message.attrs):
        raise ExplorerError(_DAMAGED)
    for attr in message.attrs:
        name, kind = desc.text_of(attr.name), desc.ATTR_FIELDS[attr.kind]
        value = desc.attr_value(attr)
        if kind == "block" and name == "sub_block":
            op.body = _block(unclaimed, value, depth + 1)
        elif kind.startswith("variable"):
            # An attribute that is computed at run time is an operand, in a slot of its name.
            op.reads += [(name, each) for each in ([value] if kind == "variable" else value)]
        else:
            op.attrs[name] = value
    if layer := _layer(op.attrs):
        op.attrs.setdefault("struct_name", layer)
    return op


def _slots(slots: Any) -> list[tuple[str, str]]:
    pairs = ((slot.name, name) for slot in slots for name in slot.variables)
    return [(desc.text_of(s), desc.text_of(name)) for s, name in pairs if name != _NO_VARIABLE]


def _variable(message: Any) -> Variable:
    name, type_ = desc.text_of(message.name), _type(message.type)
    is_stored = message.persistable and isinstance(type_, TensorType)
    return Variable(name, type_, is_stored, message.is_fed)


def _type(message: Any) -> Type:
    is_array = message.kind == desc.TENSOR_ARRAY
    tensor = (message.array if is_array else message.dense).tensor
    if not (is_array or message.kind == desc.DENSE_TENSOR) or tensor.data_type not in DTYPES:
        return None
    dense = TensorType(DTYPES[tensor.data_type], tuple(max(size, -1) for size in tensor.dims))
    if not is_array:
        return dense
    source = {"#": "1.t_dense_tensor_array", "D": write_type(dense)["D"][:3]}
    return OpaqueType(f"tensor_array<{dense.dtype}>", json.dumps(source))


def _layer(attrs: dict[str, Any]) -> str:
    """The innermost line of the model's own source, or else the op's name scope."""
    stack = attrs.get("op_callstack")
    lines = stack if isinstance(stack, list) else []
    for frame in reversed(list(_FRAME.finditer("\n".join(map(str, lines))))):
        path = frame["path"].replace("\\", "/")
        if not _PADDLES_OWN.search(path):
            return f"{path.rpartition('/')[2]}:{frame['line']} in {frame['function']}"
    return str(attrs.get("op_namescope", "")).strip("/")
