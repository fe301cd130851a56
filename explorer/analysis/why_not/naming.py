"""Finds the ops that a user names, at any step of a history."""

from __future__ import annotations

import difflib
import re
from collections.abc import Mapping

import numpy as np

from explorer.errors import ExplorerError
from explorer.ir import Op
from explorer.ir.op import OpLabel
from explorer.rewrite.lives import Life

_LABEL = re.compile(r"(?P<kind>[\w.]*)\s*#?(?<![\w.])(?P<id>\d{1,18})")
_FORMS = "Give an op, its id, a label such as 'scale #12', or an op type such as 'scale'."


def find_ops(lives: Mapping[int, Life], given: object) -> list[int]:
    if isinstance(given, Op | OpLabel):
        return [_numbered(lives, given.id, given.kind)]
    if isinstance(given, int | np.integer) and not isinstance(given, bool):
        return [_numbered(lives, int(given), "")]
    if not isinstance(given, str):
        raise ExplorerError(f"{given!r} is not an op. {_FORMS}")
    text = given.strip()
    if label := _LABEL.fullmatch(text):
        return [_numbered(lives, int(label["id"]), label["kind"])]
    if found := [op for op, life in lives.items() if text in _spellings(life)]:
        return found
    known = sorted({name for life in lives.values() for name in _spellings(life)})
    nearest = difflib.get_close_matches(text, known, n=1)
    hint = f"Did you mean {nearest[0]!r}?" if nearest else _FORMS
    raise ExplorerError(f"There is no {text!r} op at any step of this trace. {hint}")


def _numbered(lives: Mapping[int, Life], op: int, kind: str) -> int:
    if op not in lives:
        raise ExplorerError(f"There is no op #{op} at any step of this trace. {_FORMS}")
    if kind and kind not in _spellings(lives[op]):
        label = lives[op].state.label
        raise ExplorerError(f"There is no {kind} #{op} in this trace. Did you mean {label!r}?")
    return op


def _spellings(life: Life) -> set[str]:
    return {name for _, _, state in life.versions for name in (state.name, state.kind)}
