"""The `config.delete_pass(...)` line that avoids a fault, tried in the predictor."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from explorer.errors import ExplorerError
from explorer.evaluate.drift import Drift
from explorer.passes.targets import Setup
from explorer.predictor.answer import Runner
from explorer.predictor.judging import JudgedRun, Subject
from explorer.predictor.narrower import Detour


@dataclass(frozen=True, repr=False)
class Avoidance:
    """The predictor with `pass_name` deleted. It `works` if it then runs and shows no fault.

    `drift` is from the executor's outputs. The baseline has no latency if it does not run.
    `narrower` is a way round that was tried too, and concerns only the faulty kind of op.
    """

    summary: str
    pass_name: str | None = None
    works: bool = False
    drift: Drift | None = None
    latency_ms: float | None = None
    baseline_latency_ms: float | None = None
    narrower: str | None = None

    @property
    def line(self) -> str | None:
        """None if there was no pass to delete."""
        return None if self.pass_name is None else _line(self.pass_name)

    def __repr__(self) -> str:
        return self.summary


class Deletions:
    """Tries the deletion of one pass at a time from the predictor that gave `baseline`."""

    def __init__(self, subject: Subject, baseline: JudgedRun, runner: Runner, setup: Setup) -> None:
        self._subject = subject
        self._baseline = baseline
        self._runner = runner
        self._setup = setup

    def of(self, name: str) -> Avoidance:
        baseline = self._baseline
        attempt = self._attempt(self._subject, name, timed=True)
        if name in attempt.answer.passes:
            return Avoidance(f"{_line(name)} does nothing: the predictor still runs that pass.")
        # A predictor that stopped in a pass has not shown the ones after it.
        if name not in baseline.answer.passes and attempt.symptom == baseline.symptom:
            return Avoidance(_absent(name, baseline))
        figures = attempt.drift, attempt.answer.latency_ms, baseline.answer.latency_ms
        return Avoidance(_outcome(name, attempt, baseline), name, not attempt.failed, *figures)

    def best(self, suspects: Sequence[str], smallest: Subject | None) -> Avoidance:
        """The first of `suspects` whose deletion works, or else the best other deletion.

        Those others are first tried on the `smallest` failing program, which is far quicker.
        """
        tried = []
        for name in suspects:
            tried.append(self.of(name))
            if tried[-1].works:
                return tried[-1]
        if not self._baseline.failed:
            return tried[0] if tried else Avoidance("There is no fault to avoid.")
        if self._baseline.answer.ending == "hang":
            return tried[0] if tried else Avoidance("No deletion was tried, since each may hang.")
        tried += [self.of(name) for name in self._promising(suspects, smallest)]
        if working := [each for each in tried if each.works]:
            fastest = min(working, key=_cost)
            vain = "".join(f" Deleting {name} does not avoid it." for name in suspects)
            return replace(fastest, summary=fastest.summary + vain)
        details = (each.summary for each in tried[: max(1, len(suspects))])
        return Avoidance(" ".join(["No single deletion avoids the fault.", *details]))

    def narrowed(self, avoidance: Avoidance, detours: Iterable[Detour]) -> Avoidance:
        """With the first of `detours` that works put before the deletion."""
        for advice, graph, setup in detours:
            with suppress(ExplorerError):
                attempt = self._subject.attempt(self._runner, setup, True, graph)
                if not attempt.failed and not attempt.uncompared:
                    figures = (
                        f"Difference: {attempt.drift}. Latency: {attempt.answer.latency_ms:.3g} ms"
                    )
                    narrower = f"{advice}. That avoids the fault. {figures} a run."
                    summary = f"{narrower} {'Or: ' * avoidance.works}{avoidance.summary}"
                    return replace(avoidance, summary=summary, narrower=narrower)
        return avoidance

    def _promising(self, suspects: Sequence[str], smallest: Subject | None) -> list[str]:
        subject, passes = self._subject, self._baseline.answer.passes
        if smallest is not None:
            subject, passes = smallest, smallest.attempt(self._runner, self._setup).answer.passes
        matched = [name for name in passes if passes[name] and name not in suspects]
        # Not every pass reports its matches, so the silent ones are tried if the others fail.
        silent = [name for name in passes if not passes[name] and name not in suspects]
        if found := self._cures(subject, matched):
            return found
        if self._baseline.answer.ending == "crash":
            return self._cures_by_halves(subject, silent)
        return self._cures(subject, silent)

    def _cures(self, subject: Subject, names: Sequence[str]) -> list[str]:
        return [name for name in names if not self._attempt(subject, name).failed]

    def _cures_by_halves(self, subject: Subject, names: Sequence[str]) -> list[str]:
        """Each crash starts Paddle afresh, so passes that mostly do nothing go in groups."""
        if not names or subject.attempt(self._runner, self._setup.without(*names)).failed:
            return []
        if len(names) == 1:
            return list(names)
        middle = len(names) // 2
        halves = (self._cures_by_halves(subject, half) for half in (names[:middle], names[middle:]))
        return next(filter(None, halves), [])

    def _attempt(self, subject: Subject, name: str, timed: bool = False) -> JudgedRun:
        return subject.attempt(self._runner, self._setup.without(name), timed)


def _cost(avoidance: Avoidance) -> tuple[bool, float]:
    """Giving up oneDNN comes last, even on a model too small for its speed to show."""
    name = str(avoidance.pass_name).replace("mkldnn", "onednn")
    return name == "onednn_placement_pass", avoidance.latency_ms or 0.0


def _line(name: str) -> str:
    return f'config.delete_pass("{name}")'


def _absent(name: str, baseline: JudgedRun) -> str:
    if stopped_in := baseline.answer.stopped_in:
        return f"The predictor stops in {stopped_in} without having run {name}."
    return f"{name} is not in this predictor's pipeline, so there is nothing to delete."


def _outcome(name: str, attempt: JudgedRun, baseline: JudgedRun) -> str:
    if attempt.failed and attempt.behaviour == baseline.behaviour:
        return f"With {_line(name)}, the predictor fails just the same."
    if attempt.failed:
        return f"With {_line(name)}, the predictor {attempt.behaviour}."
    before = baseline.answer.latency_ms
    latency = f"{attempt.answer.latency_ms:.3g} ms a run"
    latency += "" if before is None else f", against {before:.3g} ms with the pass"
    if attempt.uncompared:
        return f"With {_line(name)}, the predictor runs, at {latency}. Its values are unchecked."
    effect = (
        "avoids the fault" if baseline.failed else "works, though the predictor showed no fault"
    )
    weak = " These outputs could not have shown a wrong value." if attempt.blind else ""
    return f"{_line(name)} {effect}. Difference: {attempt.drift}. Latency: {latency}.{weak}"
