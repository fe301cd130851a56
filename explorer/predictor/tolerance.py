"""Whether the predictor's outputs are the executor's, as nearly as rounding allows.

No one tolerance suits every model: a deep one amplifies rounding, an `argmax` jumps, and the
predictor drops a quantiser's rounding. So the model is also run with its rounding disturbed, and
the predictor may be a few times as far off as those runs are.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from explorer.errors import ExplorerError
from explorer.evaluate.boxes import find_picking, match_boxes
from explorer.evaluate.difference import compare, is_flat
from explorer.executor.bf16 import round_to_bf16
from explorer.executor.call import Data, map_floats
from explorer.executor.interpreter import Feeds, Interpreter
from explorer.executor.registry import UNROUNDED
from explorer.ir import Array, Graph, Op
from explorer.ir.types import is_float

# oneDNN approximates exp, tanh and erf, so this much always passes: a share of the output's
# largest magnitude, and float32's step at 1, below which a saturated activation has no digits.
RELATIVE, ABSOLUTE = 1e-4, 2.0**-23
# Sixteen float32 steps: about what a sum of a thousand terms loses when it is reordered.
JITTER = 2.0**-19
MARGIN = 4.0


class Comparison(NamedTuple):
    """`mismatch` describes the first output that is too far off.

    Without one, `blind` lists the outputs whose tolerance would have passed a constant as well.
    """

    mismatch: str | None = None
    blind: tuple[int, ...] = ()


class _Noise(NamedTuple):
    """How far each output moves, and how many boxes change, when the rounding is disturbed."""

    outputs: list[float]
    boxes: int


class Reference:
    """The executor's outputs for one program on one sample."""

    def __init__(self, graph: Graph, feeds: Feeds) -> None:
        self.graph = graph
        self.feeds = feeds
        self.outputs = Interpreter(graph, feeds).run()
        self._picked = find_picking(graph).outputs
        self._noise: dict[bool, _Noise] = {}

    def judge(self, outputs: Sequence[Array], bf16: bool) -> Comparison:
        if len(outputs) != len(self.outputs):
            return Comparison(f"it gives {len(outputs)} outputs in place of {len(self.outputs)}")
        blind, matched = [], match_boxes(self.outputs, outputs, self._picked)
        boxes = matched.change
        if boxes and boxes.changed and boxes.changed > MARGIN * self._noise_of(bf16).boxes:
            return Comparison(f"it picks other {boxes}")
        for index, (ours, theirs) in enumerate(zip(matched.reference, matched.other, strict=True)):
            difference = compare(ours, theirs, dtypes=False)
            if difference.mismatch:
                return Comparison(f"output {index} has {difference.mismatch}")
            allowed = _always_allowed(ours)
            if difference.max_abs > allowed:
                allowed = self.allowed(bf16)[index]
            if difference.max_abs > allowed:
                return Comparison(
                    f"output {index} is off by {difference.max_abs:.3g}, where rounding explains "
                    f"{allowed:.2g} and the largest value is {difference.peak:.3g}"
                )
            # A count of boxes has been judged with them.
            is_count = boxes and boxes.kept and not ours.size
            if not is_count and (is_flat(ours) or allowed >= _reach(ours)):
                blind.append(index)
        return Comparison(None, tuple(blind))

    def allowed(self, bf16: bool) -> list[float]:
        """The largest error that rounding explains, for each output."""
        pairs = zip(self.outputs, self._noise_of(bf16).outputs, strict=True)
        return [_always_allowed(output) + MARGIN * noise for output, noise in pairs]

    def _noise_of(self, bf16: bool) -> _Noise:
        if bf16 not in self._noise:
            noise, boxes = [0.0] * len(self.outputs), 0
            for outputs in self._disturbed_outputs(bf16):
                ours, others, change = match_boxes(self.outputs, outputs, self._picked)
                pairs = zip(ours, others, strict=True)
                moves = [compare(first, second, dtypes=False).max_abs for first, second in pairs]
                noise, boxes = (
                    [*map(max, noise, moves)],
                    max(boxes, change.changed if change else 0),
                )
            self._noise[bf16] = _Noise(noise, boxes)
        return self._noise[bf16]

    def _disturbed_outputs(self, bf16: bool) -> Iterator[Sequence[Array]]:
        for run in self._disturbed_runs(bf16):
            # A disturbed number may be a size, and break the run. It then shows nothing.
            with suppress(ExplorerError):
                yield run.run()

    def _disturbed_runs(self, bf16: bool) -> Iterator[Interpreter]:
        # With the same noise in both directions, a near tie flips in one of the two.
        for sign in (1, -1):
            random = np.random.default_rng(0)
            yield _Disturbed(self.graph, self.feeds, partial(_jitter, random, sign * JITTER))
        if any("quantize" in op.name for op in self.graph) or self._has_narrow_floats():
            yield Interpreter(self.graph, self.feeds, UNROUNDED)
        if bf16:
            yield _Disturbed(self.graph, self.feeds, round_to_bf16)

    def _has_narrow_floats(self) -> bool:
        return any(v.dtype in ("float16", "bfloat16") for v in self.graph.values_by_id.values())


class PaddleReference(Reference):
    """Unoptimised Paddle's outputs, for a program that the executor cannot run.

    Only its feeds can be disturbed, which does not show how far bf16 or int8 may move an output.
    """

    def __init__(
        self, graph: Graph, run: Callable[[list[Feeds]], list[list[Array]]], feeds: Feeds
    ) -> None:
        jitters = (partial(_jitter, np.random.default_rng(0), sign * JITTER) for sign in (1, -1))
        disturbed = [
            {name: map_floats(array, jitter).astype(array.dtype) for name, array in feeds.items()}
            for jitter in jitters
        ]
        self.outputs, *self._others = run([feeds, *disturbed])
        self._picked, self._noise = find_picking(graph).outputs, {}

    def judge(self, outputs: Sequence[Array], bf16: bool) -> Comparison:
        return Comparison() if bf16 else super().judge(outputs, bf16)

    def _disturbed_outputs(self, bf16: bool) -> Iterator[Sequence[Array]]:
        return iter(self._others)


class _Disturbed(Interpreter):
    """Every float operand is disturbed as it is read."""

    def __init__(self, graph: Graph, feeds: Feeds, disturb: Callable[[Array], Array]) -> None:
        super().__init__(graph, feeds)
        self._disturb = disturb

    def read(self, op: Op, index: int) -> Data:
        return map_floats(super().read(op, index), self._disturbed)

    def _disturbed(self, array: Array) -> Array:
        # A few round numbers are sizes, factors or exponents, which any back end holds exactly.
        if array.size <= 8 and np.array_equal(array * 8, np.round(array * 8)):
            return array
        return np.asarray(self._disturb(array)).astype(array.dtype, copy=False)


def _always_allowed(array: Array) -> float:
    if not is_float(array.dtype):
        return 0.0
    return RELATIVE * float(np.abs(array[np.isfinite(array)]).max(initial=0)) + ABSOLUTE


def _jitter(random: np.random.Generator, size: float, array: Array) -> Array:
    noise = random.standard_normal(array.shape, np.float32)
    return np.asarray(array * (1 + size * noise))


def _reach(array: Array) -> float:
    """How far off the nearest constant is. A tensor that is itself constant is set against 0."""
    finite = array[np.isfinite(array)].astype(np.float64)
    return float((finite.max() - finite.min()) / 2 or abs(finite[0]))
