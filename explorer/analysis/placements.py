"""The precision of each compute op, with the reason that the rules gave."""

from __future__ import annotations

from bisect import bisect_right
from dataclasses import dataclass

from explorer.analysis.table import Table
from explorer.executor.bf16 import is_placed
from explorer.ir import Graph, Op
from explorer.ir.op import INPUT_OPS, OUTPUT_OPS, OpLabel
from explorer.ir.types import dtypes_of
from explorer.rewrite import History
from explorer.rewrite.facts import Decision

COLUMNS = ("op", "layer", "precision", "reason", "step")

# The rules whose refusals say why an op was left in float32.
_PLACING_PATTERNS = ("OneDNNPlacementPattern", "OneDNNBf16PlacementPattern")
_NOT_COMPUTE = {"full", "full_int_array", "quantize", "dequantize"}


@dataclass(frozen=True, slots=True)
class Placement:
    """`op` is the op's label, such as `conv2d #12`. `step` made the decision, if one did."""

    op: OpLabel
    layer: str
    precision: str
    reason: str
    step: int | None
    op_id: int


class Reasons:
    """Everything that the placing rules said about each op, as (position, step, reason)."""

    def __init__(self, history: History) -> None:
        self._said: dict[int, list[tuple[int, int | None, str]]] = {}
        for index, rewrite in enumerate(history.rewrites):
            for fact in rewrite.facts:
                if isinstance(fact, Decision):
                    self._said.setdefault(fact.op, []).append((index + 1, index, fact.reason))
        # A rule also refuses an op that it has placed already, which explains nothing.
        decided = set(self._said)
        for run in history.runs:
            for refusal in run.refusals:
                if refusal.rule.pattern in _PLACING_PATTERNS and refusal.op not in decided:
                    self._said.setdefault(refusal.op, []).append((refusal.at, None, refusal.reason))

    def table(self, graph: Graph, position: int) -> Table[Placement]:
        """The placements in `graph`, which is the history's graph after `position` steps."""
        rows = (self._placement(op, position) for op in graph if is_compute(op))
        return Table(rows, "placements", COLUMNS)

    def _placement(self, op: Op, position: int) -> Placement:
        said = self._said.get(op.id, [])
        count = bisect_right(said, position, key=lambda entry: entry[0])
        _, step, reason = said[count - 1] if count else (0, None, "no rule has placed it")
        return Placement(OpLabel.of(op), op.layer, precision_of(op), reason, step, op.id)


def is_compute(op: Op) -> bool:
    is_plumbing = op.name.startswith(("builtin.", "cf.")) or op.name in INPUT_OPS | OUTPUT_OPS
    return not (is_plumbing or op.blocks or op.kind in _NOT_COMPUTE)


def precision_of(op: Op) -> str:
    if is_placed(op.attrs):
        return "bfloat16"
    if op.attrs.get("mkldnn_data_type") == "int8":
        return "int8"
    return next((dtype for value in op.outputs for dtype in dtypes_of(value.type)), "float32")
