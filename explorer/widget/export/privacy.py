"""Keeps weights and this machine's folders out of the texts of an export.

No presenter sends a tensor. But a rule may fold a small weight into an attribute or a sentence,
a verdict may quote one, and `assign_value` holds its tensor as an attribute.
"""

from __future__ import annotations

import re
import sys
import tempfile
from collections.abc import Iterable, Iterator
from decimal import Decimal
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from explorer.check.verdict import WRONG
from explorer.ir import Array, Graph, OpState
from explorer.ir.attrs import as_float32
from explorer.rewrite import Cursor, History, Rewrite
from explorer.tracing import Trace

HIDDEN = "•••"

# A figure about a larger weight, such as its largest value, does not amount to it.
_SMALL_WEIGHT = 16
# With fewer significant digits a number is round, like 0.5, and any attribute may equal it.
_TELLING_DIGITS = 3
# With this many, a number that rounds as a weight does is hardly a coincidence.
_CERTAIN_DIGITS = 5

_NO_TEXT = frozenset({int, float, bool, type(None)})
_LITERAL = "assign_value"
_NUMBER = re.compile(r"(?<![\w.])-?(\d+\.\d+(?:e[-+]?\d+)?)(…?)")


class Censor:
    def __init__(self, trace: Trace) -> None:
        history = trace.history
        public = np.abs(list(_public_numbers(trace)))
        everywhere = _small(history.first.weights.values())
        everywhere += [_literals(op.kind, op.attrs.values()) for op in history.first]
        self._by_step: dict[int | None, Array] = {}
        self._telling_reasons: set[str] = set()
        cursor = Cursor(history)
        for index, rewrite in enumerate(history.rewrites):
            quoted, folded = _exposed(rewrite, cursor.seek(index))
            if (magnitudes := _magnitudes(quoted, public)).size:
                self._by_step[index] = magnitudes
            verdict = trace.steps[index].verdict
            if verdict == WRONG and _small(_new_weights(rewrite)):
                # It gives the value that the weight should have had.
                self._telling_reasons.add(verdict.reason)
            everywhere += [*quoted, *folded]
        self._everywhere = _magnitudes(everywhere, public)
        self._roots = _known_folders(history.first)
        self._paths = _path_pattern(self._roots)
        self._quoted = set(self._numbers_quoted(history))
        # Most texts are names and words that come again and again.
        self._cleaned = lru_cache(maxsize=4096)(self._clean_text)

    def _numbers_quoted(self, history: History) -> Iterator[str]:
        """What rules say turns up in many answers, so a weight there is hidden in all."""
        for step, rewrite in enumerate(history.rewrites):
            said = [rewrite.summary, *rewrite.notes] if step in self._by_step else []
            numbers = _NUMBER.finditer(" ".join(said))
            yield from (each[1] for each in numbers if _rounds_from(self._by_step[step], each))
        reasons = {refusal.reason for run in history.runs for refusal in run.refusals}
        numbers = _NUMBER.finditer(" ".join(reasons))
        yield from (each[1] for each in numbers if _rounds_from(self._everywhere, each))

    def clean(self, value: Any, step: int | None = None) -> Any:
        """Plain JSON with its texts cleaned. `step` is the step that it is about, if any."""
        if isinstance(value, dict) and "advice" in value:
            # A finding is about its own step, wherever it stands.
            step = value["step"]
        step = step if step in self._by_step else None
        if isinstance(value, list):
            return self._clean_each(value, step)
        if isinstance(value, dict):
            return dict(zip(value, self._clean_each(value.values(), step), strict=True))
        return self._cleaned(value, step) if isinstance(value, str) else value

    def _clean_each(self, items: Iterable[Any], step: int | None) -> list[Any]:
        """A page has over a million texts and numbers, so they skip the call of `clean`."""
        return [
            self._cleaned(item, step)
            if type(item) is str
            else item
            if type(item) in _NO_TEXT
            else self.clean(item, step)
            for item in items
        ]

    def _clean_text(self, text: str, step: int | None) -> str:
        if any(reason in text for reason in self._telling_reasons):
            text = _NUMBER.sub(HIDDEN, text)
        if "." in text:
            text = _NUMBER.sub(lambda number: self._shown(number, step), text)
        has_path = any(root in text for root in self._roots)
        return self._paths.sub("…/", text) if has_path else text

    def _shown(self, number: re.Match[str], step: int | None) -> str:
        is_secret = (
            number[1] in self._quoted
            or _rounds_from(self._everywhere, number, _CERTAIN_DIGITS)
            or (step in self._by_step and _rounds_from(self._by_step[step], number))
        )
        return HIDDEN + number[2] if is_secret else number[0]


