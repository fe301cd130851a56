"""A generated program as data: which op stands where, and the choices that are not the usual ones.

Every sketch is a tree, and an op's *place* is the list of operands that leads to it from the
result. An operand with no op is an input or a weight, made to fit. A choice that is left out takes
its first option, so the fewer entries a sketch has, the plainer its program is.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeAlias

Place: TypeAlias = tuple[int, ...]
Key: TypeAlias = tuple[Place, str]

# The choices that concern the whole program, and the op that gives its result.
WHOLE: Place = ()
ROOT: Place = (0,)
KIND, IN_PLACE, RANK = "kind", "in place", "rank"
# The legacy format has two ops for a product. Only a sketch that has this entry gets the older.
OLD_MATMUL = "old matmul"
# An op or a value of a real model, which is copied and not made up.
ORIGINAL = "original"


@dataclass(frozen=True)
class Sketch:
    entries: Mapping[Key, Hashable] = field(default_factory=dict)

    @classmethod
    def of(cls, *kinds: str) -> Sketch:
        """A chain of ops, the last first. Each reads the next as its first operand."""
        sketch = cls()
        for kind in reversed(kinds):
            sketch = sketch.inserting(ROOT, kind)
        return sketch

    @cached_property
    def kinds(self) -> dict[Place, str]:
        return {place: str(kind) for (place, name), kind in self.entries.items() if name == KIND}

    @property
    def in_order(self) -> list[Place]:
        """The places of the ops as they run: each after its operands."""
        return sorted(self.kinds, key=lambda place: (*place, math.inf))

    @cached_property
    def key(self) -> Hashable:
        return frozenset(self.entries.items())

    @property
    def size(self) -> tuple[int, int]:
        return len(self.kinds), len(self.entries)

    def choosing(self, place: Place, name: str, label: Hashable) -> Sketch:
        return Sketch({**self.entries, (place, name): label})

    def without(self, *keys: Key) -> Sketch:
        return Sketch({key: label for key, label in self.entries.items() if key not in keys})

    def replacing(self, place: Place, kind: str) -> Sketch:
        """Another op at `place`, on the same operands. `relu_` is `relu` working in place."""
        plain = self.without((place, IN_PLACE), (place, ORIGINAL))
        plain = plain.choosing(place, KIND, kind.removesuffix("_"))
        return plain.choosing(place, IN_PLACE, True) if kind.endswith("_") else plain

    def inserting(self, place: Place, kind: str, operand: int = 0) -> Sketch:
        """A new op at `place`, which reads what stood there."""
        return self.pruning(place).replacing(place, kind).grafting((*place, operand), self, place)

    def skipping(self, place: Place, inner: Place) -> Sketch:
        """What stands at `inner` moves up to `place`."""
        return self.grafting(place, self, inner)

    def pruning(self, place: Place) -> Sketch:
        entries = self.entries.items()
        return Sketch({key: label for key, label in entries if not _is_within(key[0], place)})

    def grafting(self, place: Place, donor: Sketch, source: Place = ROOT) -> Sketch:
        """With the part of `donor` at `source` in the stead of what stands at `place`."""
        return Sketch({**self.pruning(place).entries, **dict(donor._moved(source, place))})

    def holds(self, other: Sketch) -> bool:
        """Whether the ops and choices of `other` are all here, at the result or further in."""
        whole = [item for item in other.entries.items() if item[0][0] == WHOLE]
        own, root = self.entries.items(), other.kinds.get(ROOT)
        return any(
            all(item in own for item in (*whole, *other._moved(ROOT, place)))
            for place, kind in self.kinds.items()
            if kind == root
        )

    def _moved(self, source: Place, target: Place) -> Iterator[tuple[Key, Hashable]]:
        for (place, name), label in self.entries.items():
            if _is_within(place, source):
                yield ((*target, *place[len(source) :]), name), label


def _is_within(place: Place, outer: Place) -> bool:
    return place[: len(outer)] == outer
