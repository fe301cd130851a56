"""PIR JSON to a graph."""

from __future__ import annotations

import json
import re
from typing import Any

from explorer.errors import ExplorerError
from explorer.formats.decoding import bad_bytes
from explorer.formats.pir_codec import expand_name, expect, read_attr, read_type
from explorer.formats.pir_writer import OWN_FORMAT, OWN_KEY, PARAMETER_FLAGS, PARAMETER_RESULT_FLAGS
from explorer.ir import Block, Graph, Op, Scale, Value
from explorer.ir.graph import NEWEST_VERSION
from explorer.ir.traits import INPUT_OPS, OUTPUT_OPS, PARAMETER
from explorer.limits import require_few_ops, require_shallow

_BLOCK_COUNTS = {"pd_op.if": 2, "pd_op.while": 1}


def read_program(content: bytes, name: str) -> Graph:
    """The graph in `content`, without weights. An error says what is wrong, but not where from."""
    # Each op has this key once. Parsing a million of them would take a minute.
    require_few_ops(content.count(b'"O":'))
    try:
        document = json.loads(content)
    except json.JSONDecodeError as error:
        problem = "is cut off" if _is_cut_off(error) else f"is not valid JSON ({error.msg})"
        raise ExplorerError(
            f"it {problem} at line {error.lineno}, column {error.colno}. Export or copy it again"
        ) from None
    except UnicodeDecodeError as error:
        problem = f"it is not readable JSON text: {bad_bytes(error)}"
        raise ExplorerError(f"{problem}. Save it as UTF-8, or export it again") from None
    except (ValueError, RecursionError):
        raise ExplorerError("it is not readable JSON text. Export or copy it again") from None
    reader = _Reader(Graph(name, _version(document)))
    try:
        reader.read(document)
    except (KeyError, IndexError, TypeError, ValueError, AttributeError, OverflowError) as error:
        problem = f"the key {error} is missing" if isinstance(error, KeyError) else str(error)
        raise ExplorerError(f"{reader.where} is malformed: {problem}. Export it again") from None
    except RecursionError:
        raise ExplorerError(f"{reader.where} is nested too deep. Export it again") from None
    return reader.graph


def _is_cut_off(error: json.JSONDecodeError) -> bool:
    """Whether the parser ran out of text, perhaps inside a string, a number or `true`."""
    if not error.doc.lstrip().startswith("{") or error.msg == "Extra data":
        return False
    rest = error.doc[error.pos :].strip()
    return "Unterminated" in error.msg or re.fullmatch(r"[\w.+-]*", rest) is not None


def _version(document: Any) -> int:
    header = document.get("base_code") if isinstance(document, dict) else None
    if not isinstance(header, dict) or header.get("magic") != "pir":
        raise ExplorerError(
            "it is JSON, but not a PIR program. Give the .json file that paddle.jit.save wrote"
        )
    version = header.get("version")
    if type(version) is not int:
        raise ExplorerError(f"its PIR version is {version!r}, not an integer. Export it again")
    if not 1 <= version <= NEWEST_VERSION:
        raise ExplorerError(
            f"it has PIR version {version!r}, and this release reads 1 to {NEWEST_VERSION}. "
            "Upgrade pir-explorer, or export the model with Paddle 3.0 to 3.3"
        )
    return version


