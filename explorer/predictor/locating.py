"""Finds where the predictor fails, by running cut-down programs on recorded activations."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from explorer.errors import ExplorerError
from explorer.evaluate.samples import Samples
from explorer.executor.interpreter import Feeds
from explorer.ir import Array, Graph, Op
from explorer.ir.legacy import LEGACY, is_legacy
from explorer.passes import translate_to_pir
from explorer.passes.targets import Setup
from explorer.predictor.answer import Runner
from explorer.predictor.judging import JudgedRun, Subject
from explorer.reduce.bisecting import fewest_failing
from explorer.reduce.cutting import computing_ops, cut_out
from explorer.rewrite import History, run_pass

# How many ops to leave off the end of a model whose outputs could show nothing.
_PEELED = (1, 2, 4, 8, 16)


class Cut(NamedTuple):
    ops: Sequence[Op]
    subject: Subject
    attempt: JudgedRun


class Locator:
    """Cuts of one program on one sample."""

    def __init__(self, graph: Graph, feeds: Feeds, runner: Runner, setup: Setup) -> None:
        self._runner = runner
        self._setup = setup
        self._history = History(graph)
        self._samples = Samples(self._history, [feeds])
        self._symptoms: dict[tuple[Op, ...], object] = {}
        # A legacy loop or branch cannot be written.
        whole = computing_ops(self._history.first.block)
        self.ops = [op for op in whole if not (op.blocks and op.name.startswith(LEGACY))]

    def narrow(self, ops: Sequence[Op], failure: JudgedRun) -> Cut | None:
        """The smallest cut of `ops` that fails in the same way, if any does."""
        needed = fewest_failing(ops, lambda some: self._symptom(some) == failure.symptom)
        cut = self._try(needed) if needed else None
        return cut if cut and cut.attempt.failed else None

    def culprit(self, cut: Cut) -> Op:
        """The first op that goes wrong by itself in any way, else the one that sets it off."""
        return next((op for op in cut.ops[:-1] if self._symptom([op])), cut.ops[-1])

    def short_of_the_outputs(self) -> Iterator[Cut]:
        """The model without its last few ops, such as an activation that flattens everything."""
        cuts = (self._try(self.ops[:-count]) for count in _PEELED if count < len(self.ops))
        return filter(None, cuts)

    def _symptom(self, ops: Sequence[Op]) -> object:
        key = tuple(ops)
        if key not in self._symptoms:
            cut = self._try(ops)
            self._symptoms[key] = cut and cut.attempt.symptom
        return self._symptoms[key]

    def _try(self, ops: Sequence[Op]) -> Cut | None:
        """None where the ops make no program, as in a branch that the sample never enters."""
        try:
            program, feeds = cut_out(self._history.first, [op.id for op in ops], self._recorded)
            subject = Subject(program, [feeds])
            return Cut(ops, subject, subject.attempt(self._runner, self._setup))
        except ExplorerError:
            return None

    def _recorded(self, value: int) -> Array | None:
        return next(iter(self._samples.tensors(0, value)), None)


def as_pir(graph: Graph) -> Graph:
    if not is_legacy(graph):
        return graph
    history = History(graph)
    run_pass(history, translate_to_pir.PASS)
    return history.result
