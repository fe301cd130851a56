"""Passes, patterns and single matches that are switched off."""

from __future__ import annotations

from collections.abc import Iterable
from hashlib import blake2b
from typing import Literal

from explorer.rewrite.history import History
from explorer.rewrite.rule import Rule


class Switch(str):
    """What is off, as text: a pass's name, a pattern's, or a pattern and the op where it matched.

    `key` tells which: the name again, or the match's from `Lineage`.
    """

    kind: Literal["pass", "pattern", "match"]
    key: str

    @classmethod
    def of(cls, kind: Literal["pass", "pattern", "match"], text: str, key: str = "") -> Switch:
        switch = cls(text)
        switch.kind, switch.key = kind, key or text
        return switch


class Lineage:
    """Names a match by the op at its root, and a new op by the match that made it.

    The ids of new ops shift when an earlier match is switched off. These names do not.
    """

    def __init__(self, history: History) -> None:
        self._rewrites = history.rewrites
        self._read = 0
        self._names: dict[int, str] = {}

    def match(self, pass_name: str, pattern: str, root: int) -> str:
        for rewrite in self._rewrites[self._read :]:
            made = rewrite.edit.effect().added
            if made and rewrite.matched:
                maker = self._name(rewrite.pass_name, rewrite.pattern, rewrite.matched[0])
                self._names.update({id_: f"{maker}/{n}" for n, id_ in enumerate(made)})
        self._read = len(self._rewrites)
        return self._name(pass_name, pattern, root)

    def _name(self, pass_name: str, pattern: str, root: int) -> str:
        parts = pass_name, pattern, self._names.get(root, root)
        return blake2b(repr(parts).encode(), digest_size=12).hexdigest()


class Switchboard:
    """Tells the driver which rules it must not try at an op."""

    def __init__(self, history: History, switches: Iterable[Switch]) -> None:
        self._lineage = Lineage(history)
        self._off: dict[str, set[str]] = {"pass": set(), "pattern": set(), "match": set()}
        for switch in switches:
            self._off[switch.kind].add(switch.key)

    def objection(self, pass_name: str, rule: Rule, root: int) -> str | None:
        if rule.pattern in self._off["pattern"]:
            return "the pattern is switched off"
        matches = self._off["match"]
        if matches and self._lineage.match(pass_name, rule.pattern, root) in matches:
            return "this match is switched off"
        return None
