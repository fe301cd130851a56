"""Sorts the ops of a whole history into nested groups, once, so that no step regroups them.

A group is a stretch of the program, so the edges between groups form no cycle.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby, pairwise
from math import ceil
from typing import Literal, TypeAlias

from explorer.draw.families import family_of
from explorer.ir.legacy import LEGACY
from explorer.ir.traits import INPUT_OPS, OUTPUT_OPS
from explorer.rewrite.lives import Life

# A group that would at some step show more children than this is cut into parts.
MAX_CHILDREN = 120
# So is one with more than this, conversions aside: they come and go, and triple a layer meanwhile.
_MAX_WORKING = 40
_MAX_PARTS = 6
_PART_SIZE = 16
# An innermost layer of so few ops, conversions aside, is not worth a click.
_MAX_LOOSE_OPS = 3
# More ops in a row than this without a layer do not belong to a neighbour's.
_MAX_ADOPTED = 8
_MAX_DEPTH = 24
# More inputs than this, or outputs, share a box.
_MAX_LOOSE_ENDS = 8
# What Paddle adds to a layer's name to name its weights and results: `conv2d_3.w_0`, `fc_weights`.
_SUFFIX = re.compile(r"(\.(w|b|tmp)_\d+|[._]weights?\b|\.quantized|@).*")

Path: TypeAlias = tuple[str, ...]


@dataclass(slots=True, eq=False)
class Group:
    """`owner` is the `if` or `while` whose blocks the group holds."""

    kind: Literal["model", "layer", "part", "control", "branch"]
    title: str
    children: list[Group | Life]
    owner: Life | None = None


Item: TypeAlias = Group | Life


def ops_in(item: Item) -> Iterator[Life]:
    if isinstance(item, Life):
        yield item
        return
    if item.owner:
        yield item.owner
    for child in item.children:
        yield from ops_in(child)


class Grouping:
    """`root` holds every op but the constants in `folded`, which gives each one's first user."""

    def __init__(self, blocks: Mapping[int, Sequence[Life]]) -> None:
        self._blocks = blocks
        lives = [life for block in blocks.values() for life in block]
        self._source_lines = {life.layer for life in lives if _has_source_line(life)}
        self._producer = {value: life for life in lives for value in life.defines}
        self._users: dict[Life, list[Life]] = defaultdict(list)
        for life in lives:
            for producer in self._producers(life):
                self._users[producer].append(life)
        self.folded = {
            life: users[0]
            for life, users in self._users.items()
            if not life.reads and family_of(life.kind) == "constant"
        }
        self.root = Group("model", "", self._block(0, ()))

    def _producers(self, life: Life) -> list[Life]:
        return [self._producer[value] for value in life.reads if value in self._producer]

    def _layer_of(self, life: Life) -> str:
        return "" if life.layer in self._source_lines else life.layer

    def _block(self, block: int, outer: Path) -> list[Item]:
        lives = self._sunk(
            [life for life in self._blocks.get(block, ()) if life not in self.folded]
        )
        placed = [
            (path[len(_shared(path, outer)) :], self._item(life, path or outer))
            for life, path in zip(lives, self._paths(lives), strict=True)
        ]
        return self._nest(placed)

    def _sunk(self, lives: list[Life]) -> list[Life]:
        """Ops with no layer that work on weights alone move down to their first user."""
        fixed: set[Life] = set()
        for life in lives:
            sources = self._producers(life)
            is_fixed = all(source in fixed or source in self.folded for source in sources)
            if is_fixed and sources and not self._layer_of(life) and not life.state.blocks:
                fixed.add(life)
        place = {life: index for index, life in enumerate(lives)}
        for life in filter(fixed.__contains__, reversed(lives)):
            users = self._users[life]
            place[life] = min((place.get(user, place[life]) for user in users), default=place[life])
        return sorted(lives, key=place.__getitem__)

    def _paths(self, lives: Sequence[Life]) -> list[Path]:
        """Each op's layer. An op without one goes with its neighbours, unless it is in or out."""
        paths = [tuple(filter(None, self._layer_of(life).split("/", _MAX_DEPTH))) for life in lives]
        bare = [not self._layer_of(life) and family_of(life.kind) != "io" for life in lives]
        for is_bare, indices in groupby(range(len(lives)), bare.__getitem__):
            run = list(indices)
            if not is_bare:
                continue
            start, stop = run[0], run[-1] + 1
            before = paths[start - 1] if start else ()
            after = paths[stop] if stop < len(lives) else ()
            if len(run) > _MAX_ADOPTED:
                path = _shared(before, after)
            elif after and lives[stop] in self._users[lives[stop - 1]]:
                path = after
            else:
                path = before or after
            paths[start:stop] = [path] * len(run)
        return paths

    def _item(self, life: Life, path: Path) -> Item:
        bodies = [self._block(block.id, path) for block in life.state.blocks]
        if not bodies:
            return life
        if len(bodies) == 1:
            return Group("control", life.kind, bodies[0], life)
        is_if = life.kind == "if" and len(bodies) == 2
        titles = ["then", "else"] if is_if else [f"block {index}" for index in range(len(bodies))]
        branches = [Group("branch", *pair) for pair in zip(titles, bodies, strict=True)]
        return Group("control", life.kind, self._bounded(list(branches)), life)

    def _nest(self, placed: Sequence[tuple[Path, Item]]) -> list[Item]:
        children: list[Item] = []
        for head, run in groupby(placed, lambda pair: pair[0][:1]):
            if head:
                inner = [(path[1:], item) for path, item in run]
                is_innermost = not any(path for path, _ in inner)
                children += _layer(head[0], self._nest(inner), is_innermost)
            else:
                children += [item for _, item in run]
        return self._bounded(children)

    def _bounded(self, items: list[Item], is_part: bool = False) -> list[Item]:
        """`items`, or parts that hold them if they are too many. Inputs and outputs stay out."""
        working = _most_at_once(items if is_part else _without_conversions(items))
        if _most_at_once(items) <= MAX_CHILDREN and working <= _MAX_WORKING:
            return items
        inputs, outputs = (
            [item for item in items if isinstance(item, Life) and item.state.name in names]
            for names in (INPUT_OPS, OUTPUT_OPS)
        )
        ends = {*inputs, *outputs}
        if is_part or not ends:
            return self._parts(items)
        inner = self._bounded([item for item in items if item not in ends])
        return [*self._ends("Inputs", inputs), *inner, *self._ends("Outputs", outputs)]

    def _ends(self, title: str, lives: Sequence[Item]) -> Sequence[Item]:
        if len(lives) <= _MAX_LOOSE_ENDS:
            return lives
        return [Group("part", title, self._bounded(list(lives), is_part=True))]

    def _parts(self, items: list[Item]) -> list[Item]:
        cuts = self._cuts(items, min(_MAX_PARTS, ceil(_most_at_once(items) / _PART_SIZE)))
        stretches = (items[start:stop] for start, stop in pairwise([0, *cuts, len(items)]))
        return [Group("part", self._title(s), self._bounded(s, is_part=True)) for s in stretches]

    def _title(self, items: Sequence[Item]) -> str:
        """From the first to the last of the best names that the original model has for them."""
        lives = [item for item in items if isinstance(item, Life) and item.made_by is None]
        choices = (
            map(self._landmark, items),
            (_stem(value.name) for life in lives for value in life.state.outputs[:1]),
            (life.state.label for life in lives),
            (life.state.label for item in items for life in ops_in(item)),
        )
        names = next(filter(None, (list(filter(None, choice)) for choice in choices)))
        return " → ".join(dict.fromkeys([names[0], names[-1]]))

    def _landmark(self, item: Item) -> str:
        """A group's name, or the name of the layer whose weight a convolution or matmul reads."""
        if isinstance(item, Group):
            return item.owner.state.label if item.owner else item.title.rpartition("/")[2]
        if family_of(item.kind) != "linear":
            return ""
        sources = self._producers(item)
        # A quantised weight comes through a conversion, which reads its scale as well.
        converted = (s for s in sources if family_of(s.kind) == "conversion")
        behind = [self._producers(source) for source in converted]
        sources += [s for each in behind if all(s in self.folded for s in each) for s in each]
        names = (source.state.attrs.get("parameter_name") for source in sources)
        return _stem(str(next(filter(None, names), "")))

    def _cuts(self, items: Sequence[Item], parts: int) -> list[int]:
        """Nearly even cuts, each where the fewest values cross."""
        index = {life: at for at, item in enumerate(items) for life in ops_in(item)}
        changes = [0] * (len(items) + 1)
        for life, at in index.items():
            last = max((index.get(user, at) for user in self._users[life]), default=at)
            changes[at + 1] += 1
            changes[max(at, last) + 1] -= 1
        crossing = list(accumulate(changes))
        slack = len(items) // (4 * parts)
        cuts = []
        for number in range(1, parts):
            even = number * len(items) // parts
            nearby = range(even - slack, even + slack + 1)
            cuts.append(min((crossing[at], abs(at - even), at) for at in nearby)[-1])
        return cuts


