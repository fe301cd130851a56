"""Seeded stand-ins for what cannot be computed: inputs, missing weights, unknown ops' results."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np

from explorer.errors import ExplorerError
from explorer.executor.call import Data, ExecutionError
from explorer.executor.chance import DRAWN
from explorer.executor.interpreter import EndlessLoop, Feeds, Interpreter
from explorer.executor.registry import REAL, Arithmetic
from explorer.ir import Array, Graph, Op, TensorType, Type, Value, VectorType
from explorer.ir.types import is_float
from explorer.limits import excess

# A loop whose condition rests on a stand-in may well never end, and is not worth the wait.
_SEEDED_ITERATIONS = 1000
# A batch of 2 shows faults that a batch of 1 hides. The other sizes suit common strides.
_BATCHES = (2, 1)
# Beyond this many elements, a second sample costs more than it shows.
_MOST_IN_A_BATCH = 2**19
_SIZES = (32, 64, 48, 224, 320, 16, 8, 3, 2, 1)


class TooLarge(ExplorerError):
    """Seeded values were wanted for a tensor that is over the limit."""


def seeded_data(value: Value, batch: int = 1, size: int = 8) -> Data:
    """Values of the declared type. A dynamic first size becomes `batch`, and the others `size`."""
    is_weight = value.parameter_name is not None
    return seeded_type(value.type, value.id, (batch, size), is_weight)


def seeded_type(type_: Type, seed: int, dynamic: tuple[int, int], is_weight: bool = False) -> Data:
    if isinstance(type_, VectorType):
        return [seeded_type(item, seed + i, dynamic) for i, item in enumerate(type_.items)]
    if not isinstance(type_, TensorType):
        return None
    shape = tuple(n if n >= 0 else dynamic[min(axis, 1)] for axis, n in enumerate(type_.shape))
    # They are drawn with 64 bits each.
    if problem := excess(shape, 8):
        raise TooLarge(
            f"Cannot make seeded values of type {type_}: {problem}. Give real feeds and weights, "
            "or export the model with smaller sizes."
        )
    random = np.random.default_rng(seed)
    if not is_float(np.dtype(type_.dtype)):
        # 0 and 1 are valid as an index, a mask and a token, whatever the model.
        return np.asarray(random.integers(0, 2, shape)).astype(type_.dtype)
    if is_weight and len(shape) <= 1:
        # Positive, because it may be a variance or a quantisation scale.
        return np.asarray(random.uniform(0.5, 1.5, shape)).astype(type_.dtype)
    # Weights keep activations near 1, so that a deep model neither dies nor overflows.
    fan_in = shape[0] if len(shape) == 2 else math.prod(shape[1:])
    spread = 1 / math.sqrt(max(fan_in, 1)) if is_weight else 1.0
    return np.asarray(random.normal(0, spread, shape)).astype(type_.dtype)


def dynamic_sizes(operands: Sequence[Data]) -> tuple[int, int]:
    """A guess at an op's dynamic result sizes, from its first operand."""
    shape = next((a.shape for a in operands if isinstance(a, np.ndarray) and a.ndim), (1, 8))
    return shape[0], shape[-1]


def seeded_results(types: Sequence[Type], seed: int, operands: Sequence[Data]) -> list[Data]:
    """Stand-ins for the results of an op that cannot run. Most ops keep their operand's sizes."""
    like = next((a.shape for a in operands if isinstance(a, np.ndarray)), ())
    results = []
    for index, type_ in enumerate(types):
        if isinstance(type_, TensorType) and len(type_.shape) == len(like):
            sizes = zip(type_.shape, like, strict=True)
            type_ = TensorType(type_.dtype, tuple(n if n >= 0 else m for n, m in sizes))
        results.append(seeded_type(type_, seed + index, dynamic_sizes(operands)))
    return results


class SeededInterpreter(Interpreter):
    """Carries on past an op that cannot run, and keeps in `stand_in` the first reason.

    With `strict`, a kernel that fails on real values is still an error.
    """

    def __init__(
        self,
        graph: Graph,
        feeds: Mapping[str, Array],
        arithmetic: Arithmetic = REAL,
        strict: bool = False,
    ) -> None:
        super().__init__(graph, feeds, arithmetic)
        self.strict = strict
        self.stand_in: str | None = None
        self.guessed_shapes = False

    def execute(self, op: Op) -> None:
        try:
            super().execute(op)
            if op in self.drawn:
                self.stand_in = self.stand_in or DRAWN
        except ExplorerError as error:
            if self.strict and isinstance(error, ExecutionError) and not self.guessed_shapes:
                raise
            self.stand_in = self.stand_in or str(error)
            self.allowed_iterations = min(self.allowed_iterations, _SEEDED_ITERATIONS)
            for value, data in zip(op.outputs, self._stand_ins(op), strict=True):
                self.store(value, data)

    def _stand_ins(self, op: Op) -> list[Data]:
        if not op.inputs:
            return [seeded_data(value) for value in op.outputs]
        self.guessed_shapes = True
        operands = [self.read(op, index) for index in range(len(op.inputs))]
        return seeded_results([value.type for value in op.outputs], op.id, operands)


def seeded_feeds(graph: Graph) -> Feeds:
    """Seeded random inputs, with the first of some usual dynamic sizes on which the model runs."""
    inputs = graph.inputs
    if not any(-1 in (value.shape or ()) for value in inputs.values()):
        return {name: seeded_data(value) for name, value in inputs.items()}
    first = larger = None
    tried = set()
    for size, batch in product(_SIZES, _BATCHES):
        try:
            feeds = {name: seeded_data(value, batch, size) for name, value in inputs.items()}
        except TooLarge:
            continue
        elements = sum(np.size(array) for array in feeds.values() if isinstance(array, np.ndarray))
        if batch > 1 and elements > _MOST_IN_A_BATCH:
            larger = larger or feeds
            continue
        first = first or feeds
        shapes = tuple(np.shape(array) for array in feeds.values())
        if shapes not in tried and _fits(graph, feeds):
            return feeds
        tried.add(shapes)
    # A model may insist on a batch.
    if larger and _fits(graph, larger):
        return larger
    return first or {name: seeded_data(value, 1, 1) for name, value in inputs.items()}


def _fits(graph: Graph, feeds: Feeds) -> bool:
    try:
        SeededInterpreter(graph, feeds, strict=True).run()
    except EndlessLoop:
        # The sizes fit as far as the model ran, and each other try would be as slow.
        return True
    except (ExecutionError, TooLarge):
        return False
    return True
