"""A model's activations on one sample."""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping

from explorer.evaluate.frames import Frame
from explorer.evaluate.scope import Scope
from explorer.evaluate.terms import Term, Terms
from explorer.executor.registry import REAL, Arithmetic
from explorer.ir import Graph, Op


class Recording:
    """The top block's one frame, and the first, a middle and the last frame of each nested block.

    Only control flow is executed now. Every other array is computed when it is first needed.
    The top-level ops in `rounding` round even if the `arithmetic` is one that does not.
    """

    def __init__(
        self,
        terms: Terms,
        graph: Graph,
        feeds: Mapping[str, Term],
        arithmetic: Arithmetic = REAL,
        rounding: Container[int] = (),
        jitter: int = 0,
    ) -> None:
        self.arithmetic = arithmetic
        self.terms = terms
        self.graph = graph
        self.feeds = feeds
        self.frames: dict[int, list[Frame]] = {}
        top = self.scope(Frame(graph.block.id), jitter=jitter)
        top.frame.terms = top.defined
        fetched = dict.fromkeys(graph.fetches, Term())
        for op in graph.block:
            if op in fetched:
                fetched[op] = top.read(op, 0)
            top.arithmetic = REAL if op.id in rounding else arithmetic
            top.execute(op)
        self.outputs = list(fetched.values())
        self.frames[graph.block.id] = [top.frame]
        for frame in top.nested_frames:
            self.frames.setdefault(frame.block, []).append(frame)
            self._run(frame, graph.blocks_by_id[frame.block])

    def scope(
        self,
        frame: Frame,
        arithmetic: Arithmetic | None = None,
        swaps: Mapping[Term, Term] | None = None,
        jitter: int = 0,
    ) -> Scope:
        arithmetic = arithmetic or self.arithmetic
        return Scope(self.terms, self.graph, self.feeds, frame, arithmetic, swaps, jitter)

    def recompute(self, ops: list[Op]) -> None:
        """Bring the results of `ops` up to date. What lies downstream stays as recorded."""
        for block in sorted({op.block for op in ops}, key=lambda block: len(block.lineage)):
            for frame in self.frames.get(block.id, []):
                self._run(frame, [op for op in ops if op.block is block])

    def _run(self, frame: Frame, ops: Iterable[Op]) -> None:
        scope = self.scope(frame)
        for op in ops:
            scope.execute(op)
        frame.terms.update(scope.defined)
