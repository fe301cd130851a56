"""What a search for pins found, in words."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Generic, TypeVar

from explorer.analysis.precision.goal import Goal
from explorer.analysis.precision.pin_search import PinSearch, PinSet
from explorer.analysis.table import html_table
from explorer.evaluate.drift import Drift
from explorer.executor.bf16 import is_placed
from explorer.ir.op import OpLabel
from explorer.words import count

Traced = TypeVar("Traced")

_NAMED = 5
_PADDLE_AND_PINS = (
    "For Paddle 3.3.1's predictor this is only advice, as it cannot be told to honour pins. "
    "Paddle does honour them if you run its passes yourself, and set use_quantizer on these ops "
    "just before cpu_bfloat16_placement_pass."
)


@dataclass(frozen=True, slots=True, repr=False)
class Repair(Generic[Traced]):
    """`pins` are the ops to add to the first trace's, and `layers` has the layer of each.

    `trace` has them pinned. If the limit was not `met`, they are the best that were found.
    `only_without_bf16` means that it was met, but by pins that leave no op in bf16.
    """

    met: bool
    pins: tuple[OpLabel, ...]
    layers: tuple[str, ...]
    before: Drift
    after: Drift
    trace: Traced
    outcome: str
    only_without_bf16: bool = False

    @property
    def headline(self) -> str:
        if self.only_without_bf16:
            return "Only without bf16"
        return "The limit is met" if self.met else "The limit is not met"

    @property
    def advice(self) -> str:
        """What Paddle makes of pins, if any are needed."""
        return _PADDLE_AND_PINS if self.pins and not self.only_without_bf16 else ""

    @property
    def summary(self) -> str:
        pins = zip(self.pins, self.layers, strict=True)
        names = [f"{op} in {layer}" if layer else op for op, layer in pins]
        more = f", and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
        listed = f"The pins: {', '.join(names[:_NAMED])}{more}." if names else ""
        return " ".join(filter(None, [self.outcome, listed, self.advice]))

    def __repr__(self) -> str:
        change = f"SQNR {self.before.sqnr_db:z.0f} → {self.after.sqnr_db:z.0f} dB"
        outcome = "limit met" if self.met else "limit not met"
        if self.only_without_bf16:
            outcome = "only without bf16"
        return f"<Repair: {outcome}, {count(len(self.pins), 'pin')}, {change}>"

    def _repr_html_(self) -> str:
        drifts = [("before", self.before), ("after", self.after)]
        pins = zip(self.pins, self.layers, strict=True)
        return (
            f'<p class="tex2jax_ignore mathjax_ignore">{escape(self.summary)}</p>'
            + html_table(["", "drift from the float32 run"], drifts)
            + (html_table(["keep in float32", "layer"], pins) if self.pins else "")
        )


def report_repair(search: PinSearch, trace: Traced, notes: Sequence[str]) -> Repair[Traced]:
    """`trace` has the best pins."""
    first, best, goal = search.first, search.best, search.goal
    final = first.history.result.ops_by_id
    ops = [final.get(op.id, op) for op in search.pricer.baseline.graph if op.id in best.ops]
    met = goal.is_met(best.accuracy)
    only_without_bf16 = met and bool(ops) and not _ops_in_bf16(best)
    sentences = [_outcome(goal, met, len(ops), only_without_bf16)]
    if ops:
        sentences.append(_effect(first, best))
    if search.stopped:
        hope = "fewer pins may do" if met else "there may be one"
        sentences.append(f"{search.stopped}, so {hope}.")
    pins, layers = tuple(map(OpLabel.of, ops)), tuple(op.layer for op in ops)
    before, after = first.accuracy.overall, best.accuracy.overall
    outcome = " ".join([*sentences, *notes])
    return Repair(met, pins, layers, before, after, trace, outcome, only_without_bf16)


def _outcome(goal: Goal, met: bool, pins: int, only_without_bf16: bool) -> str:
    ops = count(pins, "op")
    if only_without_bf16:
        return (
            f"Only without bf16: the pins that were found to give {goal} leave no op in bf16. "
            "Run the model in float32, or ask for less."
        )
    if met and not pins:
        return f"The outputs already have {goal}: there is nothing to pin."
    if met:
        return f"Keeping {ops} in float32 gives {goal}."
    failure = f"No set of pins was found that gives {goal}."
    return f"{failure} The best keeps {ops} in float32." if pins else failure


def _effect(first: PinSet, best: PinSet) -> str:
    old, new = first.accuracy, best.accuracy
    change = f"from {old.overall.sqnr_db:z.1f} to {new.overall.sqnr_db:z.1f} dB"
    text = f"The simulated SQNR goes {change.replace('inf', '∞')}"
    if old.metric is not None:
        text += f", the metric from {old.metric:.3g} to {new.metric:.3g}"
    return f"{text}, and the ops in bf16 from {_ops_in_bf16(first)} to {_ops_in_bf16(best)}."


def _ops_in_bf16(pins: PinSet) -> int:
    return sum(is_placed(op.attrs) for op in pins.history.result)
