"""Each op's real error, from the results that the predictor's output hook sees."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from explorer.errors import ExplorerError
from explorer.evaluate.difference import Difference, compare
from explorer.executor.bf16 import is_placed
from explorer.executor.call import Data
from explorer.executor.interpreter import Feeds, Interpreter
from explorer.executor.registry import REAL, UNROUNDED, CannotRun
from explorer.ir import Array, Graph, Op
from explorer.ir.op import OpLabel
from explorer.predictor.answer import OpResult, Watched
from explorer.predictor.op_results import results_by_op

COLUMNS = ("op", "layer", "sqnr_db", "own_sqnr_db", "is_astray")
# One sound op keeps 100 dB or more in float32, 45 in bf16, and tips a few roundings in int8.
_FLOAT_DB, _ROUNDED_DB = 60.0, 25.0
# oneDNN's approximations leave no digits in a result that is this small.
_NEGLIGIBLE = 1e-6


@dataclass(frozen=True, slots=True)
class OpError:
    """`sqnr_db` is of the op's real result against the run with no rounding, so it adds up.

    `own_sqnr_db` is against what the executor makes of the op's real operands, so it does not.
    """

    op: OpLabel
    layer: str
    sqnr_db: float | None
    own_sqnr_db: float | None
    is_astray: bool


def op_errors(graph: Graph, feeds: Feeds, watched: Watched) -> list[OpError]:
    """For the top-level ops of `graph`, the predictor's last program, in order."""
    real = results_by_op(graph, watched)
    own, unrounded = _Following(graph, feeds, real), _Beside(graph, feeds, real)
    for run in (own, unrounded):
        # The ops before one that cannot run have still been measured.
        with suppress(ExplorerError):
            run.run()
    astray = own.astray - {*own.drawn}
    return [
        OpError(OpLabel.of(op), op.layer, unrounded.sqnr_db(op), own.sqnr_db(op), op in astray)
        for op in graph.block
        if op in real
    ]


class _Beside(Interpreter):
    """Runs with no rounding, and notes how far each real result is from its own."""

    def __init__(self, graph: Graph, feeds: Feeds, real: dict[Op, list[OpResult]]) -> None:
        super().__init__(graph, feeds, UNROUNDED)
        self.real = real
        self.found: dict[Op, Difference] = {}

    def compute(self, op: Op) -> Sequence[Data]:
        results = super().compute(op)
        self.nearest(op, results)
        return results

    def sqnr_db(self, op: Op) -> float | None:
        return self.found[op].sqnr_db if op in self.found else None

    def nearest(self, op: Op, results: Sequence[Data]) -> tuple[int, Array] | None:
        """The op's main result, and the real one like it: the hook gives them in any order."""
        index = next((i for i, value in enumerate(op.outputs) if value.use_count), 0)
        if op not in self.real or not isinstance(results[index], np.ndarray):
            return None
        named = [each for each in self.real[op] if each.variable == op.outputs[index].name]
        arrays = [each.read() for each in named or self.real[op]]
        pairs = [(compare(results[index], array, dtypes=False), array) for array in arrays]
        self.found[op], array = max(pairs, key=lambda p: (not p[0].mismatch, p[0].sqnr_db))
        return index, array


class _Following(_Beside):
    """Goes on from each real result, so that an op's error is its own."""

    def __init__(self, graph: Graph, feeds: Feeds, real: dict[Op, list[OpResult]]) -> None:
        super().__init__(graph, feeds, real)
        self.arithmetic = REAL
        self.astray: set[Op] = set()

    def compute(self, op: Op) -> Sequence[Data]:
        try:
            results = list(Interpreter.compute(self, op))
        except CannotRun:
            if len(self.real.get(op, ())) != 1 or len(op.outputs) != 1:
                raise
            return [self.real[op][0].read()]
        if found := self.nearest(op, results):
            (index, array), difference = found, self.found[op]
            rounds = array.itemsize < 4 or is_placed(op.attrs) or "quantize" in op.kind
            is_far = difference.sqnr_db < (_ROUNDED_DB if rounds else _FLOAT_DB)
            if difference.mismatch or (is_far and difference.max_abs > _NEGLIGIBLE):
                self.astray.add(op)
            if array.shape == results[index].shape:
                results[index] = array.astype(results[index].dtype)
        return results