def _has_source_line(life: Life) -> bool:
    """A legacy op may have the line that made it for a layer. One line makes ops of many layers."""
    state = life.state
    is_scope = (
        life.layer == str(state.attrs.get("op_namescope", "")).strip("/") or "/" in life.layer
    )
    return state.name.startswith(LEGACY) and "op_callstack" in state.attrs and not is_scope


def _stem(variable: str) -> str:
    return _SUFFIX.sub("", variable)


def _layer(name: str, children: list[Item], is_innermost: bool) -> list[Item]:
    only = children[0]
    if len(children) == 1 and isinstance(only, Group) and only.kind == "layer":
        return [Group("layer", f"{name}/{only.title}", only.children)]
    are_ops = all(isinstance(child, Life) for child in children)
    loose = _MAX_LOOSE_OPS if is_innermost else 1
    if are_ops and _most_at_once(_without_conversions(children)) <= loose:
        return children
    return [Group("layer", name, children)]


def _without_conversions(items: Sequence[Item]) -> list[Item]:
    return [i for i in items if isinstance(i, Group) or family_of(i.kind) != "conversion"]


def _most_at_once(items: Sequence[Item]) -> int:
    """The most of `items` that exist at any one step. A group counts as always there."""
    changes: Counter[int] = Counter()
    for item in items:
        if isinstance(item, Group):
            changes[0] += 1
            continue
        changes[item.versions[0].position] += 1
        changes[item.versions[-1].position] -= item.versions[-1].how == "removed"
    return max(accumulate(changes[position] for position in sorted(changes)), default=0)


def _shared(one: Path, other: Path) -> Path:
    pairs = enumerate(zip(one, other, strict=False))
    return one[: next((at for at, (a, b) in pairs if a != b), min(len(one), len(other)))]
