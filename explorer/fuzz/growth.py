"""Grows programs towards a match of each rule, from the rule's own refusals, and varies those."""

from __future__ import annotations

import io
import re
import threading
from collections import deque
from collections.abc import Hashable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, redirect_stdout
from itertools import cycle
from random import Random
from types import CodeType
from typing import NamedTuple

from explorer.fuzz.clues import clues_in, paths_taken
from explorer.fuzz.legacy import as_legacy
from explorer.fuzz.mutations import Mutator, first_ops, makeable, putting
from explorer.fuzz.programs import Program
from explorer.fuzz.site import FORMS, Unfit
from explorer.fuzz.sketch import OLD_MATMUL, ROOT, WHOLE, Sketch
from explorer.ir.legacy import LEGACY
from explorer.rewrite import History, Pass, Rewrite, Rule, run_pass
from explorer.rewrite.facts import Wish

# A program may have this many ops beyond those of the first that matched.
_SPARE_OPS, _MOST_OPS = 3, 20
_KEPT_MATCHES = 60
# After so many sketches in a row that gave no new program, there are no more.
_PATIENCE = 3000


class Grown(NamedTuple):
    """A program after the passes. `steps` are those of the rules that are being tried.

    It `is_hit` if the rule at which it was aimed matched.
    """

    program: Program
    history: History
    steps: list[int]
    is_hit: bool = False


class _Attempt(NamedTuple):
    program: Program
    depth: int


