"""A graph's past: its first state and the rewrites that followed."""

from __future__ import annotations

import threading
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

from explorer.ir import Graph
from explorer.ir.op import OpLabel
from explorer.rewrite.edit import Edit, play
from explorer.rewrite.facts import Cause, Wish
from explorer.rewrite.lives import Life, lives_of
from explorer.rewrite.rule import Pass, Rule


@dataclass(slots=True)
class Rewrite:
    """One match. `matched` holds op ids, the root first. A rule that raised has a `failure`.

    A replayed step may hold several matches, and so several `patterns`. `missing_key` is what a
    failed rule looked up in vain, such as an attribute's name. A replayed step has no `rule`, but
    has a `twin` if a built-in rule makes the same change.
    """

    pass_name: str
    patterns: tuple[str, ...]
    summary: str
    edit: Edit
    matched: tuple[int, ...]
    notes: tuple[str, ...] = ()
    facts: tuple[object, ...] = ()
    rule: Rule | None = None
    scan: int = 1
    failure: str | None = None
    missing_key: object = None
    twin: Rule | None = None

    @property
    def pattern(self) -> str:
        return ", ".join(self.patterns)


class Refusal(NamedTuple):
    """Why `rule` did not apply at `op`, once `at` rewrites had been made.

    It `is_done` if the op needed no more work. `matched` holds the ops found by then, `op` first.
    """

    op: int
    rule: Rule
    reason: str
    progress: int
    culprit: int | None
    at: int
    cause: Cause
    is_done: bool
    matched: tuple[int, ...] = ()
    wish: Wish | None = None


@dataclass(slots=True)
class PassRun:
    """A pass's share of a history: `rewrites[start:stop]`. A repeated refusal is listed once.

    It is "halted" by a rule that failed, "cut short" for a match applied by hand, or "failed" in
    Paddle. `remarks` are for a reader, and add to what the fields say.
    """

    pass_: Pass
    start: int
    stop: int
    converged: bool = True
    # The steps come from comparing two programs, so one rewrite may have been cut in two.
    is_split_guessed: bool = False
    is_by_hand: bool = False
    ending: Literal["finished", "halted", "cut short", "failed"] = "finished"
    remarks: list[str] = field(default_factory=list)
    refusals: list[Refusal] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.pass_.name

    @property
    def notes(self) -> list[str]:
        restless = (
            f"its rules undo each other, and the result is the state after scan "
            f"{self.pass_.scans}, where Paddle also stops"
            if self.pass_.rules
            else "Paddle stopped after its last scan"
        )
        sentences = {
            "Applied by hand.": self.is_by_hand,
            "This run is on the ops inside loops and branches.": bool(self.pass_.depth),
            "The pass stopped early, at its last step.": self.ending == "halted",
            "The pass was stopped here, for a match applied by hand.": self.ending == "cut short",
            f"The pass did not converge: {restless}.": not self.converged,
        }
        return [text for text, holds in sentences.items() if holds] + self.remarks


class History:
    """`first` never changes. `result` is the graph that the passes work on.

    `pins` are the ops that the bf16 placement leaves in float32.
    """

    def __init__(self, graph: Graph) -> None:
        self.first = graph.copy()
        self.result = graph.copy()
        self.rewrites: list[Rewrite] = []
        self.runs: list[PassRun] = []
        self.pins: tuple[OpLabel, ...] = ()

    def begin_run(self, pass_: Pass) -> PassRun:
        self.runs.append(PassRun(pass_, len(self.rewrites), len(self.rewrites)))
        return self.runs[-1]

    def run_of(self, index: int) -> PassRun:
        return next(run for run in self.runs if index < run.stop)

    def beginning(self, position: int) -> History:
        """The first `position` steps, as a history that other steps can continue."""
        twin = History(self.first)
        twin.rewrites, twin.pins = self.rewrites[:position], self.pins
        twin.runs = [_until(run, position) for run in self.runs if run.start < position]
        if position == len(self.rewrites):
            twin.result = self.result.copy()
        else:
            for rewrite in twin.rewrites:
                rewrite.edit.redo(twin.result)
        return twin

    @cached_property
    def lives(self) -> dict[int, Life]:
        """Every op that there ever was, by id. Ask only once the passes are done."""
        return lives_of(self.first, (rewrite.edit for rewrite in self.rewrites))


def _until(run: PassRun, position: int) -> PassRun:
    if run.stop <= position:
        return run
    refusals = [refusal for refusal in run.refusals if refusal.at <= position]
    unsettled = replace(run.pass_, settles_types=False)
    return PassRun(unsettled, run.start, position, ending="cut short", refusals=refusals)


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


class ThreadCursor(Cursor, threading.local):
    """A cursor for an object that threads share. Each thread moves a graph of its own."""
