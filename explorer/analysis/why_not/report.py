"""Reads a history's refusals by pass, as near misses, and by op."""

from __future__ import annotations

import difflib
from collections import Counter, defaultdict
from collections.abc import Hashable
from functools import cached_property

from explorer.analysis.why_not import wording
from explorer.analysis.why_not.naming import find_ops
from explorer.analysis.why_not.rows import RuleAttempt, Sentences
from explorer.errors import ExplorerError
from explorer.ir.op import OpLabel
from explorer.rewrite import History, Pass, PassRun, Refusal, Rule
from explorer.rewrite.facts import Cause

NO_REFUSALS = (
    "These steps come from Paddle or from a text, which tell what changed and never why a pattern "
    "did not match. Trace the model with backend='builtin' to ask that."
)

# A rule with more roots than this sorts ops by its first condition, as a wildcard does.
_FEW_ROOTS = 4
_FLOOD = 10
_MISS_COLUMNS = ("op", "pass_name", "rule", "reason", "culprit", "progress")
_ATTEMPT_COLUMNS = ("op", "pass_name", "rule", "outcome", "step", "reason")


class PassReport:
    """One run of a pass. Only a rule's last word on an op counts: the graph moves on."""

    def __init__(self, history: History, run: PassRun) -> None:
        self.run = run
        self._rewrites = history.rewrites
        self._lives = history.lives
        self._refusals = {(each.op, each.rule): each for each in run.refusals}

    @cached_property
    def _steps(self) -> dict[int, dict[Rule, list[int]]]:
        steps: dict[int, dict[Rule, list[int]]] = defaultdict(dict)
        for index in range(self.run.start, self.run.stop):
            rewrite = self._rewrites[index]
            if rewrite.rule is not None:
                for op in dict.fromkeys([*rewrite.matched, *rewrite.edit.effect().removed]):
                    steps[op].setdefault(rewrite.rule, []).append(index)
        return steps

    @cached_property
    def near_misses(self) -> list[RuleAttempt]:
        close = [each for each in self._left_alone if each.progress or not _is_broad(each.rule)]
        met = Counter(each.rule for each in self._left_alone)
        alike = Counter(map(_condition, close))
        # When a pass did nothing, even its shallowest refusals are the answer to "why?".
        has_steps = self.run.stop > self.run.start
        kept = (
            each
            for each in close
            if not _is_flood(alike[_condition(each)], met[each.rule])
            or not (_is_broad(each.rule) or (has_steps and _is_shallow(each)))
        )
        return sorted(map(self._refused, kept), key=lambda attempt: -attempt.progress)

    @cached_property
    def summary(self) -> str:
        run = self.run
        if run.stop > run.start:
            if failure := self._rewrites[run.stop - 1].failure:
                return f"The pass stopped at step {run.stop - 1}: {failure}"
            return wording.summary(run.stop - run.start, self.near_misses, [])
        names = {label.name for op in self._lives if (label := self._label(op, run.start))}
        idle = [rule for rule in run.pass_.rules if not any(map(rule.applies_to, names))]
        refused = self.near_misses or list(map(self._refused, self._left_alone))
        return wording.summary(0, refused, idle)

    @cached_property
    def _left_alone(self) -> list[Refusal]:
        """The refusals at ops that outlive the pass, on which its work is not done."""
        refusals = self._refusals.values()
        rewrites = self._rewrites[self.run.start : self.run.stop]
        done = {op for each in rewrites if each.rule is not None for op in each.matched[:1]}
        done |= {each.op for each in refusals if each.is_done}
        left = (each for each in refusals if each.op not in done)
        return [each for each in left if self._label(each.op, self.run.stop)]

    def attempts(self, op: int) -> list[RuleAttempt]:
        """Nothing if the op was not in the graph while the pass ran."""
        run = self.run
        labels = self._lives[op].labels_between(run.start, run.stop)
        found = []
        for rule in run.pass_.rules:
            if steps := self._steps.get(op, {}).get(rule):
                found.append(self._applied(op, rule, steps))
            elif refusal := self._refusals.get((op, rule)):
                found.append(self._refused(refusal))
        if found or not labels:
            return found
        position, label = labels[0]
        if not any(rule.applies_to(label.name) for rule in run.pass_.rules):
            kinds = wording.kinds(run.pass_.rules)
            reason = f"no rule looks at {label.name.removeprefix('pd_op.')} ops"
            reason += f", only at {kinds} ops" if kinds else ""
        elif position > run.start:
            reason = f"step {position - 1} made it, and no rule changed it after that"
        else:
            reason = "no rule changed it or gave a reason"
        return [RuleAttempt(label, run.name, "ignored", reason, position)]

    def _label(self, op: int | None, position: int) -> OpLabel | None:
        return self._lives[op].label_at(position) if op in self._lives else None

    def _applied(self, op: int, rule: Rule, steps: list[int]) -> RuleAttempt:
        step, rewrite = steps[0], self._rewrites[steps[0]]
        label = self._label(op, step) or self._label(op, step + 1)
        assert label is not None
        names = rule.name, rule.pattern
        if rewrite.failure:
            reason = rewrite.failure.removesuffix(".")
            return RuleAttempt(label, self.run.name, "refused", reason, step, *names, (step,))
        return RuleAttempt(
            label, self.run.name, "applied", rewrite.summary, step, *names, tuple(steps)
        )

    def _refused(self, refusal: Refusal) -> RuleAttempt:
        label = self._label(refusal.op, refusal.at)
        assert label is not None
        culprit = self._label(refusal.culprit, refusal.at)
        return RuleAttempt(
            label,
            self.run.name,
            "refused",
            str(refusal.reason).removesuffix("."),
            refusal.at,
            refusal.rule.name,
            refusal.rule.pattern,
            progress=refusal.progress,
            culprit=None if refusal.culprit == refusal.op else culprit,
        )


