"""Looks for the program that breaks a rule."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from numbers import Integral
from time import monotonic

from explorer.analysis.precision.goal import require_number
from explorer.errors import ExplorerError
from explorer.executor.registry import KERNELS
from explorer.formats.files import PathLike
from explorer.formats.models import as_graph
from explorer.fuzz.causes import conditions, smallest, when
from explorer.fuzz.formula import formula
from explorer.fuzz.growth import Grower, Grown
from explorer.fuzz.programs import Program
from explorer.fuzz.results import Challenge, Counterexample
from explorer.fuzz.sketch import Sketch
from explorer.fuzz.subjects import Subject, starts_at, steps_of
from explorer.fuzz.verdicts import Judged, judge
from explorer.ir import Graph
from explorer.passes import PassChoice
from explorer.progress import Progress, reporter
from explorer.rewrite import Refusal
from explorer.rewrite.near_names import as_written, mistyped
from explorer.tracing import trace
from explorer.words import count, listed

_MOST_FOUND = 12
# Cutting a counterexample down may go on for this long after the time is up.
_GRACE_SECONDS = 2.0
_USUAL_CHOICES_TRIED = 25


def challenge(
    rule_or_pass: PassChoice,
    graph: Graph | PathLike | None = None,
    *,
    seconds: float = 10,
    seed: int = 0,
    progress: Progress | None = None,
) -> Challenge:
    """Look for small programs on which a rule, or a pass, is wrong.

    The programs are grown from the rule's own refusals or, given a `graph`, from its matches
    there. One `seed` always gives the same programs. An interrupt gives what was found so far.
    """
    require_number("seconds", seconds, 0)
    require_seed(seed)
    subject = Subject.of(rule_or_pass)
    with reporter(progress, f"Challenging {subject.name}") as report:
        starts: list[Sketch] = []
        if graph is not None:
            traced = trace(as_graph(graph, None), subject.passes)
            steps = list(steps_of(traced, subject.rules))
            traced.check(steps[-1].index + 1 if steps else 0)
            starts = starts_at(traced, steps)
        return Search(subject, seed, starts).run(report, seconds)


def require_seed(seed: object) -> None:
    if not isinstance(seed, Integral):
        raise ExplorerError(f"seed is a whole number, not {seed!r:.60}.")


class Search:
    def __init__(self, subject: Subject, seed: int = 0, starts: Sequence[Sketch] = ()) -> None:
        self.subject = subject
        self.grower = Grower(subject.passes, subject.rules, int(seed), starts)
        self.tried = self.matched = self.checked = 0
        self.counterexamples: dict[Hashable, Counterexample] = {}
        self.cautions: dict[Hashable, Counterexample] = {}
        self._known: list[Sketch] = []
        self._nearest: Refusal | None = None
        self._unchecked = ""
        self._deadline = math.inf

    def run(
        self, report: Progress, seconds: float, programs: float = math.inf, most: int = _MOST_FOUND
    ) -> Challenge:
        """It ends with the time, after so many `programs`, or with the `most` counterexamples."""
        start = monotonic()
        self._deadline = start + seconds + _GRACE_SECONDS
        try:
            for grown in self.grower if self.grower.can_start else ():
                self._examine(grown)
                done = max((monotonic() - start) / max(seconds, 1e-9), self.tried / programs)
                if done >= 1 or len(self.counterexamples) >= most:
                    break
                found = count(len(self.counterexamples), "counterexample")
                report(done, f"{self.tried:,} programs, {self.matched:,} matched, {found}")
        except KeyboardInterrupt:
            pass
        by_size = sorted(self.counterexamples.items(), key=lambda item: len(item[1].graph))
        self.counterexamples = dict(by_size)
        found_ones = [*self.counterexamples.values()], [*self.cautions.values()]
        return Challenge(self.tried, self.matched, *found_ones, self._summary())

    def _examine(self, grown: Grown) -> None:
        self.tried += 1
        if not grown.steps:
            refusals = [r for run in grown.history.runs for r in run.refusals]
            own = [r for r in (self._nearest, *refusals) if r and r.rule in self.subject.rules]
            self._nearest = max(own, key=lambda refusal: refusal.progress, default=None)
            return
        self.matched += 1
        if any(map(grown.program.sketch.holds, self._known)):
            return
        verdicts = list(judge(grown))
        self.checked += any(each.is_checked for each in verdicts)
        self._unchecked = self._unchecked or verdicts[0].verdict.reason
        if wrong := next((each for each in verdicts if each.is_wrong), None):
            self._keep(grown.program, wrong)

    def _keep(self, program: Program, first: Judged) -> None:
        seen = {program.sketch.key: (program, first)}
        steps = 0

        def is_alike(other: Judged) -> bool:
            ours, theirs = first.rewrite, other.rewrite
            return ours.rule is theirs.rule and bool(ours.failure) == bool(theirs.failure)

        def has_fault(smaller: Program) -> bool | None:
            nonlocal steps
            grown = self.grower.run(smaller) if monotonic() < self._deadline else None
            verdicts = list(judge(grown)) if grown else []
            wrong = next((each for each in verdicts if each.is_wrong and is_alike(each)), None)
            if grown and wrong:
                seen[smaller.sketch.key] = grown.program, wrong
                steps = len(verdicts)
                return True
            is_right = any(each.is_checked for each in verdicts) and len(verdicts) >= steps
            return False if is_right and not any(each.is_wrong for each in verdicts) else None

        least = smallest(program, has_fault)
        program, judged = seen[least.sketch.key]
        found = conditions(least, has_fault, _USUAL_CHOICES_TRIED)
        self._known.append(least.sketch)
        step = judged.rewrite
        name = step.rule.name if step.rule else step.pass_name
        verb = "fails" if step.failure else "is wrong"
        summary = f"{name} {verb}{when(found) or f' on {formula(program.graph)}'}."
        kept = self.cautions if _needs_a_bystander(program, judged) else self.counterexamples
        key = step.rule, verb, frozenset(each.key for each in found)
        if key not in kept:
            traced = trace(program.graph, self.subject.passes, judged.feeds)
            # A rule that keeps a state of its own may not do the same again.
            if judged.step < len(traced.steps):
                shown = traced.steps[judged.step]
                kept[key] = Counterexample(program.graph, judged.feeds, traced, shown, summary)

    def _summary(self) -> str:
        name, tried = self.subject.name, count(self.tried, "program")
        if self.counterexamples:
            found = count(len(self.counterexamples), "counterexample")
            lines = [f"Found {found} to {name}. It matched {self.matched:,} of {tried}."]
            lines += [each.summary for each in self.counterexamples.values()]
        elif self.checked:
            unchecked = self.matched - self.checked
            lines = [
                f"Found no counterexample to {name}. It matched {self.matched:,} of {tried}. "
                + (f"Of those, {unchecked:,} were not checked. " if unchecked else "")
                + "That is evidence, not proof."
            ]
        elif self.matched:
            lines = [
                f"Nothing is known about {name}: it matched {self.matched:,} of {tried}, but no "
                f"step could be checked. {self._unchecked}"
            ]
        else:
            lines = [f"Nothing is known about {name}: {self._why_no_match()}"]
        if self.cautions:
            caution = next(iter(self.cautions.values()))
            lines.append(
                "Caution: an in-place op outside the match can make it wrong, as with most rules "
                f"that remove an op. For example: {caution.formula}."
            )
        return "\n".join(lines)

    def _why_no_match(self) -> str:
        roots = [as_written(root) for rule in self.subject.rules for root in rule.roots]
        wished = self._nearest.wish.names if self._nearest and self._nearest.wish else ()
        advice = mistyped([*roots, *wished], KERNELS) or "Give a graph in which it matches."
        if not self.tried:
            return f"no program with {listed(roots[:4], 'or')} could be made. {advice}"
        nearest = "It never refused, and never changed anything: does it `return` its result?"
        if self._nearest:
            nearest = f"The nearest miss: {self._nearest.reason}."
        return f"it matched none of {count(self.tried, 'program')}. {nearest} {advice}"


def _needs_a_bystander(program: Program, judged: Judged) -> bool:
    """In a smallest program, every op is needed."""
    matched = judged.rewrite.matched
    overwriters = [op for op in program.graph if op.overwritten]
    return (
        bool(overwriters)
        and not judged.rewrite.failure
        and all(op.id not in matched for op in overwriters)
    )
