"""Reads a history's refusals by pass, as near misses, and by op."""

from __future__ import annotations

import difflib
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import groupby
from typing import Literal

from explorer.analysis.why_not import wording
from explorer.analysis.why_not.naming import find_ops
from explorer.analysis.why_not.rows import Attempts, RuleAttempt, Sentences
from explorer.errors import ExplorerError
from explorer.ir.op import OpLabel
from explorer.rewrite import History, Pass, PassRun, Refusal, Rule
from explorer.rewrite.facts import Cause
from explorer.rewrite.near_names import as_written, near_names

NO_REFUSALS = (
    "These steps come from Paddle or from a text, which tell what changed and never why a pattern "
    "did not match. Trace the model with backend='builtin' to ask that."
)

# A rule with more roots than this sorts ops by its first condition, as a wildcard does.
_FEW_ROOTS = 4
_FLOOD = 10
_FUSION_SUFFIXES = ("_fuse_pass", "_detect_pass")
_OTHER_OPS = (Cause.OTHER_NEIGHBOUR, Cause.NO_PATTERN)
_MISS_COLUMNS = ("op", "pass_name", "rule", "reason", "culprit", "progress")
_ATTEMPT_COLUMNS = ("op", "pass_name", "rule", "outcome", "step", "reason")


class PassReport:
    """One run of a pass. Only a rule's last word on an op counts: the graph moves on."""

    def __init__(self, history: History, run: PassRun) -> None:
        self.run = run
        self.is_fusion = run.name.endswith(_FUSION_SUFFIXES)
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
        near = (each for each in self._left_alone if each.cause != Cause.NO_PATTERN)
        close = [each for each in near if each.progress or not _is_broad(each.rule)]
        met = Counter(each.rule for each in self._left_alone)
        alike = Counter(map(_condition, close))
        # When a pass did nothing, even its shallowest refusals are the answer to "why?".
        has_steps = self.run.stop > self.run.start
        kept = (
            each
            for each in close
            if (self.is_fusion and not _is_shallow(each))
            or not _is_flood(alike[_condition(each)], met[each.rule])
            or not (_is_broad(each.rule) or (has_steps and _is_shallow(each)))
        )
        return sorted(map(self._refused, kept), key=lambda attempt: -attempt.progress)

    @property
    def within_reach(self) -> list[tuple[Refusal, RuleAttempt]]:
        """The refusals for a condition, and not for the type of a neighbouring op."""
        near = (each for each in self._left_alone if each.cause not in _OTHER_OPS)
        return [(each, self._refused(each)) for each in near]

    @cached_property
    def summary(self) -> str:
        run = self.run
        if self._failure:
            return f"The pass stopped at step {run.stop - 1}: {self._failure}"
        if run.stop > run.start:
            return wording.summary(run.stop - run.start, self.near_misses, [])
        idle = [rule for rule in run.pass_.rules if not self._had_an_op(rule)]
        refused = self.near_misses or list(map(self._refused, self._left_alone))
        meant = [name for rule in idle for name in self._near_names.get(rule, ())]
        hint = f" Did you mean {as_written(meant[0])!r}?" if meant else ""
        return wording.summary(0, refused, idle) + hint

    def _had_an_op(self, rule: Rule) -> bool:
        """The first two tests spare a walk through every op's life."""
        if any(tried is rule for _, tried in self._refusals):
            return True
        could_apply = any(map(rule.applies_to, self._names_at_any_time))
        return could_apply and any(map(rule.applies_to, self._names))

    @cached_property
    def _names_at_any_time(self) -> set[str]:
        return {version.state.name for life in self._lives.values() for version in life.versions}

    @property
    def _failure(self) -> str | None:
        run = self.run
        return self._rewrites[run.stop - 1].failure if run.stop > run.start else None

    @cached_property
    def _names(self) -> set[str]:
        """The names of the ops that were in the graph while the pass ran."""
        span = self.run.start, self.run.stop
        lives = self._lives.values()
        return {label.name for life in lives for _, label in life.labels_between(*span)}

    @cached_property
    def _near_names(self) -> dict[Rule, dict[str, str]]:
        """Built-in rules name the ops that Paddle's do, so only a user's can hold a slip."""
        rules = self.run.pass_.rules
        return {rule: near_names(rule, self._names) for rule in rules if not rule.is_builtin}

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
        if not labels:
            return []
        position, label = labels[0]
        found: list[RuleAttempt] = []
        for rule in run.pass_.rules:
            if steps := self._steps.get(op, {}).get(rule):
                found += self._applied(op, rule, steps)
            elif refusal := self._refusals.get((op, rule)):
                found.append(self._refused(refusal))
            elif root := self._near_names.get(rule, {}).get(label.name):
                reason = wording.misnamed(rule, root, label.name)
                names = rule.name, rule.pattern
                found.append(RuleAttempt(label, run.name, "ignored", reason, position, *names))
        is_in_scope = any(rule.applies_to(label.name) for rule in run.pass_.rules)
        if not found or (is_in_scope and all(each.outcome == "ignored" for each in found)):
            reason = self._passed_over(label, position, is_in_scope)
            row = RuleAttempt(label, run.name, "ignored", reason, position)
            found.append(replace(row, is_out_of_scope=not is_in_scope))
        return found

    def _passed_over(self, label: OpLabel, position: int, is_in_scope: bool) -> str:
        run = self.run
        if not is_in_scope:
            kinds = wording.kinds(run.pass_.rules)
            reason = f"no rule looks at {as_written(label.name)} ops"
            return reason + (f", only at {kinds} ops" if kinds else "")
        if self._failure:
            failure = self._failure.removesuffix(".")
            return f"the pass stopped early, at step {run.stop - 1}, where {failure}"
        if run.ending == "cut short":
            return "the pass was stopped early, for a match applied by hand"
        if position > run.start:
            return f"step {position - 1} made it, and no rule changed it after that"
        return "no rule changed it or gave a reason"

    def _label(self, op: int | None, position: int) -> OpLabel | None:
        return self._lives[op].label_at(position) if op in self._lives else None

    def _applied(self, op: int, rule: Rule, steps: list[int]) -> Iterator[RuleAttempt]:
        """A rule may rewrite an op, and then fail when it comes back to it."""
        for has_failed, run in groupby(steps, lambda step: bool(self._rewrites[step].failure)):
            alike = tuple(run)
            step, rewrite = alike[0], self._rewrites[alike[0]]
            label = self._label(op, step) or self._label(op, step + 1)
            assert label is not None
            reason = rewrite.failure.removesuffix(".") if rewrite.failure else rewrite.summary
            outcome: Literal["refused", "applied"] = "refused" if has_failed else "applied"
            names = rule.name, rule.pattern
            yield RuleAttempt(label, self.run.name, outcome, reason, step, *names, alike)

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
        return Attempts(rows, "attempts", _ATTEMPT_COLUMNS, notes)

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
