"""The search for something smaller that still has a property: a program, or a list of ops."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import TypeVar

Thing = TypeVar("Thing")
Item = TypeVar("Item", bound=Hashable)


def shrink(
    start: Thing,
    smaller: Callable[[Thing], Iterable[Thing]],
    first_kept: Callable[[Iterator[Thing]], Thing | None],
    key: Callable[[Thing], Hashable],
) -> Thing:
    """Move to the first smaller thing that keeps the property, for as long as there is one.

    `first_kept` may give up at any time. Things with one `key` are tried once.
    """
    tried: dict[Hashable, None] = {}

    def untried(best: Thing) -> Iterator[Thing]:
        for each in smaller(best):
            if (name := key(each)) not in tried:
                tried[name] = None
                yield each

    while (found := first_kept(untried(start))) is not None:
        start = found
        # Things may be taken in batches, and those after the one found were then not tried.
        while next(reversed(tried)) != key(found):
            tried.popitem()
    return start


def all_but_a_run(items: Sequence[Item], longest: int) -> Iterator[list[Item]]:
    """The items without a run of `longest` of them, then without ever shorter runs."""
    size = max(1, longest)
    while size:
        for start in range(0, len(items), size):
            yield [*items[:start], *items[start + size :]]
        size //= 2


def fewest(items: Sequence[Item], holds: Callable[[list[Item]], bool]) -> list[Item]:
    """Those of the items that `holds` needs, so that no single one can go. The first go first."""
    needed: list[set[Item]] = []
    longest = len(items) // 2

    def smaller(best: list[Item]) -> Iterator[list[Item]]:
        for kept in all_but_a_run(best, min(longest, len(best) // 2)):
            dropped = set(best) - set(kept)
            if not any(run <= dropped for run in needed):
                yield kept
                needed.append(dropped)

    while True:
        fewer = shrink(list(items), smaller, lambda lists: next(filter(holds, lists), None), tuple)
        if len(fewer) == len(items):
            return fewer
        # An item may have been needed only beside one that has gone since.
        items, longest = fewer, 1
        needed.clear()
