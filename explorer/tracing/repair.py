"""Looks for pins that bring a trace's outputs within a limit, and reports what it measured."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from time import monotonic
from typing import TYPE_CHECKING

from explorer.analysis.precision.accuracy import Accuracy, measure_accuracy
from explorer.analysis.precision.goal import Goal, require_number, search
from explorer.analysis.table import html_table
from explorer.errors import ExplorerError
from explorer.evaluate.drift import Drift
from explorer.executor.bf16 import is_placed
from explorer.ir.op import OpLabel
from explorer.progress import Progress, reporter
from explorer.rewrite.facts import Decision

if TYPE_CHECKING:
    from explorer.tracing.trace import Trace

_NAMED = 5
_PADDLE_AND_PINS = (
    "For Paddle 3.3.1's predictor this is only advice, as it cannot be told to honour pins. "
    "Paddle does honour them if you run its passes yourself, and set use_quantizer on these ops "
    "just before cpu_bfloat16_placement_pass."
)


@dataclass(frozen=True, slots=True, repr=False)
class Repair:
    """`pins` are the ops to add to the first trace's, and `layers` has the layer of each.

    `trace` has them pinned. If the limit was not `met`, they are the best that were found.
    """

    met: bool
    pins: tuple[OpLabel, ...]
    layers: tuple[str, ...]
    before: Drift
    after: Drift
    trace: Trace
    outcome: str

    @property
    def advice(self) -> str:
        """What Paddle makes of pins, if there are any."""
        return _PADDLE_AND_PINS if self.pins else ""

    @property
    def summary(self) -> str:
        pins = zip(self.pins, self.layers, strict=True)
        names = [f"{op} in {layer}" if layer else op for op, layer in pins]
        more = f", and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
        listed = f"The pins: {', '.join(names[:_NAMED])}{more}." if names else ""
        return " ".join(filter(None, [self.outcome, listed, self.advice]))

    def __repr__(self) -> str:
        change = f"SQNR {self.before.sqnr_db:z.0f} → {self.after.sqnr_db:z.0f} dB"
        outcome = "met" if self.met else "not met"
        return f"<Repair: limit {outcome}, {_count(len(self.pins), 'pin')}, {change}>"

    def _repr_html_(self) -> str:
        drifts = [("before", self.before), ("after", self.after)]
        pins = zip(self.pins, self.layers, strict=True)
        return (
            f'<p class="tex2jax_ignore mathjax_ignore">{escape(self.summary)}</p>'
            + html_table(["", "drift from the float32 run"], drifts)
            + (html_table(["keep in float32", "layer"], pins) if self.pins else "")
        )


def find_repair(trace: Trace, goal: Goal, seconds: float, progress: Progress | None) -> Repair:
    require_number("seconds", seconds, 0)
    with reporter(progress) as report:
        attempts = _Attempts(trace, goal, seconds, report)
        stopped = None
        try:
            attempts.run()
        except _OutOfTime:
            stopped = f"The search stopped at its time limit of {seconds:g} s"
        except KeyboardInterrupt:
            stopped = "The search was interrupted"
        report(1.0, "Done")
    return _report(trace, goal, attempts.first, attempts.best, stopped)


class _OutOfTime(Exception):
    pass


@dataclass(frozen=True, slots=True)
class _Attempt:
    ops: frozenset[int]
    trace: Trace
    accuracy: Accuracy


class _Attempts:
    """Pins change which neighbours are orphans, so each set is traced and run afresh."""

    def __init__(self, trace: Trace, goal: Goal, seconds: float, report: Progress) -> None:
        self.trace, self.goal, self.seconds, self.report = trace, goal, seconds, report
        self.started = self.reported = monotonic()
        self.doing = "Running the model"
        report(0.0, self.doing)
        self.first = self.best = _Attempt(frozenset(), trace, trace.accuracy(goal.metric))
        self.tried = {self.first.ops: goal.is_met(self.first.accuracy)}
        self.longest = 0.0
        if seeded := self.first.accuracy.seeded:
            raise ExplorerError(
                f"The outputs cannot be measured, because {seeded}. A repair needs a model that "
                "`explorer.run` can run."
            )

    def run(self) -> None:
        if self.tried[self.first.ops]:
            return
        self._announce("Pricing the ops")
        prices = self.trace.pricer.table(self._checkpoint)
        ranked = sorted((row for row in prices if row.rank), key=lambda row: row.rank or 0)
        # An orphan can go back to bf16 when its neighbours change, so it is a last resort.
        facts = (fact for rewrite in self.trace.history.rewrites for fact in rewrite.facts)
        decided = (fact.op for fact in facts if isinstance(fact, Decision))
        ops = dict.fromkeys([*(row.op_id for row in ranked), *decided])
        present = self.trace.baseline.graph.ops_by_id
        search([id_ for id_ in ops if id_ in present], self._meets)

    def _meets(self, ids: Sequence[int]) -> bool:
        ops = frozenset(ids)
        if ops not in self.tried:
            best = f"{self.best.accuracy.overall.sqnr_db:z.1f} dB with {len(self.best.ops)}"
            self._announce(f"Trying {_count(len(ops), 'pin')}; the best so far is {best}")
            began = monotonic()
            if began + self.longest - self.started > self.seconds:
                raise _OutOfTime
            trace = self.trace.pin(*sorted(ops))
            found = measure_accuracy(
                trace.baseline, trace.result, self.goal.metric, self._checkpoint
            )
            self.longest = max(self.longest, monotonic() - began)
            self.tried[ops] = self.goal.is_met(found)
            self.best = min(self.best, _Attempt(ops, trace, found), key=self._badness)
        return self.tried[ops]

    def _badness(self, attempt: _Attempt) -> tuple[float, ...]:
        return *self.goal.shortfall(attempt.accuracy), len(attempt.ops)

    def _announce(self, doing: str) -> None:
        self.doing, self.reported = doing, float("-inf")
        self._checkpoint()

    def _checkpoint(self) -> None:
        now = monotonic()
        if now - self.started >= self.seconds:
            raise _OutOfTime
        if now - self.reported > 0.25:
            self.reported = now
            self.report((now - self.started) / self.seconds, self.doing)


def _report(
    trace: Trace, goal: Goal, first: _Attempt, best: _Attempt, stopped: str | None
) -> Repair:
    graph = trace.baseline.graph
    ops = [trace.result.ops_by_id.get(op.id, op) for op in graph if op.id in best.ops]
    met = goal.is_met(best.accuracy)
    sentences = [_outcome(goal, met, len(ops))]
    if ops:
        sentences.append(_effect(first, best))
    if stopped:
        sentences.append(f"{stopped}, so {'fewer pins may do' if met else 'there may be one'}.")
    sentences += trace.notes
    pins, layers = tuple(map(OpLabel.of, ops)), tuple(op.layer for op in ops)
    before, after = first.accuracy.overall, best.accuracy.overall
    return Repair(met, pins, layers, before, after, best.trace, " ".join(sentences))


def _outcome(goal: Goal, met: bool, pins: int) -> str:
    ops = _count(pins, "op")
    if met and not pins:
        return f"The outputs already have {goal}: there is nothing to pin."
    if met:
        return f"Keeping {ops} in float32 gives {goal}."
    failure = f"No set of pins was found that gives {goal}."
    return f"{failure} The best keeps {ops} in float32." if pins else failure


def _effect(first: _Attempt, best: _Attempt) -> str:
    old, new = first.accuracy, best.accuracy
    change = f"from {old.overall.sqnr_db:z.1f} to {new.overall.sqnr_db:z.1f} dB"
    text = f"The simulated SQNR goes {change}"
    if old.metric is not None:
        text += f", the metric from {old.metric:.3g} to {new.metric:.3g}"
    was, now = (sum(is_placed(op.attrs) for op in each.trace.result) for each in (first, best))
    return f"{text}, and the ops in bf16 from {was} to {now}."


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
