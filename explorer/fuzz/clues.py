"""What a rule gives away besides its refusals: the words in its code, and the path it takes."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from types import CodeType, FrameType, FunctionType
from typing import Any, NamedTuple

from explorer.rewrite import Rule, driver

_MOST_WORDS = 500


class Clues(NamedTuple):
    """The strings and numbers in a rule, and in the helpers and tables of its own module."""

    words: tuple[str, ...]
    numbers: tuple[float, ...]
    code: frozenset[CodeType]


def clues_in(rule: Rule) -> Clues:
    found: dict[int, Any] = {}
    pending: list[Any] = [rule.function]
    while pending and len(found) < _MOST_WORDS:
        if id(item := pending.pop()) not in found:
            found[id(item)] = item
            pending += _parts(item, getattr(rule.function, "__module__", None))
    items = found.values()
    numbers = [float(each) for each in items if type(each) in (int, float) and abs(each) < 1e6]
    return Clues(
        tuple(sorted({each for each in items if isinstance(each, str)})),
        tuple(sorted(set(numbers))),
        frozenset(each for each in items if isinstance(each, CodeType)),
    )


def _parts(item: Any, module: str | None) -> Iterable[Any]:
    if isinstance(item, FunctionType) and item.__module__ == module:
        variables = inspect.getclosurevars(item)
        named = [*variables.nonlocals.values(), *variables.globals.values()]
        return [item.__code__, item.__defaults__, *named]
    if isinstance(item, CodeType):
        return item.co_consts
    if isinstance(item, dict):
        return item.items()
    if isinstance(item, set | frozenset):
        return sorted(item, key=repr)
    return item if isinstance(item, list | tuple) else ()


@contextmanager
def paths_taken(code: frozenset[CodeType]) -> Iterator[dict[CodeType, list[set[Hashable]]]]:
    """For each call of a rule, the instructions of `code` that it runs.

    A rule that returns None, and does not refuse, shows in no other way how far it got.
    """
    paths: dict[CodeType, list[set[Hashable]]] = {}
    current: set[Hashable] = set()

    def on_step(frame: FrameType, event: str, _: object) -> Any:
        # A helper that is called from a second place is a step forward too.
        current.add((frame.f_lasti, frame.f_code.co_name, frame.f_back and frame.f_back.f_lasti))
        return on_step

    def on_call(frame: FrameType, event: str, _: object) -> Any:
        nonlocal current
        if frame.f_code not in code:
            return None
        if frame.f_back and frame.f_back.f_globals.get("__name__") == driver.__name__:
            paths.setdefault(frame.f_code, []).append(current := set())
        frame.f_trace_opcodes = True
        return on_step

    # A debugger has a function of its own here, and keeps it.
    is_free = bool(code) and sys.gettrace() is None
    if is_free:
        sys.settrace(on_call)
    try:
        yield paths
    finally:
        if is_free:
            sys.settrace(None)
