"""The `quantize` and `dequantize` ops: what each converts, and why it was not squashed."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

from explorer.analysis.precision.workload import Workload
from explorer.analysis.table import Table
from explorer.ir import Graph, Op
from explorer.ir.op import OpLabel
from explorer.rewrite import History, Refusal

COLUMNS = ("op", "layer", "source", "users", "bytes", "reason")
CONVERSIONS = ("onednn_op.quantize", "onednn_op.dequantize")

_FLOAT32_BYTES = 4

# Of the rules that try the same remedy, the one that got furthest says the most.
_REMEDIES = (
    ("DequantQuantBf16SquashPattern", "DequantQuantBf16MultiUserPattern"),
    ("OpDequantBf16SquashPattern",),
    ("QuantConvBf16SquashPattern", "QuantFusedConvBf16SquashPattern"),
)


@dataclass(frozen=True, slots=True)
class Conversion:
    """`bytes` is the size of its float32 side on the first sample. `made_at` is a step."""

    op: OpLabel
    layer: str
    kind: str
    source: str
    users: tuple[str, ...]
    bytes: int | None
    reason: str
    made_at: int | None
    op_id: int


def bytes_converted(op: Op, workload: Workload) -> int | None:
    elements = workload.elements(op)
    return None if elements is None else elements * _FLOAT32_BYTES


class Conversions:
    """Where each conversion of a history came from, and what became of it."""

    def __init__(self, history: History) -> None:
        self._lives = history.lives
        self._refusals: dict[int, dict[str, Refusal]] = defaultdict(dict)
        for run in history.runs:
            for refusal in run.refusals:
                self._refusals[refusal.op][refusal.rule.pattern] = refusal

    def table(self, graph: Graph, workload: Workload) -> Table[Conversion]:
        rows = (self.conversion(op, workload) for op in graph if op.name in CONVERSIONS)
        return Table(rows, "conversions", COLUMNS)

    def conversion(self, op: Op, workload: Workload) -> Conversion:
        operand = op.operand(0)
        is_computed = operand.op is not None and bool(operand.op.inputs)
        source = operand.op.label if operand.op and is_computed else operand.label
        return Conversion(
            op=OpLabel.of(op),
            layer=op.layer,
            kind=op.kind,
            source=source,
            users=tuple(user.label for user in op.output.users),
            bytes=bytes_converted(op, workload),
            reason=self._fate(op, source),
            made_at=self._lives[op.id].made_by,
            op_id=op.id,
        )

    def _fate(self, op: Op, source: str) -> str:
        if (step := self._lives[op.id].removed_by) is not None:
            return f"step {step} squashes it"
        said = self._refusals.get(op.id, {})
        attempts = (
            [said[pattern] for pattern in remedy if pattern in said] for remedy in _REMEDIES
        )
        reasons = [max(each, key=lambda r: r.progress).reason for each in attempts if each]
        if not reasons:
            return "no pass squashes it"
        if op.kind == "quantize":
            reasons.insert(0, f"{source} is float32, with no dequantize to cancel")
        return "it stays: " + "; ".join(reasons)
