"""A graph to PIR JSON."""

from __future__ import annotations

import json
from dataclasses import asdict
from itertools import count
from typing import Any

from explorer.formats.pir_codec import compress_name, write_attr, write_type
from explorer.ir import Attrs, Block, Graph, Op, Value
from explorer.ir.traits import PARAMETER

# Paddle keeps recorded scales in memory only. Ours go under a key that its reader passes over.
OWN_KEY = "pir_explorer"
OWN_FORMAT = 1

# A parameter lists these as bare numbers, in this order. The values are Paddle's defaults.
PARAMETER_FLAGS = {"is_distributed": False, "is_parameter": True, "need_clip": False}
PARAMETER_RESULT_FLAGS = {"persistable": True, "stop_gradient": True, "trainable": True}

_RESULT_ATTRS = ("persistable", "stop_gradient")


def write_program(graph: Graph) -> bytes:
    """The file keeps the version that the graph was read in.

    Attribute types differ between versions, and Paddle converts them for every op as it loads.
    """
    writer = _Writer()
    document: dict[str, Any] = {
        "base_code": {"magic": "pir", "trainable": True, "version": graph.version},
        "program": {"regions": [writer.region(graph.block)]},
    }
    scales = [
        {"value": writer.numbers[id_], **asdict(scale), "values": list(map(repr, scale.values))}
        for id_, scale in graph.scales.items()
        if id_ in writer.numbers
    ]
    if scales:
        document[OWN_KEY] = {"format": OWN_FORMAT, "scales": scales}
    return json.dumps(document, separators=(",", ":")).encode()


class _Writer:
    def __init__(self) -> None:
        self.numbers: dict[int, int] = {}
        self._results = count(1)
        self._args = count(-1, -1)
        self._regions = count()

    def region(self, block: Block) -> dict[str, Any]:
        index = next(self._regions)
        args = [{"#": self._number(a, self._args), "TT": write_type(a.type)} for a in block.args]
        node = {"#": f"block_{index}", "args": args, "ops": [self._op(op) for op in block]}
        return {"#": f"region_{index}", "blocks": [node]}

    def _number(self, value: Value, numbers: count[int]) -> int:
        self.numbers[value.id] = next(numbers)
        return self.numbers[value.id]

    def _op(self, op: Op) -> dict[str, Any]:
        results = [
            {"%": self._number(value, self._results), "TT": write_type(value.type)}
            for value in op.outputs
        ]
        if op.name == PARAMETER:
            return _parameter(op.attrs, results[0])
        node = {
            "#": compress_name(op.name),
            "A": _attrs({key: v for key, v in op.attrs.items() if key not in _RESULT_ATTRS}),
            "I": [{"%": 0 if value is None else self.numbers[value.id]} for value in op.inputs],
            "O": results,
            "OA": _attrs({key: op.attrs[key] for key in _RESULT_ATTRS if key in op.attrs}),
        }
        if op.blocks:
            node["regions"] = [self.region(block) for block in op.blocks]
        return node


def _attrs(attrs: Attrs) -> list[dict[str, Any]]:
    return [{"AT": write_attr(value), "N": name} for name, value in attrs.items()]


def _parameter(attrs: Attrs, result: dict[str, Any]) -> dict[str, Any]:
    def flags(defaults: dict[str, bool]) -> list[int]:
        return [int(attrs.get(key, [default])[0]) for key, default in defaults.items()]

    listed = {"parameter_name", *PARAMETER_FLAGS, *PARAMETER_RESULT_FLAGS}
    return {
        "#": "p",
        "A": [*flags(PARAMETER_FLAGS), attrs["parameter_name"]],
        "DA": _attrs({key: value for key, value in attrs.items() if key not in listed}),
        "O": result,
        "OA": flags(PARAMETER_RESULT_FLAGS),
        "QA": [],
    }
