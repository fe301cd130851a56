"""Finds the ops that the writer of a rule may have meant, though the rule does not name them."""

from __future__ import annotations

import difflib
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase

from explorer.ir.traits import base_kind
from explorer.rewrite.rule import Rule

_NO_KERNEL = ("data", "feed", "fetch", "parameter", "constant", "combine", "if", "while")


def near_names(rule: Rule, names: Collection[str]) -> dict[str, str]:
    """Those of the op `names` that are near one of the rule's roots, each with that root.

    The same kind in place, in another dialect or in another case is always near. Another spelling
    is near only if the root fits no op, since `relu` is no slip for `relu6` where both are.
    """
    missed = {name: _plain(name) for name in sorted(names) if not rule.applies_to(name)}
    found: dict[str, str] = {}
    for root in rule.roots:
        near = {_plain(root)} & set(missed.values())
        if not near and not any(fnmatchcase(name, root) for name in names):
            near = set(difflib.get_close_matches(_plain(root), set(missed.values()), n=1))
        found = {name: root for name, plain in missed.items() if plain in near} | found
    return found


def mistyped(names: Iterable[str], kinds: Collection[str], likeness: float = 0.6) -> str | None:
    """A sentence on the first of `names` that is none of the `kinds` of op, but is near one."""
    for name in names:
        is_known = base_kind(name) in (*kinds, *_NO_KERNEL) or "*" in name
        if not is_known and name.partition(".")[0] in (name, "pd_op"):
            for near in difflib.get_close_matches(_plain(name), kinds, n=1, cutoff=likeness):
                return f"There is no op {as_written(name)!r}. Did you mean {near!r}?"
    return None


def as_written(name: str) -> str:
    """An op's name as `@rule` takes it."""
    return name.removeprefix("pd_op.")


def _plain(name: str) -> str:
    return base_kind(name).lower()
