"""Every op that a history ever had, under the name that it had at each position."""

from __future__ import annotations

import difflib
import re
from bisect import bisect_right
from operator import itemgetter

import numpy as np

from explorer.errors import ExplorerError
from explorer.ir import Op
from explorer.ir.op import OpLabel
from explorer.rewrite import History

_LABEL = re.compile(r"(?P<kind>[\w.]*)\s*#?(?<![\w.])(?P<id>\d{1,18})")
_FORMS = "Give an op, its id, a label such as 'scale #12', or an op type such as 'scale'."


class Lives:
    def __init__(self, history: History) -> None:
        # From each of these positions on, the op has that name, or None once it is gone.
        self._names: dict[int, list[tuple[int, str | None]]] = {
            op.id: [(0, op.name)] for op in history.first
        }
        for position, rewrite in enumerate(history.rewrites, 1):
            effect = rewrite.edit.effect()
            for id_ in effect.removed:
                self._names[id_].append((position, None))
            for id_, state in effect.added.items():
                self._names.setdefault(id_, []).append((position, state.name))
            for id_, (before, after) in effect.changed.items():
                if before.name != after.name:
                    self._names[id_].append((position, after.name))

    def label(self, op: int | None, position: int) -> OpLabel | None:
        """None if the op is not in the graph after `position` steps."""
        if op is None or (name := self.name(op, position)) is None:
            return None
        return OpLabel.of(Op(op, name, {}))

    def name(self, op: int, position: int) -> str | None:
        names = self._names.get(op, [])
        index = bisect_right(names, position, key=itemgetter(0))
        return names[index - 1][1] if index else None

    def during(self, op: int, start: int, stop: int) -> list[tuple[int, OpLabel]]:
        """The op's labels between two positions, each with the first position that has it."""
        positions = [start, *(at for at, _ in self._names[op] if start < at <= stop)]
        return [(at, label) for at in positions if (label := self.label(op, at))]

    def names_during(self, start: int, stop: int) -> set[str]:
        found = {self.name(op, start) for op in self._names}
        found |= {
            name for names in self._names.values() for at, name in names if start < at <= stop
        }
        return set(filter(None, found))

    def find(self, given: object) -> list[int]:
        """The ids of the ops that a user means."""
        if isinstance(given, Op | OpLabel):
            return [self._numbered(given.id, given.kind)]
        if isinstance(given, int | np.integer) and not isinstance(given, bool):
            return [self._numbered(int(given), "")]
        if not isinstance(given, str):
            raise ExplorerError(f"{given!r} is not an op. {_FORMS}")
        text = given.strip()
        if label := _LABEL.fullmatch(text):
            return [self._numbered(int(label["id"]), label["kind"])]
        if found := [op for op in self._names if text in self._spellings(op)]:
            return found
        known = sorted({name for op in self._names for name in self._spellings(op)})
        nearest = difflib.get_close_matches(text, known, n=1)
        hint = f"Did you mean {nearest[0]!r}?" if nearest else _FORMS
        raise ExplorerError(f"There is no {text!r} op at any step of this trace. {hint}")

    def _numbered(self, op: int, kind: str) -> int:
        if op not in self._names:
            raise ExplorerError(f"There is no op #{op} at any step of this trace. {_FORMS}")
        if kind and kind not in self._spellings(op):
            label = self.label(op, self._names[op][0][0])
            raise ExplorerError(f"There is no {kind} #{op} in this trace. Did you mean {label!r}?")
        return op

    def _spellings(self, op: int) -> set[str]:
        names = {name for _, name in self._names[op] if name}
        return names | {name.rpartition(".")[2] for name in names}
