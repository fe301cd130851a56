"""Folds like steps into groups, so that thousands of steps read as a short story."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from explorer.allocation import collector_paused
from explorer.analysis.table import Table
from explorer.check.verdict import Verdict
from explorer.ir import Op, OpState
from explorer.rewrite import History, PassRun
from explorer.tracing.actions import Action, Deed, action_of, summary_of

COLUMNS = ("pass_name", "pattern", "verdict", "steps", "summary")


@dataclass(frozen=True, slots=True)
class Group:
    """Steps of one pattern that do the same thing and have the same verdict.

    `kinds` counts them by the kind of op at which they matched, the commonest first.
    """

    pass_name: str
    pattern: str
    verdict: str
    steps: tuple[int, ...]
    summary: str
    kinds: dict[str, int]


class Chapter(NamedTuple):
    """Like steps of `history.runs[run]`, whatever their verdicts. It needs no checks."""

    run: int
    action: Action
    steps: list[int]
    summary: str


class Story:
    """A history's `chapters`, in the order of their first steps.

    For each step, `kinds` has the kind of op at which it matched, and `ops` the ids of the ops
    that it matched, added, removed or changed. `names` has the kinds that each op has had.
    """

    @collector_paused()
    def __init__(self, history: History) -> None:
        self._history = history
        self._origins: dict[int, Op | OpState] = dict(history.first.ops_by_id)
        self.kinds: list[str] = []
        self.ops: list[tuple[int, ...]] = []
        self.names: dict[int, tuple[str, ...]] = {op.id: (op.kind,) for op in history.first}
        self.chapters = [
            chapter
            for number, run in enumerate(history.runs)
            for chapter in self._read(number, run)
        ]

    def _read(self, number: int, run: PassRun) -> Iterator[Chapter]:
        alike: dict[tuple[tuple[str, ...], Action], dict[int, Deed]] = defaultdict(dict)
        for index in range(run.start, run.stop):
            deed = self._deed(index)
            self._follow(deed)
            alike[deed.rewrite.patterns, action_of(*deed)][index] = deed
        for (_, action), deeds in alike.items():
            yield Chapter(number, action, list(deeds), summary_of(action, list(deeds.values())))

    def _deed(self, index: int) -> Deed:
        rewrite = self._history.rewrites[index]
        return Deed(rewrite, rewrite.edit.effect())

    def _follow(self, deed: Deed) -> None:
        rewrite, (removed, added, changed, redirected) = deed
        for id_, state in added.items():
            self._origins[id_], self.names[id_] = state, (state.kind,)
        # An op may be made and erased within one step, and then no graph holds it.
        matched = filter(self.names.__contains__, rewrite.matched)
        ids = tuple(dict.fromkeys([*matched, *removed, *changed, *added] or redirected))
        self.ops.append(ids)
        self.kinds.append(self.names[ids[0]][-1] if ids else "no op")
        for id_, (old, new) in changed.items():
            if old.name != new.name and new.kind != self.names[id_][-1]:
                self.names[id_] += (new.kind,)

    def layer_of(self, op: int) -> str:
        return self._origins[op].layer

    def groups(self, verdicts: Sequence[Verdict]) -> Table[Group]:
        """The chapters, each split by verdict. So a wrong step is only ever among wrong steps."""
        rows = (group for chapter in self.chapters for group in self._split(chapter, verdicts))
        return Table(sorted(rows, key=lambda group: group.steps[0]), "groups", COLUMNS)

    def _split(self, chapter: Chapter, verdicts: Sequence[Verdict]) -> Iterable[Group]:
        by_verdict: dict[str, list[int]] = defaultdict(list)
        for index in chapter.steps:
            by_verdict[str(verdicts[index])].append(index)
        first = self._history.rewrites[chapter.steps[0]]
        for verdict, steps in by_verdict.items():
            summary = chapter.summary
            if len(by_verdict) > 1:
                summary = summary_of(chapter.action, [self._deed(index) for index in steps])
            kinds = dict(Counter(self.kinds[index] for index in steps).most_common())
            yield Group(first.pass_name, first.pattern, verdict, tuple(steps), summary, kinds)
