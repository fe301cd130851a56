"""Whether a rule's step on a generated program is wrong, and on which feeds."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from explorer.check.checker import Checker
from explorer.check.verdict import UNCHECKED, WRONG, Ground, Verdict
from explorer.errors import ExplorerError
from explorer.evaluate.samples import Samples
from explorer.executor import run
from explorer.executor.interpreter import Feeds
from explorer.fuzz.growth import Grown
from explorer.rewrite import Rewrite

# Beyond this, even rules that every compiler has overflow or lose their digits.
_LARGEST_PROBE = 200
# On tiny values, a rule that takes 1e-7 for 0 is wrong by as much as the values themselves.
_SMALLEST_DIFFERENCE = 1e-4


class Judged(NamedTuple):
    step: int
    rewrite: Rewrite
    verdict: Verdict
    feeds: Feeds

    @property
    def is_wrong(self) -> bool:
        return self.verdict == WRONG

    @property
    def is_checked(self) -> bool:
        return self.verdict != UNCHECKED or self.verdict.ground is Ground.PROBE


def judge(grown: Grown) -> Iterator[Judged]:
    """A step that is wrong only on other values is checked again with those as the feeds."""
    program, history, steps, _ = grown
    checker = Checker(history, Samples(history, [program.feeds]))
    for index in steps:
        judged = Judged(index, history.rewrites[index], _verdict(checker, index), program.feeds)
        if other := _other_feeds(grown, judged.verdict):
            verdict = _verdict(Checker(history, Samples(history, [other])), index)
            if verdict == WRONG and (verdict.max_abs or 1) > _SMALLEST_DIFFERENCE:
                judged = judged._replace(verdict=verdict, feeds=other)
        yield judged


def _verdict(checker: Checker, index: int) -> Verdict:
    while len(checker.verdicts) <= index:
        checker.advance()
    return checker.verdicts[index]


def _other_feeds(grown: Grown, verdict: Verdict) -> Feeds | None:
    """The check's own counterexample, if the program takes it and stays finite on it."""
    program, found = grown.program, verdict.counterexample
    if not found or found.keys() != program.feeds.keys():
        return None
    feeds = {name: np.asarray(found[name], each.dtype) for name, each in program.feeds.items()}
    if not all((np.abs(array) <= _LARGEST_PROBE).all() for array in feeds.values()):
        return None
    try:
        outputs = run(program.graph, feeds)
    except ExplorerError:
        return None
    return feeds if all(np.isfinite(output).all() for output in outputs) else None
