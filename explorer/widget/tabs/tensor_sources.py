"""Computes the tensors that the Tensor tab asks for, and keeps the last few while they are read.

A *source* is a value of the graph, `{position, value, sample, part}`, or a side of a pair that a
verdict compared, `{step, pair, side}`.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from explorer.analysis.statistics import Pause
from explorer.analysis.tensors.gaps import Gaps
from explorer.check.comparison import Comparison
from explorer.errors import ExplorerError
from explorer.evaluate.difference import compare, severity
from explorer.evaluate.samples import Occurrence
from explorer.executor.call import Data
from explorer.ir import Array
from explorer.widget.session import Json, Session

_Kept = TypeVar("_Kept")

_NEVER = "It is never computed: no sample enters its block."
_NO_TENSOR = "It holds no tensor."


class Opened(NamedTuple):
    """`about` says which samples and parts there are. With no `array`, its `absence` says why."""

    array: Array | None
    about: Json


class Sides(NamedTuple):
    """Of a list of tensors, the `part` that the verdict's figures are about."""

    before: Data
    after: Data
    part: int | None


def open_source(session: Session, source: Json, pause: Pause) -> Opened:
    if "step" not in source:
        key = tuple(sorted(source.items()))
        return _kept(session, "value", key, lambda: _open_value(session, **source))
    step, pair, side = source["step"], source["pair"], source["side"]
    if side == "gap":
        return Opened(gaps_of(session, step, pair, pause).sizes, {})
    sides = sides_of(session, step, pair)
    data = sides.before if side == "before" else sides.after
    return _part_of(data, source.get("part", 0), {})


def _open_value(
    session: Session, position: int, value: int, sample: int = 0, part: int = 0
) -> Opened:
    samples = session.trace.samples
    found = samples.occurrences(position, value)
    if not found:
        return Opened(None, {"absence": _NEVER})
    sample = min(sample, len(found) - 1)
    term = found[sample].term
    data = samples.terms.value(term)
    about = {
        "samples": [_describe(each) for each in found],
        "sample": sample,
        "isRounded": term.rounded,
        "seeded": term.seeded,
        "areFeedsSeeded": samples.seeded and not term.fixed,
    }
    if term.failure:
        return Opened(None, {**about, "absence": f"It has no values: {term.failure[0]}."})
    return _part_of(data, part, about)


def _describe(occurrence: Occurrence) -> Json:
    return {"sample": occurrence.sample, "iteration": occurrence.iteration}


def _part_of(data: Data, part: int, about: Json) -> Opened:
    if isinstance(data, list) and data:
        part = min(part, len(data) - 1)
        data, about = data[part], {**about, "parts": len(data), "part": part}
    if isinstance(data, np.ndarray):
        return Opened(data, about)
    return Opened(None, {**about, "absence": _NO_TENSOR})


def comparison_of(session: Session, step: int) -> Comparison:
    verdict = session.step(step).known_verdict
    if verdict is None or verdict.comparison is None:
        raise ExplorerError(f"Step {step} has no values that differ.")
    return verdict.comparison


def sides_of(session: Session, step: int, pair: int) -> Sides:
    def compute() -> Sides:
        chosen, terms = comparison_of(session, step).pairs[pair], session.trace.samples.terms
        old, new = terms.value(chosen.before), terms.value(chosen.after)
        if not (isinstance(old, list) and isinstance(new, list) and 0 < len(old) == len(new)):
            return Sides(old, new, None)
        ranks = [severity(compare(a, b, not chosen.is_wide)) for a, b in zip(old, new, strict=True)]
        part = ranks.index(max(ranks))
        return Sides(old[part], new[part], part)

    return _kept(session, "sides", (step, pair), compute)


def can_pair(sides: Sides) -> bool:
    old, new, _ = sides
    return isinstance(old, np.ndarray) and isinstance(new, np.ndarray) and old.shape == new.shape


def gaps_of(session: Session, step: int, pair: int, pause: Pause) -> Gaps:
    sides = sides_of(session, step, pair)
    if not can_pair(sides):
        raise ExplorerError("The two sides differ in shape, so their elements cannot be paired.")
    return _kept(session, "gaps", (step, pair), lambda: Gaps(sides.before, sides.after, pause))


def _kept(session: Session, kind: str, key: Hashable, compute: Callable[[], _Kept]) -> _Kept:
    """The last of each kind stays, since the checks may push its tensors out of their own cache.

    What-ifs share the room, or each would hold its own last tensors.
    """
    kept: dict[str, Any] = session.original.kept.setdefault("tensor", {})
    key = session.number, key
    entry: tuple[Hashable, _Kept] | None = kept.get(kind)
    if entry is None or entry[0] != key:
        entry = kept[kind] = key, compute()
    return entry[1]