class _Quest:
    """The search for one rule. The last lead on its `agenda` is followed first."""

    def __init__(self, rule: Rule, random: Random, hints: Sequence[str]) -> None:
        self.rule, self.random, self.clues = rule, random, clues_in(rule)
        exact = [root for root in rule.roots if not re.search(r"[*?[]", root)]
        fitting = (kind for kind in FORMS if any(map(rule.applies_to, _names_of(kind))))
        self.roots = first_ops([*exact, *fitting])
        named = makeable([*hints, *self.clues.words])
        self.mutator = Mutator(
            random, [*dict.fromkeys(named + self.roots[:24])], self.clues.numbers
        )
        self.agenda: deque[Iterator[Sketch]] = deque([map(self._fresh, self.roots[:3])])
        self.tried: set[Hashable] = set()
        self.misses: dict[Hashable, _Attempt] = {}
        self.matches: list[Program] = []
        self.ways: set[Hashable] = set()
        self.deepest = -1
        self.most_ops = _MOST_OPS

    def propose(self) -> Sketch:
        random = self.random
        while self.agenda and random.random() < 0.8:
            if (sketch := next(self.agenda[-1], None)) is not None:
                return sketch
            self.agenda.pop()
        luck = random.random()
        if self.matches and luck < 0.8:
            return self.mutator.mutated(random.choice(self.matches))
        if self.misses and luck < 0.95:
            drawn = random.choices(list(self.misses.values()), k=1 if self.matches else 4)
            return self.mutator.mutated(max(drawn, key=lambda each: each.depth).program)
        return self._fresh(random.choice(self.roots) if self.roots else self.mutator.any_kind())

    def _fresh(self, kind: str) -> Sketch:
        return putting(Sketch(), ROOT, kind)

    def note_match(self, program: Program, way: Hashable) -> None:
        if not self.matches:
            self.most_ops = len(program.sketch.kinds) + _SPARE_OPS
            # The near misses that led here have served.
            self.agenda.clear()
            self.tried.clear()
        if len(program.sketch.kinds) <= self.most_ops - _SPARE_OPS or way not in self.ways:
            self.agenda.appendleft(self.mutator.around(program, self.tried, is_match=True))
        if way not in self.ways or len(self.matches) < _KEPT_MATCHES:
            self.matches.append(program)
        else:
            self.matches[self.random.randrange(_KEPT_MATCHES // 2, _KEPT_MATCHES)] = program
        self.ways.add(way)

    def note_miss(self, program: Program, way: Hashable, depth: int, wish: Wish | None) -> None:
        known = self.misses.get(way)
        if known is None or program.sketch.size < known.program.sketch.size:
            self.misses[way] = _Attempt(program, depth)
        if depth > self.deepest and not self.matches:
            self.deepest = depth
            self.agenda.clear()
            self.tried.clear()
            self.agenda.append(self.mutator.towards_a_match(program))
        if depth == self.deepest and not self.matches:
            # Another rank may offer the option that is needed.
            self.agenda.appendleft(self.mutator.around(program, self.tried, is_match=False))
        if self.matches and depth >= self.deepest and self.mutator.follows_a_size(self.matches[0]):
            # A change of axis or shape lost the match, and another number may win it back.
            self.agenda.appendleft(self.mutator.resized(program))
        if known is None and wish:
            self.agenda.append(self.mutator.granting(program, wish))


class Grower:
    """Runs `passes` on program after program, aiming at each of `rules` in turn.

    With one seed, the programs and their order are always the same.
    """

    def __init__(
        self,
        passes: Sequence[Pass],
        rules: Sequence[Rule],
        seed: int,
        starts: Sequence[Sketch] = (),
        hints: Sequence[str] = (),
        old_matmuls: float = 0.0,
    ) -> None:
        """`old_matmuls` is the share of programs whose legacy form has the older op."""
        self.passes = passes
        random = Random(seed)
        self._quests = {rule: _Quest(rule, random, hints) for rule in rules}
        self._starts = starts
        own = (quest.clues.code for quest in self._quests.values() if not quest.rule.is_builtin)
        self._own_code = frozenset().union(*own)
        roots = [root for rule in rules for root in rule.roots]
        self._is_legacy = all(root.startswith(LEGACY) for root in roots)
        self._old_matmuls = old_matmuls or float(f"{LEGACY}matmul" in roots)

    @property
    def can_start(self) -> bool:
        return bool(self._starts) or any(quest.roots for quest in self._quests.values())

    def __iter__(self) -> Iterator[Grown]:
        seen: set[Hashable] = set()
        starts, idle = iter(self._starts), 0
        for quest in cycle(self._quests.values()):
            if (idle := idle + 1) > _PATIENCE:
                return
            sketch = next(starts, None) or quest.propose()
            if len(sketch.kinds) > quest.most_ops and sketch not in self._starts:
                continue
            if self._old_matmuls:
                is_old = quest.random.random() < self._old_matmuls
                sketch = sketch.choosing(WHOLE, OLD_MATMUL, is_old)
            program = quest.mutator.fitted(sketch)
            if program is None or program.sketch.key in seen:
                continue
            seen.add(program.sketch.key)
            with paths_taken(self._own_code) as paths:
                grown = self.run(program)
            if grown is not None:
                idle = 0
                self._learn(grown, paths)
                rules = (grown.history.rewrites[index].rule for index in grown.steps)
                yield grown._replace(is_hit=quest.rule in rules)

    def run(self, program: Program) -> Grown | None:
        """None if the program has no form in the rules' dialect."""
        try:
            program = as_legacy(program) if self._is_legacy else program
        except Unfit:
            return None
        history = History(program.graph)
        with self._hushed():
            for pass_ in self.passes:
                run_pass(history, pass_)
        steps = [i for i, step in enumerate(history.rewrites) if step.rule in self._quests]
        return Grown(program, history, steps)

    def _hushed(self) -> AbstractContextManager[object]:
        """A rule that prints would do so thousands of times. Other threads keep their output."""
        is_alone = threading.current_thread() is threading.main_thread()
        return redirect_stdout(io.StringIO()) if self._own_code and is_alone else nullcontext()

    def _learn(self, grown: Grown, paths: dict[CodeType, list[set[Hashable]]]) -> None:
        program, history, steps, _ = grown
        longest = {
            rule: max(map(frozenset, paths[code]), key=len)
            for rule in self._quests
            if (code := getattr(rule.function, "__code__", None)) in paths
        }
        silent = dict(longest)
        for step in (history.rewrites[index] for index in steps):
            if step.rule is not None and step.failure is None:
                silent.pop(step.rule, None)
                kinds = _kinds_in(step, history)
                self._quests[step.rule].note_match(program, (kinds, longest.get(step.rule)))
        for refusal in (each for run in history.runs for each in run.refusals):
            if (quest := self._quests.get(refusal.rule)) is not None:
                silent.pop(refusal.rule, None)
                path, wish = longest.get(refusal.rule, ()), refusal.wish
                way = refusal.progress, len(refusal.matched), wish and wish.names, path
                quest.note_miss(program, way, len(path) + 20 * refusal.progress, wish)
        for rule, path in silent.items():
            self._quests[rule].note_miss(program, path, len(path), None)


def _names_of(kind: str) -> list[str]:
    return [f"{dialect}.{kind}" for dialect in ("pd_op", "onednn_op", "legacy")]


def _kinds_in(step: Rewrite, history: History) -> tuple[str, ...]:
    """Of the matched ops, as the program had them. Those that a pass made have none."""
    ops = (history.first.ops_by_id.get(id_) for id_ in step.matched)
    return tuple(op.kind if op else "" for op in ops)
