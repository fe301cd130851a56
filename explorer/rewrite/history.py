"""A graph's past: its first state and the rewrites that followed."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from explorer.ir import Graph
from explorer.rewrite.edit import Edit, play
from explorer.rewrite.rule import Pass, Rule


@dataclass(slots=True)
class Rewrite:
    """One match. `matched` holds op ids, the root first. A rule that raised has a `failure`."""

    pass_name: str
    pattern: str
    summary: str
    edit: Edit
    matched: tuple[int, ...]
    notes: tuple[str, ...] = ()
    facts: tuple[object, ...] = ()
    rule: Rule | None = None
    scan: int = 1
    failure: str | None = None


class Refusal(NamedTuple):
    """Why `rule` did not apply at `op`, once `at` rewrites had been made."""

    op: int
    rule: Rule
    reason: str
    progress: int
    culprit: int | None
    at: int


@dataclass(slots=True)
class PassRun:
    """A pass's share of a history: `rewrites[start:stop]`. A repeated refusal is listed once."""

    pass_: Pass
    start: int
    stop: int
    converged: bool = True
    # The steps come from comparing two programs, so one rewrite may have been cut in two.
    is_split_guessed: bool = False
    notes: list[str] = field(default_factory=list)
    refusals: list[Refusal] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.pass_.name


class History:
    """`first` never changes. `result` is the graph that the passes work on."""

    def __init__(self, graph: Graph) -> None:
        self.first = graph.copy()
        self.result = graph.copy()
        self.rewrites: list[Rewrite] = []
        self.runs: list[PassRun] = []


class Cursor:
    """A private graph that moves through a history. At `position` n, n rewrites are applied."""

    def __init__(self, history: History) -> None:
        self.history = history
        self.graph = history.first.copy()
        self.position = 0
        self._is_moving = False

    def seek(self, position: int) -> Graph:
        if self._is_moving:
            # An interrupt landed in the middle of an edit.
            self.graph, self.position = self.history.first.copy(), 0
        rewrites = self.history.rewrites
        if not 0 <= position <= len(rewrites):
            raise IndexError(f"There is no position {position} in {len(rewrites)} steps.")
        self._is_moving = True
        if position == self.position + 1:
            rewrites[self.position].edit.apply(self.graph)
        elif position == self.position - 1:
            rewrites[position].edit.undo(self.graph)
        elif position != self.position:
            start, stop = sorted((self.position, position))
            edits = [rewrite.edit for rewrite in rewrites[start:stop]]
            play(edits, self.graph, forward=position > self.position)
        self.position, self._is_moving = position, False
        return self.graph