class _Reader:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.values: dict[int, Value] = {}
        self.where = "the program"

    def read(self, document: dict[str, Any]) -> None:
        (block,) = _blocks(document["program"])
        self._read_ops(block, self.graph.block)
        self.where = f"the {OWN_KEY!r} section"
        if OWN_KEY in document:
            self._read_own_section(document[OWN_KEY])

    def _read_ops(self, node: dict[str, Any], block: Block) -> None:
        for op_node in expect(list, node["ops"]):
            self.where = f"op {len(self.graph)}"
            require_few_ops(len(self.graph) + 1)
            op = self._read_op(op_node, block)
            for nested, nested_node in zip(op.blocks, _blocks(op_node), strict=True):
                for value, arg in zip(nested.args, nested_node["args"], strict=True):
                    self._define(arg["#"], value)
                self._read_ops(nested_node, nested)

    def _read_op(self, node: dict[str, Any], block: Block) -> Op:
        if node["#"] == "p":
            name, operands, results, attrs = PARAMETER, [], [node["O"]], _parameter_attrs(node)
        else:
            name, operands, results = expand_name(expect(str, node["#"])), node["I"], node["O"]
            attrs = _attrs(node["A"]) | _attrs(node.get("OA", []))
        self.where += f" ({name})"
        inputs = [self._operand(operand["%"]) for operand in operands]
        types = [read_type(result["TT"]) for result in results]
        args = [[read_type(arg["TT"]) for arg in nested["args"]] for nested in _blocks(node)]
        op = self.graph.insert(self.graph.new_op(name, inputs, attrs, types, block, args))
        check_structure(op)
        for value, result in zip(op.outputs, results, strict=True):
            self._define(result["%"], value)
        return op

    def _operand(self, number: int) -> Value | None:
        if number != 0 and number not in self.values:
            raise ValueError(
                f"it reads value {number}, which no earlier op defines (dangling, or a cycle)"
            )
        return self.values.get(number)

    def _define(self, number: int, value: Value) -> None:
        if expect(int, number) in self.values:
            raise ValueError(f"value {number} is defined twice")
        if number != 0:
            self.values[number] = value

    def _read_own_section(self, section: dict[str, Any]) -> None:
        if section["format"] != OWN_FORMAT:
            raise ExplorerError("a later pir-explorer saved it. Upgrade pir-explorer")
        for row in section["scales"]:
            self.graph.scales[self.values[row["value"]].id] = _scale(row)


def _scale(row: dict[str, Any]) -> Scale:
    if row["kind"] not in ("activation", "weight"):
        raise ValueError(f"a scale has the unknown kind {row['kind']!r}")
    values = tuple(float(value) for value in expect(list, row["values"]))
    axis = None if row["axis"] is None else expect(int, row["axis"])
    return Scale(row["kind"], values, axis, expect(int, row["bits"]), expect(int, row["qmax"]))


def check_structure(op: Op) -> None:
    """What the rest of the package takes for granted about an op."""
    if op.blocks:
        require_shallow(len(op.block.lineage), "blocks")
    if any(value is not None and not op.can_read(value) for value in op.inputs):
        raise ValueError("it reads a value that is not defined where it runs")
    if op.name in INPUT_OPS or op.name == PARAMETER:
        expect(str, op.attrs["parameter_name" if op.name == PARAMETER else "name"])
        if len(op.outputs) != 1:
            raise ValueError("it must have one result")
    if op.name in OUTPUT_OPS:
        expect(int, op.attrs.get("col", 0))
    if (op.name in OUTPUT_OPS or op.name in _BLOCK_COUNTS) and not any(op.inputs[:1]):
        raise ValueError("it has no operand")
    if len(op.blocks) != _BLOCK_COUNTS.get(op.name, len(op.blocks)):
        raise ValueError(f"it has {len(op.blocks)} blocks")


def _blocks(node: dict[str, Any]) -> list[dict[str, Any]]:
    regions = node.get("regions", [])
    if any(len(region["blocks"]) > 1 for region in regions):
        raise ValueError("a region has several blocks, which Paddle never exports")
    # An `if` without an else branch has an empty region.
    return [(region["blocks"] or [{"args": [], "ops": []}])[0] for region in regions]


def _attrs(nodes: list[dict[str, Any]]) -> dict[str, Any]:
    return {expect(str, node["N"]): read_attr(node["AT"]) for node in expect(list, nodes)}


def _parameter_attrs(node: dict[str, Any]) -> dict[str, Any]:
    *flags, name = node["A"]
    pairs = [
        *zip(PARAMETER_FLAGS, flags, strict=True),
        *zip(PARAMETER_RESULT_FLAGS, node.get("OA", []), strict=False),
    ]
    extras = _attrs(node.get("DA", [])) | _attrs(node.get("QA", []))
    return {key: [bool(flag)] for key, flag in pairs} | extras | {"parameter_name": name}
