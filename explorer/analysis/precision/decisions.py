"""The precision of each compute op, with the reason that the rules gave."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from explorer.analysis.table import Table
from explorer.executor.bf16 import is_placed
from explorer.ir import Graph, Op, OpState
from explorer.ir.op import OpLabel
from explorer.ir.traits import INPUT_OPS, LAYOUT, OUTPUT_OPS, is_constant
from explorer.ir.types import dtypes_of
from explorer.rewrite import History, PassRun, Rewrite
from explorer.rewrite.facts import Cause, Decision

COLUMNS = ("op", "layer", "precision", "reason", "step")

# The rules whose refusals say why an op was left in float32.
_PLACING_PATTERNS = ("OneDNNPlacementPattern", "OneDNNBf16PlacementPattern")


@dataclass(frozen=True, slots=True)
class Placement:
    """`op` reads as `conv2d #12`. `cause` is the kind of `reason`. `step` decided, if one did."""

    op: OpLabel
    layer: str
    precision: str
    reason: str
    cause: str
    step: int | None
    op_id: int


class DecisionLine(NamedTuple):
    """A line of an op's history. One that groups `flips` spans `step` to `last_step`."""

    text: str
    step: int | None
    last_step: int | None
    flips: int = 0


class _Said(NamedTuple):
    """What a rule said of an op, which holds from `position`. A refusal has no `precision`."""

    position: int
    run: int
    reason: str
    cause: Cause
    precision: str | None = None

    @property
    def step(self) -> int | None:
        return None if self.precision is None else self.position - 1

    def entry(self) -> DecisionLine:
        return DecisionLine(
            f"{self.precision or 'left as it is'}: {self.reason}", self.step, self.step
        )


class Decisions:
    """Everything that the placing rules said about each op."""

    def __init__(self, history: History) -> None:
        self._said: dict[int, list[_Said]] = defaultdict(list)
        self._repeats: list[int] = []
        for number, run in enumerate(history.runs):
            self._read(history, run, number)
        for said in self._said.values():
            said.sort(key=lambda each: each.position)

    def _read(self, history: History, run: PassRun, number: int) -> None:
        seen = set()
        for index in range(run.start, run.stop):
            for decision in _decisions(history.rewrites[index]):
                said = _Said(index + 1, number, decision.reason, decision.cause, decision.precision)
                self._said[decision.op].append(said)
                if (decision.op, decision.precision) in seen:
                    self._repeats.append(index)
                seen.add((decision.op, decision.precision))
        for refusal in run.refusals:
            # A rule also refuses an op that it has placed already, which explains nothing.
            if refusal.rule.pattern in _PLACING_PATTERNS and refusal.cause != Cause.PLACED:
                self._said[refusal.op].append(
                    _Said(refusal.at, number, refusal.reason, refusal.cause)
                )

    def table(self, graph: Graph, position: int) -> Table[Placement]:
        """The placements in `graph`, which is the history's graph after `position` steps."""
        rows = (self.placement(op, position) for op in graph if is_compute(op))
        return Table(rows, "placements", COLUMNS)

    def placement(self, op: Op, position: int) -> Placement:
        said = self._said.get(op.id, [])
        count = bisect_right(said, position, key=lambda each: each.position)
        if count:
            last = said[count - 1]
            reason, step, cause = last.reason, last.step, last.cause
        else:
            reason = (
                "no pass has looked at it yet"
                if said
                else "no pass that chooses precisions ever meets it"
            )
            step, cause = None, Cause.UNDECIDED
        if is_placed(op.attrs):
            reason, cause = reason if count else "it came placed in bf16", Cause.PLACED
        return Placement(
            OpLabel.of(op), op.layer, precision_of(op), reason, cause.value, step, op.id
        )

    def history(self, op_id: int) -> list[DecisionLine]:
        """What each rule made of the op, in order. Flipping back and forth is one entry."""
        entries = []
        for _, group in groupby(self._said.get(op_id, []), key=lambda each: each.run):
            said = list(group)
            entries += [each.entry() for each in said[:2]]
            if flips := said[2:]:
                text = (
                    f"flips {len(flips)} more times, as two rules undo each other in each scan; "
                    f"it ends {flips[-1].precision or 'as it was'}"
                )
                grouped = DecisionLine(text, flips[0].step, flips[-1].step, len(flips))
                entries.append(grouped if len(flips) > 1 else flips[0].entry())
        return entries

    def flip_spans(self) -> list[tuple[int, int]]:
        """The ranges of steps, `start` ≤ index < `stop`, that only repeat earlier decisions."""
        runs = groupby(enumerate(self._repeats), key=lambda pair: pair[1] - pair[0])
        spans = ([index for _, index in run] for _, run in runs)
        return [(steps[0], steps[-1] + 1) for steps in spans if len(steps) > 1]


def _decisions(rewrite: Rewrite) -> list[Decision]:
    """A user's pass, or a replayed one, may place an op without recording why."""
    recorded = [fact for fact in rewrite.facts if isinstance(fact, Decision)]
    return recorded or [
        Decision(
            after.id,
            "bfloat16" if is_placed(after.attrs) else "float32",
            f"{rewrite.pass_name} made it so",
        )
        for before, after, *_ in rewrite.edit.changes
        if after and is_placed(after.attrs) != bool(before and is_placed(before.attrs))
    ]


def is_compute(op: Op) -> bool:
    is_structure = op.name.startswith(("builtin.", "cf.")) or op.name in INPUT_OPS | OUTPUT_OPS
    is_conversion = op.kind in ("quantize", "dequantize") or op.name == LAYOUT
    return not (is_structure or is_conversion or op.blocks or is_constant(op.name))


def precision_of(op: Op | OpState) -> str:
    if is_placed(op.attrs):
        return "bfloat16"
    if op.attrs.get("mkldnn_data_type") == "int8":
        return "int8"
    return next((dtype for value in op.outputs for dtype in dtypes_of(value.type)), "float32")
