"""What did not fuse: the ops that stood in a fusion's pattern, were refused, and stayed apart."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from explorer.analysis.precision.workload import Workload, multiplies
from explorer.analysis.why_not import wording
from explorer.analysis.why_not.report import Refusals
from explorer.analysis.why_not.rows import RuleAttempt, Sentences
from explorer.ir.op import OpLabel
from explorer.ir.traits import COMBINE, is_constant
from explorer.rewrite import History
from explorer.words import count, listed

_COLUMNS = ("fusion", "count", "share", "reason", "ops")
_TOLD_FORMS = 3
_TOLD_OPS = 6
_TOLD_PARTS = 4
_NO_FUSIONS = "None of these passes is a fusion."
_USE_TARGET = "For the fusions of Paddle's predictor, use target='onednn' (--target onednn)."


@dataclass(frozen=True, repr=False)
class MissedFusion:
    """The fusions that were refused for one reason. `fusion` names the types of their ops.

    `multiply_adds` are those that `ops` do on the first sample, and `share` is of the model's.
    """

    fusion: str
    count: int
    share: float
    reason: str
    ops: tuple[OpLabel, ...]
    multiply_adds: int
    pass_names: tuple[str, ...]

    def __str__(self) -> str:
        more = len(self.ops[_TOLD_OPS:])
        ops = listed([*self.ops[:_TOLD_OPS], *[f"{more} more"] * bool(more)])
        places = f"{count(self.count, 'place')}, {percent(self.share)} of the multiply-adds"
        return f"{self.fusion} ({places})\n  Why: {self.reason}.\n  Ops: {ops}."

    def __repr__(self) -> str:
        return f"<{self.fusion}: {self.reason}>"


class Miss(NamedTuple):
    """One refusal. `ops` are the pattern's, and `heirs` the ops that do their work in the end."""

    attempt: RuleAttempt
    ops: tuple[OpLabel, ...]
    heirs: frozenset[int]

    @property
    def label(self) -> str:
        return _joined(self.ops)

    @property
    def form(self) -> str:
        return _joined([*dict.fromkeys(op.kind for op in self.ops)])


class MissedFusions:
    """`workload` runs the result, so it is called only if something was missed."""

    def __init__(
        self, history: History, refusals: Refusals, workload: Callable[[], Workload], is_whole: bool
    ) -> None:
        """`is_whole` says that the passes are all those of a predictor."""
        self._history = history
        self._reports = [each for each in refusals.passes if each.is_fusion]
        self.has_fusions = bool(self._reports)
        self._workload = workload
        self._is_whole = is_whole

    @cached_property
    def groups(self) -> list[tuple[MissedFusion, list[Miss]]]:
        """Those with the most multiply-adds come first."""
        # Several passes may refuse the same ops. The last was their last chance.
        misses = {miss.heirs: miss for miss in self._misses()}
        alike: dict[tuple[str, ...], list[Miss]] = {}
        for miss in sorted(misses.values(), key=lambda miss: -self._work([miss])):
            alike.setdefault(wording.fixed_words(miss.attempt.reason), []).append(miss)
        groups = [(self._row(group), group) for group in alike.values()]
        return sorted(groups, key=lambda pair: (-pair[0].multiply_adds, -pair[0].count))

    def table(self) -> Sentences[MissedFusion]:
        rows = [row for row, _ in self.groups]
        return Sentences(rows, "reasons", _COLUMNS, [self.summary], {"share": percent})

    @cached_property
    def summary(self) -> str:
        if not self.has_fusions:
            return f"{_NO_FUSIONS} {_USE_TARGET}"
        runs = [report.run for report in self._reports]
        steps = (step for run in runs for step in self._history.rewrites[run.start : run.stop])
        # A fusion of arithmetic on weights is folded away with it, and does not count.
        fusions = (step for step in steps if not step.failure and len(step.matched) > 1)
        made = sum(any(map(self._heirs, step.matched)) for step in fusions)
        misses = [miss for _, group in self.groups for miss in group]
        said = f"These passes made {count(made, 'fusion')} and missed {len(misses) or 'none'}"
        if work := self._work(misses):
            said += f", at ops that do {percent(self._share(work))} of the multiply-adds"
        return f"{said}." if self._is_whole else f"{said}. {_USE_TARGET}"

    def _misses(self) -> Iterator[Miss]:
        lives = self._history.lives
        for refusal, attempt in (pair for each in self._reports for pair in each.within_reach):
            labels = (lives[op].label_at(refusal.at) for op in dict.fromkeys(refusal.matched))
            ops = [op for op in labels if op and not is_constant(op.name) and op.name != COMBINE]
            heirs = [self._heirs(op.id) for op in ops]
            # An op with no heir was dead, or was folded into a weight.
            if len(ops) < 2 or not all(heirs) or frozenset.intersection(*heirs):
                continue
            # An add that one matmul could not take may have gone into another.
            is_taken = any(multiplies(lives[heir].kind) for heir in heirs[0])
            if multiplies(ops[0].kind) or not is_taken:
                yield Miss(attempt, tuple(reversed(ops)), frozenset.union(*heirs))

    def _heirs(self, op: int) -> frozenset[int]:
        life = self._history.lives[op]
        if life.removed_by is None:
            return frozenset(() if is_constant(life.state.name) else [op])
        added = self._history.rewrites[life.removed_by].edit.effect().added
        return frozenset(heir for each in added for heir in self._heirs(each))

    def _work(self, misses: Sequence[Miss]) -> int:
        heirs = {heir for miss in misses for heir in miss.heirs}
        return sum(self._workload().multiply_adds[heir] for heir in heirs)

    def _share(self, work: int) -> float:
        return work / (self._workload().multiply_adds.total() or 1)

    def _row(self, misses: Sequence[Miss]) -> MissedFusion:
        forms = [form for form, _ in Counter(miss.form for miss in misses).most_common()]
        if len(forms) > _TOLD_FORMS:
            forms[_TOLD_FORMS - 1 :] = ["others"]
        attempts, work = [miss.attempt for miss in misses], self._work(misses)
        return MissedFusion(
            ", ".join(forms),
            len(misses),
            self._share(work),
            wording.shared_reason(attempts),
            tuple(dict.fromkeys(op for miss in misses for op in miss.ops)),
            work,
            tuple(dict.fromkeys(attempt.pass_name for attempt in attempts)),
        )


def _joined(names: Sequence[str]) -> str:
    return " + ".join([names[0], "…", names[-1]] if len(names) > _TOLD_PARTS else names)


def percent(share: float) -> str:
    return "under 0.1%" if 0 < share < 0.001 else f"{share:.1%}".replace(".0%", "%")
