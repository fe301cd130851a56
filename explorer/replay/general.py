"""Turns the predictor's printed programs into the steps of its general passes.

Text rounds numbers and drops the widths of attributes. So only the difference between two printed
programs is taken from it, and is applied to the exact graph that the earlier passes left.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from explorer.formats.text import Dump, read_dump
from explorer.ir import BOOKKEEPING, Array, Graph, Op
from explorer.ir.attrs import format_attr
from explorer.ir.op import SHARES_MEMORY, frozen
from explorer.ir.traits import LAYOUT, PARAMETER, SHADOW_OUTPUT
from explorer.passes import lowering
from explorer.passes.pipelines import known_by_name
from explorer.replay.changes import Matched
from explorer.replay.logs import BETWEEN_PASSES
from explorer.replay.match_log import PassLog, resolve
from explorer.replay.optimising import ids_in, is_lowered
from explorer.replay.transition import apply_pass
from explorer.rewrite import History, Pass

LOWERING = replace(lowering.PASS, rules=())
_UNPRINTED = BOOKKEEPING | {"place"}
_OUT_OF_ORDER = (
    "The predictor runs all its passes on the top block before it enters a nested one. These steps "
    "make up the difference from running each pass on every block in turn."
)


class _Printed(NamedTuple):
    dump: Dump
    graph: Graph
    ids: list[Hashable]

    @classmethod
    def of(cls, dump: Dump, name: str) -> _Printed:
        return cls(dump, read_dump(dump, name), ids_in(dump))


class GeneralPasses:
    """`values_of(history.result, ids)` gives what those values hold, for folds not in `folded`."""

    def __init__(
        self,
        history: History,
        folded: Mapping[str, Array],
        values_of: Callable[[Graph, list[int]], Sequence[Array]],
    ) -> None:
        self.history = history
        self.folded = folded
        self.values_of = values_of
        # Paddle's ids of the layout ops that hand on their operand's memory.
        self.sharing: set[Hashable] = set()
        self._last: _Printed | None = None

    def reach(self, dump: Dump) -> None:
        """Come to the program that a pass starts from."""
        if self._last is not None and _text(dump) == _text(self._last.dump):
            return
        printed, last, ours = self._read(dump), self._last, self.history.result
        if last is None and _outline(printed.graph) == _outline(ours):
            self._last = printed
        elif last is not None and is_lowered(dump) and not is_lowered(last.dump):
            same = _same_by_order(last.graph, printed.graph)
            self._advance(LOWERING, printed, same, _one_each)
        else:
            self._last = last or _Printed(dump, ours, [])
            same = _same_by_order(self._last.graph, printed.graph)
            self._advance(Pass(BETWEEN_PASSES, ()), printed, same, lambda *_: [])
            self.history.runs[-1].is_split_guessed = True
            self.history.runs[-1].remarks += [_OUT_OF_ORDER] * (last is None)

    def add(self, name: str, log: PassLog, dump: Dump) -> None:
        """`dump` is the program after the pass."""
        last, pass_ = self._last, known_by_name(name)
        assert last is not None
        if _text(dump) == _text(last.dump):
            if not dump.is_nested:
                self.history.begin_run(pass_)
            return
        printed = self._read(dump)
        old, new = (dict(zip(each.ids, each.graph, strict=True)) for each in (last, printed))
        same = {op.id: old[id_].id for id_, op in new.items() if id_ in old}

        def matches(before: Graph, after: Graph, paired: Mapping[int, int]) -> list[Matched]:
            if is_lowered(dump):
                return _one_each(before, after, paired)
            live = dict(zip(last.ids, (op.id for op in before), strict=True))
            return resolve(log, _numbered(live), _numbered({k: op.id for k, op in new.items()}))

        self._advance(pass_, printed, same, matches)
        self.history.runs[-1].remarks += ["This run is on a nested block."] * dump.is_nested

    def _read(self, dump: Dump) -> _Printed:
        return _Printed.of(dump, self.history.result.name)

    def _advance(
        self,
        pass_: Pass,
        printed: _Printed,
        same: Mapping[int, int],
        matches: Callable[[Graph, Graph, Mapping[int, int]], list[Matched]],
    ) -> None:
        """`same` pairs the ops of `printed` with those of the last printed program."""
        assert self._last is not None
        ours, target = self.history.result, printed.graph.copy()
        exact = dict(zip((op.id for op in self._last.graph), ours, strict=True))
        columns = {op.attrs.get("name"): op.attrs.get("col", 0) for op in ours.fetches}
        for op, id_ in zip(target, printed.ids, strict=True):
            if op.id in same:
                _make_exact(op, self._last.graph.ops_by_id[same[op.id]], exact[same[op.id]])
            elif op.name == SHADOW_OUTPUT and op.attrs["output_name"] in columns:
                op.attrs = frozen({**op.attrs, "col": columns[op.attrs["output_name"]]})
            if op.name == LAYOUT and id_ in self.sharing:
                op.attrs = frozen({**op.attrs, SHARES_MEMORY: True})
        paired = {now: exact[was].id for now, was in same.items()}
        target.weights = ours.weights | self._new_weights(target, paired)
        apply_pass(self.history, pass_, target, paired, matches(ours, target, paired))
        self._last = printed

    def _new_weights(self, target: Graph, paired: Mapping[int, int]) -> dict[str, Array]:
        ours = self.history.result
        made = [op.output for op in target if op.name == PARAMETER and op.id not in paired]
        found = {v.label: self.folded[v.label] for v in made if v.label in self.folded}
        replaced = {
            value.label: ours.ops_by_id[paired[use.op.id]].operand(use.operand).id
            for value in made
            for use in value.uses
            if value.label not in found and use.op.id in paired
        }
        if replaced:
            found |= dict(zip(replaced, self.values_of(ours, [*replaced.values()]), strict=False))
        return found


def _text(dump: Dump) -> list[str]:
    return [line for _, line in dump.lines]


def _outline(graph: Graph) -> list[tuple[str, list[int | None]]]:
    places = {value: place for place, op in enumerate(graph) for value in op.outputs}
    return [(op.name, [places.get(v) if v else None for v in op.inputs]) for op in graph]


def _numbered(ops: Mapping[Hashable, int]) -> dict[int, int]:
    return {key: id_ for key, id_ in ops.items() if isinstance(key, int)}


def _make_exact(op: Op, printed: Op, exact: Op) -> None:
    """`op` was `printed` in the last program, and is `exact` in ours."""
    attrs: dict[str, Any] = dict(exact.attrs)
    for key in (op.attrs.keys() | printed.attrs.keys()) - _UNPRINTED:
        if key not in op.attrs:
            attrs.pop(key, None)
        elif _as_printed(op.attrs[key]) != _as_printed(printed.attrs.get(key)):
            attrs[key] = op.attrs[key]
    op.attrs = exact.attrs if attrs == exact.attrs else frozen(attrs)
    for value, was, own in zip(op.outputs, printed.outputs, exact.outputs, strict=False):
        if value.type == was.type:
            value.type = own.type
    for block, own_block in zip(op.blocks, exact.blocks, strict=True):
        for value, own in zip(block.args, own_block.args, strict=True):
            value.type = own.type


def _as_printed(value: Any) -> Any:
    if isinstance(value, list):
        return [*map(_as_printed, value)]
    return f"{value:g}" if isinstance(value, float) else format_attr(value)


def _same_by_order(old: Graph, new: Graph) -> dict[int, int]:
    """For programs that share no ids, but have their ops in the same order, with a few between."""
    was, now = ([op for op in graph if op.name != LAYOUT] for graph in (old, new))
    keys = [[(op.base_kind, len(op.outputs)) for op in ops] for ops in (was, now)]
    if keys[0] == keys[1]:
        return {op.id: twin.id for op, twin in zip(now, was, strict=True)}
    runs = SequenceMatcher(None, keys[0], keys[1], autojunk=False).get_matching_blocks()
    return {now[j + k].id: was[i + k].id for i, j, size in runs for k in range(size)}


def _one_each(old: Graph, new: Graph, same: Mapping[int, int]) -> list[Matched]:
    """Each op that is inserted or renamed is a match."""
    matches = []
    for op in new:
        twin = old.ops_by_id.get(same.get(op.id, -1))
        if twin is None and op.name == LAYOUT:
            matches.append(Matched(("layout change",), (), (op.id,)))
        elif twin and twin.name != op.name:
            kernel = "oneDNN kernel" if op.name.startswith("onednn_op.") else "plain kernel"
            pattern = kernel if op.kind == twin.kind else "in place"
            matches.append(Matched((pattern,), (twin.id,), (op.id,)))
    return matches
