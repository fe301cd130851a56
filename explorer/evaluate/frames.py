"""The values of one execution of one block, and sampling the executions of nested blocks."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from explorer.evaluate.terms import Term
from explorer.executor.call import Data
from explorer.executor.registry import Arithmetic
from explorer.executor.seeded import SeededInterpreter
from explorer.ir import Array, Block, Graph, Op
from explorer.ir.op import buffer_of

_CANDIDATES = 8


class Frame:
    """Each value of a block as it was defined. Values from outside are in `parent`.

    `iteration` is that of the innermost loop around the block, counted from 0.
    """

    def __init__(self, block: int, parent: Frame | None = None) -> None:
        self.block = block
        self.parent = parent
        self.iteration: int | None = parent.iteration if parent else None
        self.terms: dict[int, Term] = {}

    def find(self, value: int) -> Term | None:
        frame: Frame | None = self
        while frame is not None and value not in frame.terms:
            frame = frame.parent
        return None if frame is None else frame.terms[value]


class _Executions:
    """The first, a middle and the last of any number of frames, in bounded memory."""

    def __init__(self) -> None:
        self.count = 0
        self.stride = 1
        self.spaced: list[Frame] = []
        self.last: list[Frame] = []

    def add(self, frame: Frame) -> None:
        if self.count % self.stride == 0:
            self.spaced.append(frame)
        if len(self.spaced) > _CANDIDATES:
            self.spaced, self.stride = self.spaced[::2], self.stride * 2
        self.count += 1
        self.last = [frame]

    def sample(self) -> list[Frame]:
        return [self.spaced[0], self.spaced[len(self.spaced) // 2], *self.last]


class SamplingInterpreter(SeededInterpreter):
    """Runs one `if` or `while`, and keeps what its blocks started from."""

    def __init__(
        self, graph: Graph, feeds: Mapping[str, Array], arithmetic: Arithmetic, op: Op, frame: Frame
    ) -> None:
        super().__init__(graph, feeds, arithmetic)
        self.overwritten = {buffer_of(each.output).id for each in op.walk() if each.overwritten}
        self._outermost = self._frame = frame
        self._executions: dict[int, _Executions] = {}

    def run_block(self, block: Block, args: Sequence[Data]) -> list[Data]:
        outer = self._frame
        frame = self._frame = Frame(block.id, outer)
        start = {id_: self.memory[id_] for id_ in self.overwritten if id_ in self.memory}
        start.update(zip((value.id for value in block.args), args, strict=False))
        frame.terms = {id_: Term(data, seeded=self.stand_in) for id_, data in start.items()}
        executions = self._executions.setdefault(block.id, _Executions())
        if block.parent is not None and block.parent.kind == "while":
            earlier = [each.iteration or 0 for each in executions.last if each.parent is outer]
            frame.iteration = earlier[0] + 1 if earlier else 0
        executions.add(frame)
        try:
            return super().run_block(block, args)
        finally:
            self._frame = outer

    def sampled_frames(self) -> list[Frame]:
        """The samples of each block, each after the frames that enclose it."""
        found: dict[Frame, None] = {}

        def keep(frame: Frame) -> None:
            if frame.parent is not None and frame is not self._outermost:
                keep(frame.parent)
                found[frame] = None

        for executions in self._executions.values():
            for frame in executions.sample():
                keep(frame)
        return list(found)