class Refusals:
    def __init__(self, history: History) -> None:
        if not has_refusals(history):
            raise ExplorerError(NO_REFUSALS)
        self._lives = history.lives
        self.passes = [PassReport(history, run) for run in history.runs]

    def why_not(self, op: object) -> Sentences[RuleAttempt]:
        ops = find_ops(self._lives, op)
        rows = [each for id_ in ops for report in self.passes for each in report.attempts(id_)]
        notes = []
        if rows and all(row.outcome == "ignored" for row in rows):
            subject = rows[0].op if len(ops) == 1 else f"any {rows[0].op.kind} op"
            notes.append(f"No rule of these passes rewrote or refused {subject}.")
        return Sentences(rows, "attempts", _ATTEMPT_COLUMNS, notes)

    def near_misses(self, pass_name: object = None) -> Sentences[RuleAttempt]:
        reports = self.passes if pass_name is None else self._named(pass_name)
        rows = [each for report in reports for each in report.near_misses]
        rows.sort(key=lambda attempt: -attempt.progress)
        notes = [f"{report.run.name}: {report.summary}" for report in reports]
        return Sentences(rows, "near misses", _MISS_COLUMNS, notes)

    def _named(self, given: object) -> list[PassReport]:
        name = given.name if isinstance(given, Pass | Rule) else str(given).strip()
        if found := [each for each in self.passes if each.run.name in (name, f"{name}_pass")]:
            return found
        names = list(dict.fromkeys(each.run.name for each in self.passes))
        nearest = difflib.get_close_matches(name, names, n=1)
        hint = (
            f"Did you mean {nearest[0]!r}?" if nearest else f"It has {', '.join(names) or 'none'}."
        )
        raise ExplorerError(f"This trace has no pass {name!r}. {hint}")


def has_refusals(history: History) -> bool:
    """The passes of a replay, a log or a diff are only names."""
    return not history.runs or any(run.pass_.rules for run in history.runs)


def _is_broad(rule: Rule) -> bool:
    return len(rule.roots) > _FEW_ROOTS or any("*" in root for root in rule.roots)


def _condition(refusal: Refusal) -> Hashable:
    """Equal for the ops that got as far through a rule, and were refused for one cause."""
    return refusal.rule, refusal.progress, refusal.cause


def _is_shallow(refusal: Refusal) -> bool:
    """The first condition failed, or the op beside it is not of the pattern's type."""
    return not refusal.progress or refusal.cause == Cause.OTHER_NEIGHBOUR


def _is_flood(alike: int, met: int) -> bool:
    """What a rule says of most ops is how it sorts them."""
    return alike >= _FLOOD and met < 2 * alike