def _rounds_from(magnitudes: Array, number: re.Match[str], rounded_digits: int = 0) -> bool:
    """With fewer than `rounded_digits`, a number that is not cut short must be one exactly."""
    _, digits, exponent = Decimal(number[1]).as_tuple()
    if len(digits) < _TELLING_DIGITS or abs(int(exponent)) > 300:
        return False
    value, last_place = float(number[1]), 10.0 ** int(exponent)
    rounding = last_place if number[2] else last_place / 2 * (len(digits) >= rounded_digits)
    within = rounding + value * 2.0**-23
    at = np.searchsorted(magnitudes, value - within)
    return bool(at < magnitudes.size and magnitudes[at] <= value + within)


def _public_numbers(trace: Trace) -> Iterator[float]:
    """Quantisation scales, and the model's own attributes, which folding may turn into weights."""
    for entry in trace.scale_report.entries:
        yield from (*entry.site.grid.values, *entry.site.back.values)
    for op in trace.history.first:
        if _LITERAL not in op.name:
            for number in _floats(op.attrs.values()):
                yield from (number, as_float32(number))


def _exposed(rewrite: Rewrite, graph: Graph) -> tuple[list[Array], list[Array]]:
    """The small weights that a step may quote, and the attributes that it makes out of weights."""
    changes = rewrite.edit.changes
    before = [change.before for change in changes if change.before]
    effect = rewrite.edit.effect()
    pairs = (*effect.changed.values(), *effect.redirected.values())
    after = [*effect.added.values(), *(new for _, new in pairs)]
    matched = filter(None, map(graph.ops_by_id.get, rewrite.matched))
    read = {value.id for op in matched for value in (*op.inputs, *op.outputs) if value}
    weights = _weights(graph, read | _operands(before))
    quoted = _small([*weights.values(), *_new_weights(rewrite)])
    folded = [_literals(state.name, state.attrs.values()) for state in effect.added.values()]
    if weights and not rewrite.edit.scales:
        fresh = np.setdiff1d(_attr_floats(after), _attr_floats(before))
        if weights.keys() & _operands(before) - _operands(after):
            folded.append(fresh)
        elif fresh.size:
            folded += [fresh[np.isin(fresh, weight)] for weight in weights.values()]
    return quoted, folded


def _new_weights(rewrite: Rewrite) -> list[Array]:
    return [new for _, new in rewrite.edit.weights.values() if new is not None]


def _operands(states: Iterable[OpState]) -> set[int]:
    return {id_ for state in states for id_ in state.inputs if id_ is not None}


def _weights(graph: Graph, ids: Iterable[int]) -> dict[int, Array]:
    values = filter(None, map(graph.values_by_id.get, ids))
    names = {value.id: value.parameter_name for value in values}
    return {id_: graph.weights[name] for id_, name in names.items() if name in graph.weights}


def _small(weights: Iterable[Array]) -> list[Array]:
    return [weight for weight in weights if weight.size <= _SMALL_WEIGHT]


def _literals(op_name: str, attrs: Iterable[Any]) -> Array:
    return np.array(list(_floats(attrs)) if _LITERAL in op_name else [])


def _attr_floats(states: Iterable[OpState]) -> Array:
    return np.array([number for state in states for number in _floats(state.attrs.values())])


def _floats(values: Iterable[Any]) -> Iterator[float]:
    for value in values:
        if isinstance(value, float):
            yield value
        elif isinstance(value, list):
            yield from _floats(value)


def _magnitudes(arrays: Iterable[Array], public: Array) -> Array:
    """Sorted, and without those that are `public`."""
    found = [np.abs(array).astype(np.float64).ravel() for array in arrays if array.size]
    return np.setdiff1d(np.concatenate(found), public) if found else np.zeros(0)


def _known_folders(graph: Graph) -> set[str]:
    files = [*graph.sources, *filter(None, [graph.log]), Path(__file__).parents[2]]
    known = [Path("~").expanduser(), Path.cwd(), Path(tempfile.gettempdir()), Path(sys.prefix)]
    folders = {*known, *(file.parent for file in files)}
    return {str(each) for folder in folders for each in (folder, folder.resolve()) if each.name}


def _path_pattern(roots: set[str]) -> re.Pattern[str]:
    """The folders of a path under a known one. Layers' names look like paths, and must stay."""
    choice = "|".join(map(re.escape, sorted(roots, key=len, reverse=True)))
    return re.compile(rf"""(?<![\w/\\])(?:{choice})(?![\w.-])[/\\]?(?:[^\s/\\'"<>&]+[/\\])*""")
