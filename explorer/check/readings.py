"""Runs a region before and after a step, in one frame of one sample."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from explorer.check.region import Region, Sides, Watch
from explorer.evaluate.difference import Difference, compare
from explorer.evaluate.frames import Frame
from explorer.evaluate.recording import Recording
from explorer.evaluate.scope import Scope
from explorer.evaluate.terms import Term
from explorer.executor.call import Data
from explorer.executor.registry import REAL, UNROUNDED, Arithmetic
from explorer.ir import Op

BEFORE, AFTER = False, True
_JITTERED_RUNS = 4


class Reading(NamedTuple):
    scope: Scope
    seen: dict[Watch, Term]


@dataclass
class Readings:
    """`watches` are those of the region that can be seen from `frame`.

    The region gets `swaps` in place of its inputs. With `skips_overflow`, elements that were not
    finite before the step are left out of every comparison.
    """

    region: Region
    watches: list[Watch]
    sides: Sides
    recording: Recording
    frame: Frame
    swaps: Mapping[Term, Term] = field(default_factory=dict)
    skips_overflow: bool = False

    def __post_init__(self) -> None:
        self.terms = self.recording.terms
        self._readings: dict[tuple[Arithmetic, bool, int], Reading] = {}
        self._compared: dict[tuple[Term, Term, bool], Difference] = {}

    def on(self, swaps: Mapping[Term, Term], skips_overflow: bool = False) -> Readings:
        return replace(self, swaps={**self.swaps, **swaps}, skips_overflow=skips_overflow)

    def of(self, arithmetic: Arithmetic, after: bool, jitter: int = 0) -> Reading:
        key = arithmetic, after, jitter
        if key not in self._readings:
            self._readings[key] = self._read(*key)
        return self._readings[key]

    def is_same_computation(self, arithmetic: Arithmetic) -> bool:
        return self.of(arithmetic, BEFORE).seen == self.of(arithmetic, AFTER).seen

    def value(self, watch: Watch, arithmetic: Arithmetic, after: bool) -> Data:
        data = self.terms.value(self.of(arithmetic, after).seen[watch])
        if not self.skips_overflow:
            return data
        return _without_overflow([data, self.terms.value(self.of(REAL, BEFORE).seen[watch])])

    def term(self, watch: Watch, arithmetic: Arithmetic, after: bool) -> Term:
        """A recipe for `value`, which stays good once the graph has moved on."""
        term = self.of(arithmetic, after).seen[watch]
        if not self.skips_overflow:
            return term
        old = self.of(REAL, BEFORE).seen[watch]
        return self.terms.derive("without overflow", [term, old], _without_overflow)

    @property
    def seeded(self) -> str | None:
        """Why the region's inputs rest on made-up values, if they do."""
        inputs = self.of(REAL, BEFORE).scope.inputs.values()
        return next((term.seeded for term in inputs if term.seeded), None)

    def differences(self, arithmetic: Arithmetic) -> dict[Watch, Difference]:
        return {watch: self._difference(watch, arithmetic) for watch in self.watches}

    def jittered(self, watch: Watch, *sides: bool) -> Iterator[tuple[Data, Data]]:
        """What is seen, beside what is seen when every value is moved in its last digits."""
        for jitter in range(1, _JITTERED_RUNS + 1):
            for after in sides:
                plain, moved = (self.of(UNROUNDED, after, each).seen[watch] for each in (0, jitter))
                pair = self.terms.value(plain), self.terms.value(moved)
                # A moved number may be a size, and break the run. It then shows nothing.
                if plain.seeded == moved.seeded and _shape(pair[0]) == _shape(pair[1]):
                    yield pair

    def _difference(self, watch: Watch, arithmetic: Arithmetic) -> Difference:
        before, after = (self.of(arithmetic, side).seen[watch] for side in (BEFORE, AFTER))
        if before is after:
            return Difference()
        key = before, after, arithmetic == REAL
        if key not in self._compared:
            old, new = (self.value(watch, arithmetic, side) for side in (BEFORE, AFTER))
            self._compared[key] = compare(old, new, dtypes=arithmetic == REAL)
        return self._compared[key]

    def _read(self, arithmetic: Arithmetic, after: bool, jitter: int) -> Reading:
        """Run the members and read the watches in program order, so that overwriting shows."""
        graph = self.sides(after)
        visible = graph.blocks_by_id[self.frame.block].lineage
        events: list[tuple[Op, Watch | None]] = [
            (op, None) for op in self.region.members(graph) if op.block in visible
        ]
        events += [(place[0], watch) for watch in self.watches if (place := watch.locate(graph))]
        scope = self.recording.scope(self.frame, arithmetic, self.swaps, jitter)
        seen = {}
        for op, watch in sorted(events, key=lambda event: event[0].position):
            if watch is None:
                scope.execute(op)
            elif watch.kind == "result":
                seen[watch] = scope.load(op.outputs[watch.operand])
            else:
                seen[watch] = scope.read(op, watch.operand)
        return Reading(scope, seen)


def _without_overflow(args: list[Data]) -> Data:
    data, old = args
    if not isinstance(data, np.ndarray) or np.shape(old) != data.shape:
        return data
    is_finite = np.isfinite(old)
    return data if is_finite.all() else np.where(is_finite, data, np.zeros((), data.dtype))


def _shape(data: Data) -> object:
    return list(map(_shape, data)) if isinstance(data, list) else np.shape(data)
