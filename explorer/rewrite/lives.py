"""The life of each op in a history: every state that it had, and the step that gave it."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from explorer.ir import Graph, OpState
from explorer.ir.op import OpLabel
from explorer.rewrite.edit import Edit


class Version(NamedTuple):
    """An op's state once `position` steps are done, and how it came to be so."""

    position: int
    how: Literal["original", "added", "changed", "rewired", "removed"]
    state: OpState


@dataclass(slots=True, eq=False)
class Life:
    versions: list[Version]

    @property
    def state(self) -> OpState:
        """The state that the op began with."""
        return self.versions[0].state

    @property
    def layer(self) -> str:
        return self.state.layer

    @property
    def kind(self) -> str:
        return self.state.kind

    @property
    def made_by(self) -> int | None:
        """The step that added the op, if one did."""
        return self.versions[0].position - 1 if self.versions[0].how == "added" else None

    @property
    def removed_by(self) -> int | None:
        return self.versions[-1].position - 1 if self.versions[-1].how == "removed" else None

    def label_at(self, position: int) -> OpLabel | None:
        """None if the op is not in the graph after `position` steps."""
        count = bisect_right(self.versions, position, key=lambda version: version.position)
        version = self.versions[count - 1]
        return OpLabel.of(version.state) if count and version.how != "removed" else None

    def labels_between(self, start: int, stop: int) -> list[tuple[int, OpLabel]]:
        """The op's label at `start`, and at each position up to `stop` where the op changed."""
        positions = [start, *(at for at, _, _ in self.versions if start < at <= stop)]
        return [(at, label) for at in positions if (label := self.label_at(at))]

    @property
    def reads(self) -> list[int]:
        """The ids of the values that it ever reads."""
        ids = (id_ for version in self.versions for id_ in version.state.inputs)
        return [id_ for id_ in dict.fromkeys(ids) if id_ is not None]

    @property
    def defines(self) -> list[int]:
        """The ids of its results and of its blocks' arguments."""
        states = [version.state for version in self.versions]
        results = [value for state in states for value in state.outputs]
        arguments = [value for block in self.state.blocks for value in block.args]
        return list(dict.fromkeys(value.id for value in (*results, *arguments)))


def lives_of(first: Graph, edits: Iterable[Edit]) -> dict[int, Life]:
    lives = {op.id: Life([Version(0, "original", OpState.of(op))]) for op in first}
    for position, edit in enumerate(edits, 1):
        effect = edit.effect()
        for version in (
            *(Version(position, "added", state) for state in effect.added.values()),
            *(Version(position, "changed", state) for _, state in effect.changed.values()),
            *(Version(position, "rewired", state) for _, state in effect.redirected.values()),
            *(Version(position, "removed", state) for state in effect.removed.values()),
        ):
            lives.setdefault(version.state.id, Life([])).versions.append(version)
    return lives
