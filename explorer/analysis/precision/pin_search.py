"""Looks for pins that bring a trace's outputs within a limit."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from time import monotonic
from typing import Protocol

from explorer.analysis.precision.accuracy import Accuracy, is_worse
from explorer.analysis.precision.fences import Fences
from explorer.analysis.precision.goal import Goal
from explorer.analysis.precision.prices import Pricer
from explorer.errors import ExplorerError
from explorer.evaluate.drift import Drift
from explorer.progress import Progress
from explorer.rewrite import History
from explorer.rewrite.facts import Decision
from explorer.rewrite.shrinking import fewest
from explorer.words import count


class _OutOfTime(Exception):
    pass


@dataclass(frozen=True, slots=True)
class PinSet:
    """Ops to pin, and the outputs' accuracy: from a simulated `history`, or from a timed run."""

    ops: frozenset[int]
    accuracy: Accuracy
    history: History | None = None
    latency_ms: float | None = None


class Trials(Protocol):
    """With `fences`, only the ops that they can hold are tried."""

    @property
    def fences(self) -> Fences | None: ...

    def measure(self, ops: Sequence[int], report: Progress) -> PinSet | None: ...


class PinSearch:
    """Pins change which neighbours are orphans, so `trials` runs the passes for each set.

    `stopped` says why the search ended early, if it did. `worse` holds the sets that lost SQNR.
    """

    def __init__(
        self,
        history: History,
        pricer: Pricer,
        trials: Trials,
        goal: Goal,
        seconds: float,
        report: Progress,
    ) -> None:
        self.history, self.pricer, self.trials, self.goal = history, pricer, trials, goal
        self.seconds, self.report = seconds, report
        self.started = self.reported = monotonic()
        self.doing = "Running the model"
        report(0.0, self.doing)
        first = trials.measure((), lambda *_: None)
        assert first is not None
        accuracy, self.first, self.best = first.accuracy, first, first
        self.worse: list[tuple[frozenset[int], Drift]] = []
        self.tried = {self.first.ops: goal.is_met(accuracy)}
        self.longest = 0.0
        self.stopped: str | None = None
        if accuracy.seeded:
            raise ExplorerError(
                f"The outputs cannot be measured, because {accuracy.seeded}. A repair needs a "
                "model that `explorer.run` can run."
            )

    def run(self) -> PinSet:
        try:
            if not self.tried[self.first.ops]:
                search(self._ranked(), self._meets)
        except _OutOfTime:
            self.stopped = f"The search stopped at its time limit of {self.seconds:g} s"
        except KeyboardInterrupt:
            self.stopped = "The search was interrupted"
        self.report(1.0, "Done")
        return self.best

    def _ranked(self) -> list[int]:
        self._announce("Pricing the ops")
        prices = self.pricer.table(self._checkpoint)
        ranked = sorted((row for row in prices if row.rank), key=lambda row: row.rank or 0)
        # An orphan can go back to bf16 when its neighbours change, so it is a last resort.
        facts = (fact for rewrite in self.history.rewrites for fact in rewrite.facts)
        decided = (fact.op for fact in facts if isinstance(fact, Decision))
        ops = dict.fromkeys([*(row.op_id for row in ranked), *decided])
        present, fences = self.pricer.baseline.graph.ops_by_id, self.trials.fences
        return [id_ for id_ in ops if id_ in present and (not fences or fences.can_hold(id_))]

    def _meets(self, ids: Sequence[int]) -> bool:
        ops = frozenset(ids)
        if ops not in self.tried:
            best = f"{self.best.accuracy.overall.sqnr_db:z.1f} dB with {len(self.best.ops)}"
            self._announce(f"Trying {count(len(ops), 'pin')}; the best so far is {best}")
            began = monotonic()
            if began + self.longest - self.started > self.seconds:
                raise _OutOfTime
            found = self.trials.measure(sorted(ops), self._checkpoint)
            self.longest = max(self.longest, monotonic() - began)
            self.tried[ops] = found is not None and self.goal.is_met(found.accuracy)
            if found is not None:
                self.best = min(self.best, found, key=self._badness)
                if is_worse(self.first.accuracy.overall, found.accuracy.overall):
                    self.worse.append((ops, found.accuracy.overall))
        return self.tried[ops]

    def _badness(self, pins: PinSet) -> tuple[float, ...]:
        return *self.goal.shortfall(pins.accuracy), len(pins.ops)

    def _announce(self, doing: str) -> None:
        self.doing, self.reported = doing, float("-inf")
        self._checkpoint()

    def _checkpoint(self, *_: object) -> None:
        now = monotonic()
        if now - self.started >= self.seconds:
            raise _OutOfTime
        if now - self.reported > 0.25:
            self.reported = now
            self.report((now - self.started) / self.seconds, self.doing)


def search(ranked: Sequence[int], meets: Callable[[Sequence[int]], bool]) -> None:
    """Try ever more of the worst ops until they suffice, then drop the mildest that can go.

    `meets` sees every set that is tried, and keeps the best.
    """
    size = 1
    while not meets(ranked[:size]):
        if size >= len(ranked):
            return
        size += max(1, size // 2)
    fewest(ranked[:size][::-1], meets)
