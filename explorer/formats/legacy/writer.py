"""A legacy graph with no control flow to a `ProgramDesc`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from explorer.errors import ExplorerError
from explorer.formats.legacy import program_desc as desc
from explorer.ir import Graph, Op, TensorType, Value
from explorer.ir.attrs import Double, Int64
from explorer.ir.legacy import DTYPES, INPUT_SLOTS, LEGACY, OUTPUT_SLOTS
from explorer.ir.traits import INPUT_OPS, OUTPUT_OPS, PARAMETER

_HOLDERS = {"feed": 9, "fetch": 10}
_DTYPE_NUMBERS = {name: number for number, name in DTYPES.items()}
_KINDS = {field: kind for kind, field in desc.ATTR_FIELDS.items()}
_FIELDS = {bool: "flag", Int64: "long", int: "int", Double: "double", float: "float", str: "text"}
_UNWRITTEN = (INPUT_SLOTS, OUTPUT_SLOTS, "op_callstack", "struct_name")


def write_legacy_program(graph: Graph) -> bytes:
    program = desc.message("Program")()
    for name, number in graph.op_versions.items():
        program.versions.entries.add(op=name).number.value = number
    writer = _Writer(program.blocks.add(index=0, parent=-1))
    for column, (name, value) in enumerate(graph.inputs.items()):
        writer.op("feed", [("X", "feed")], [("Out", writer.declare(value, name))], {"col": column})
    for op in graph.block:
        if op.name == PARAMETER:
            writer.declare(op.output, op.attrs["parameter_name"])
        elif op.name not in INPUT_OPS | OUTPUT_OPS:
            writer.plain(op)
    for column, op in enumerate(graph.fetches):
        writer.op(
            "fetch", [("X", writer.names[op.operand(0)])], [("Out", "fetch")], {"col": column}
        )
    return bytes(program.SerializeToString())


class _Writer:
    def __init__(self, block: Any) -> None:
        self.block = block
        self.names: dict[Value, str] = {}
        for name, kind in _HOLDERS.items():
            block.variables.add(name=name, persistable=True).type.kind = kind

    def declare(self, value: Value, name: str) -> str:
        """Each value gets a variable of its own."""
        while name in _HOLDERS or name in self.names.values():
            name += "_"
        self.names[value] = name
        variable = self.block.variables.add(name=name, persistable=bool(value.parameter_name))
        type_ = value.type if isinstance(value.type, TensorType) else TensorType("float32", ())
        variable.type.kind = desc.DENSE_TENSOR
        variable.type.dense.tensor.data_type = _DTYPE_NUMBERS[type_.dtype]
        variable.type.dense.tensor.dims.extend(type_.shape)
        return name

    def plain(self, op: Op) -> None:
        if op.blocks or not op.name.startswith(LEGACY):
            raise ExplorerError(
                f"Cannot write {op.label} in a legacy program: only legacy ops with no nested "
                "blocks can be written. Export that part of the model by itself."
            )
        operands = zip(op.attrs[INPUT_SLOTS], op.inputs, strict=True)
        reads = [(slot, self.names[value]) for slot, value in operands if value is not None]
        # Paddle wants an op's statistics written back to the parameters that it read them from.
        stored = {value.parameter_name for value in op.inputs if value is not None}
        writes = [
            (slot, v.name if v.name in stored else self.declare(v, v.name or f"value_{v.id}"))
            for slot, v in zip(op.attrs[OUTPUT_SLOTS], op.outputs, strict=True)
        ]
        self.names.update(zip(op.outputs, (name for _, name in writes), strict=True))
        self.op(op.kind, reads, writes, {k: v for k, v in op.attrs.items() if k not in _UNWRITTEN})

    def op(
        self,
        type_: str,
        reads: Iterable[tuple[str, str]],
        writes: Iterable[tuple[str, str]],
        attrs: dict[str, Any],
    ) -> None:
        message = self.block.ops.add(type=type_)
        for slots, pairs in ((message.inputs, reads), (message.outputs, writes)):
            made: dict[str, Any] = {}
            for slot, name in pairs:
                if slot not in made:
                    made[slot] = slots.add(name=slot)
                made[slot].variables.append(name)
        for name, value in attrs.items():
            # An empty list no longer says what it is a list of, and is Paddle's default anyway.
            if value != []:
                _set_attr(message.attrs.add(name=name), value)


def _set_attr(message: Any, value: Any) -> None:
    items = value if isinstance(value, list) else [value]
    field = next(field for type_, field in _FIELDS.items() if isinstance(items[0], type_))
    items = [item.encode() if isinstance(item, str) else item for item in items]
    if isinstance(value, list):
        message.kind = _KINDS[f"{field}s"]
        getattr(message, f"{field}s").extend(items)
    else:
        message.kind = _KINDS[field]
        setattr(message, field, items[0])
