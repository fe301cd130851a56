"""What a search for pins found, in words."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from explorer.analysis.precision.accuracy import worsening
from explorer.analysis.precision.goal import Goal
from explorer.analysis.precision.pin_search import PinSearch, PinSet
from explorer.analysis.table import html_paragraph, html_table
from explorer.evaluate.drift import Drift
from explorer.executor.bf16 import is_placed
from explorer.ir import Graph
from explorer.ir.op import OpLabel
from explorer.words import count, listed


class _Pinned(Protocol):
    @property
    def result(self) -> Graph: ...

    def pinned_model(self) -> Graph: ...


Traced = TypeVar("Traced", bound=_Pinned)

_NAMED = 5


@dataclass(frozen=True, slots=True, repr=False)
class Repair(Generic[Traced]):
    """`pins` are the ops to add to the first trace's, and `layers` has the layer of each.

    `trace` has them pinned. If the limit was not `met`, they are the best that were found.
    Pins that reach the limit `only_without_bf16` are no repair, and do not count as meeting it.
    The figures are the real predictor's, with its `latency_ms` before and after, unless `untried`
    says why that could not be run.
    """

    met: bool
    pins: tuple[OpLabel, ...]
    layers: tuple[str, ...]
    before: Drift
    after: Drift
    trace: Traced
    outcome: str
    only_without_bf16: bool = False
    untried: str = ""
    latency_ms: tuple[float, float] | None = None

    @property
    def model(self) -> Graph:
        """The model to save, in which Paddle's predictor honours the pins."""
        return self.trace.pinned_model()

    @property
    def is_advice(self) -> bool:
        return bool(self.pins and self.untried) and not self.only_without_bf16

    @property
    def headline(self) -> str:
        if self.only_without_bf16:
            return "Only without bf16"
        where = "in simulation" if self.untried else "in Paddle"
        advice = ": advice only" * self.is_advice
        return f"The limit is {'met' if self.met else 'not met'} {where}{advice}"

    @property
    def advice(self) -> str:
        """What Paddle makes of the pins, if any are needed."""
        if self.is_advice:
            return f"This is only advice: {self.untried}."
        if self.pins and not self.only_without_bf16:
            return "To use it, save the repair's model: explorer.save(repair.model, path)."
        return ""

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
        status = ", advice only" if self.is_advice else ", in Paddle" * (not self.untried)
        return f"<Repair: {outcome}, {count(len(self.pins), 'pin')}, {change}{status}>"

    def _repr_html_(self) -> str:
        drifts = [("before", self.before), ("after", self.after)]
        pins = zip(self.pins, self.layers, strict=True)
        return (
            html_paragraph(self.summary)
            + html_table(["", "drift from the float32 run"], drifts)
            + (html_table(["keep in float32", "layer"], pins) if self.pins else "")
        )


def report_repair(
    search: PinSearch, trace: Traced, untried: str, notes: Sequence[str]
) -> Repair[Traced]:
    """`trace` has the best pins."""
    first, best, goal = search.first, search.best, search.goal
    final = search.history.result.ops_by_id
    ops = [final.get(op.id, op) for op in search.pricer.baseline.graph if op.id in best.ops]
    in_bf16 = _ops_in_bf16(search.history.result), _ops_in_bf16(trace.result)
    only_without_bf16 = goal.is_met(best.accuracy) and bool(ops) and not in_bf16[1]
    met = goal.is_met(best.accuracy) and not only_without_bf16
    sentences = [_outcome(goal, met, len(ops), only_without_bf16)]
    if ops:
        sentences.append(_effect(first, best, in_bf16))
    if search.worse:
        ids, drift = min(search.worse, key=lambda each: len(each[0]))
        named = listed([final[id_].label for id_ in sorted(ids)]) if ids <= final.keys() else ""
        pinning = named if named and len(ids) <= 2 else count(len(ids), "op")
        sentences.append(worsening(first.accuracy.overall, drift, f"Pinning only {pinning} makes"))
    if search.stopped:
        hope = "fewer pins may do" if met or only_without_bf16 else "there may be one"
        sentences.append(f"{search.stopped}, so {hope}.")
    pins, layers = tuple(map(OpLabel.of, ops)), tuple(op.layer for op in ops)
    before, after = first.accuracy.overall, best.accuracy.overall
    outcome = " ".join([*sentences, *notes])
    latency = None
    if first.latency_ms is not None and best.latency_ms is not None:
        latency = first.latency_ms, best.latency_ms
    return Repair(
        met, pins, layers, before, after, trace, outcome, only_without_bf16, untried, latency
    )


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


def _effect(first: PinSet, best: PinSet, in_bf16: tuple[int, int]) -> str:
    old, new = first.accuracy, best.accuracy
    change = f"from {old.overall.sqnr_db:z.1f} to {new.overall.sqnr_db:z.1f} dB"
    subject = "The simulated SQNR" if old.overall.simulated else "In Paddle's predictor, the SQNR"
    text = f"{subject} goes {change.replace('inf', '∞')}"
    if old.metric is not None:
        text += f", the metric from {old.metric:.3g} to {new.metric:.3g}"
    if first.latency_ms is not None:
        text += f", the latency from {first.latency_ms:.3g} to {best.latency_ms:.3g} ms"
    return f"{text}, and the ops in bf16 from {in_bf16[0]} to {in_bf16[1]}."


def _ops_in_bf16(graph: Graph) -> int:
    return sum(is_placed(op.attrs) for op in graph)
