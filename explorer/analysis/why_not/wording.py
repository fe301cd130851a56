"""Sums up in a sentence what a pass looked for, and what it found instead."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from explorer.analysis.why_not.rows import RuleAttempt
from explorer.rewrite import Rule
from explorer.rewrite.near_names import as_written
from explorer.words import count, listed

_LISTED_KINDS = 5
_TOLD_RULES = 2
_TOLD_REASONS = 2
_TOLD_VALUES = 5
# What varies between ops that fail one condition: an op, a value, a list or a number.
_VALUE = re.compile(r"(\w+ #\d+|%\d+|\[[^\[\]]*\]|(?<![\w.])-?\d+(?:\.\d+)?(?:e[-+]?\d+)?(?!\w))")


def grouped(attempts: Iterable[RuleAttempt]) -> list[list[RuleAttempt]]:
    """Those that one rule refused in the same words, the closest first and then the commonest."""
    groups: dict[tuple[str, ...], list[RuleAttempt]] = {}
    for attempt in attempts:
        groups.setdefault((attempt.rule, *fixed_words(attempt.reason)), []).append(attempt)
    return sorted(groups.values(), key=lambda group: (-group[0].progress, -len(group)))


def fixed_words(reason: str) -> tuple[str, ...]:
    return tuple(_VALUE.split(reason)[::2])


def shared_reason(group: Sequence[RuleAttempt]) -> str:
    """The reason of a group, with the alternatives wherever its members differ."""
    return "".join(map(_either, zip(*(_VALUE.split(each.reason) for each in group), strict=True)))


def _either(values: Sequence[str]) -> str:
    if len(set(values)) == 1:
        return values[0]
    common = [value for value, _ in Counter(v.partition(" #")[0] for v in values).most_common()]
    if len(common) > _TOLD_VALUES:
        common[_TOLD_VALUES - 1 :] = ["another"]
    return listed(common, "or")


def kinds(rules: Iterable[Rule]) -> str:
    """The ops at which rules start, to stand before "op": `scale, cast or concat`."""
    roots = sorted({root for rule in rules for root in rule.roots})
    # A rule for oneDNN's conv2d does not look at the plain one, so the dialect matters.
    names = [root.removeprefix("pd_op.") if "*" not in root else root for root in roots]
    if len(names) > _LISTED_KINDS:
        names = [*names[: _LISTED_KINDS - 1], "similar"]
    return listed(names, "or")


def misnamed(rule: Rule, root: str, name: str) -> str:
    return (
        f"{rule.name} looks at {as_written(root)} ops, but this op is named {as_written(name)}. "
        f'To try the rule here, add "{as_written(name)}" to its @rule(...)'
    )


def summary(steps: int, refused: Sequence[RuleAttempt], idle: Sequence[Rule]) -> str:
    """`refused` are the attempts worth telling of, and `idle` the rules that met no op."""
    by_rule: dict[str, list[list[RuleAttempt]]] = {}
    for group in grouped(refused):
        by_rule.setdefault(group[0].rule, []).append(group)
    clauses = [_rule_clause(groups) for groups in list(by_rule.values())[:_TOLD_RULES]]
    if untold := len(by_rule) - len(clauses):
        clauses.append(f"{count(untold, 'other rule')} also refused")
    if steps:
        done = count(steps, "step")
        return f"{done}, but {'; '.join(clauses)}." if clauses else f"{done}, and no near miss."
    if idle:
        clauses.append(f"there is no {kinds(idle)} op")
    return f"Nothing matched: {'; '.join(clauses) or 'no rule found anything left to change'}."


def _rule_clause(groups: list[list[RuleAttempt]]) -> str:
    first, total = groups[0][0], sum(map(len, groups))
    if total == 1:
        return f"{first.rule} refused {first.op}, as {first.reason}"
    one_kind = all(each.op.kind == first.op.kind for group in groups for each in group)
    start = f"{first.rule} refused {count(total, f'{first.op.kind} op' if one_kind else 'op')}"
    if len(groups) == 1:
        return f"{start}, each because {shared_reason(groups[0])}"
    told = [f"{len(group)} because {shared_reason(group)}" for group in groups[:_TOLD_REASONS]]
    if rest := sum(map(len, groups[_TOLD_REASONS:])):
        told.append(f"{rest} for other reasons")
    return f"{start} ({'; '.join(told)})"
