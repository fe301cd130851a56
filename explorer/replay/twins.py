"""Finds the built-in rule that would have made a replayed step, so that the step can show it."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace

import numpy as np

from explorer.ir import BOOKKEEPING, Array, Graph, OpState
from explorer.ir.attrs import ADVICE
from explorer.ir.op import SHARES_MEMORY
from explorer.ir.traits import PARAMETER
from explorer.passes.lowering import PASS as LOWERING
from explorer.passes.pipelines import PASSES
from explorer.progress import pulse
from explorer.replay.wording import UNNAMED
from explorer.rewrite import Edit, History, Rewrite, Rule
from explorer.rewrite.driver import attempt

_RULES = {name: pass_.rules for name, pass_ in (PASSES | {LOWERING.name: LOWERING}).items()}
_IGNORED = BOOKKEEPING | ADVICE | {SHARES_MEMORY}
# A step that touches more ops than this holds several matches.
_MOST_ROOTS = 60


def with_twins(history: History) -> History:
    """Give each step that one built-in rule would make that rule's sentence, and the rule."""
    graph = history.first.copy()
    for index, step in enumerate(history.rewrites):
        pulse()
        if rules := _RULES.get(step.pass_name):
            history.rewrites[index] = _with_twin(step, rules, graph)
        step.edit.redo(graph)
    return history


def _with_twin(step: Rewrite, rules: Iterable[Rule], graph: Graph) -> Rewrite:
    effect = step.edit.effect()
    roots = [*step.matched, *effect.removed, *effect.changed, *effect.redirected]
    if len(roots) > _MOST_ROOTS:
        return step
    # An op may be the root and stay as it is: one that a new op reads, or that reads a new list.
    read = (graph.values_by_id.get(id_ or -1) for op in effect.added.values() for id_ in op.inputs)
    roots += [value.op.id for value in read if value and value.op]
    lists = (graph.ops_by_id[id_] for id_ in effect.redirected)
    roots += [user.id for op in lists if op.kind == "combine" for user in op.output.users]
    for root in filter(graph.ops_by_id.__contains__, dict.fromkeys(roots)):
        for rule in (rule for rule in rules if rule.applies_to(graph.ops_by_id[root].name)):
            match = attempt(rule, graph, root)
            names = _renaming(match.edit, step.edit, graph) if match else None
            if match and names is not None:
                summary = _renamed(match.summary or rule.doc, names)
                patterns = (rule.pattern,) if step.patterns == (UNNAMED,) else step.patterns
                return replace(step, summary=summary, patterns=patterns, twin=rule)
    return step


class _Outcome:
    """The ops among `ids` that there are after `edit`, each under a key that ignores ids."""

    def __init__(self, edit: Edit, ids: Iterable[int], before: Graph) -> None:
        removed, added, changed, redirected = edit.effect()
        states = {id_: OpState.of(before.ops_by_id[id_]) for id_ in ids if id_ not in removed}
        states |= {id_: new for id_, (_, new) in (changed | redirected).items()} | added
        self._makers = {v.id: (op, at) for op in states.values() for at, v in enumerate(op.outputs)}
        self._added = added
        self._keys: dict[int, int] = {}
        self.weights = before.weights | {name: new for name, (_, new) in edit.weights.items()}
        self.ops = sorted(states.values(), key=self.key)

    def key(self, op: OpState) -> int:
        if op.id not in self._keys:
            is_new_weight = op.name == PARAMETER and op.id in self._added
            attrs = {} if is_new_weight else op.attrs
            settings = {(k, _plain(v)) for k, v in attrs.items() if k not in _IGNORED}
            operands = tuple(map(self._operand, op.inputs))
            types = tuple(value.type for value in op.outputs)
            self._keys[op.id] = hash((op.name, frozenset(settings), operands, types, op.block))
        return self._keys[op.id]

    def _operand(self, value: int | None) -> Hashable:
        if value is None or value not in self._makers:
            return value
        op, index = self._makers[value]
        return self.key(op), index


def _plain(value: object) -> str:
    """Paddle's saved and printed programs do not keep every width, or every digit."""
    if isinstance(value, list):
        return repr([*map(_plain, value)])
    return (
        f"{value + 0.0:.6g}" if isinstance(value, int | float) and abs(value) < 1e6 else str(value)
    )


def _renaming(ours: Edit, theirs: Edit, before: Graph) -> dict[str, str] | None:
    """If both edits give the same graph: what `theirs` calls the ops and weights of `ours`."""
    ids = {id_ for edit in (ours, theirs) for ops in edit.effect() for id_ in ops}
    mine, other = (_Outcome(edit, ids & before.ops_by_id.keys(), before) for edit in (ours, theirs))
    if [*map(mine.key, mine.ops)] != [*map(other.key, other.ops)]:
        return None
    names: dict[str, str] = {}
    unpaired = list(other.ops)
    for op in mine.ops:
        name = op.attrs.get("parameter_name")
        for twin in unpaired:
            its_name = twin.attrs.get("parameter_name")
            if mine.key(op) == other.key(twin) and (
                not name or _is_near(mine.weights.get(name), other.weights.get(its_name or ""))
            ):
                break
        else:
            return None
        unpaired.remove(twin)
        names |= {op.label: twin.label} | ({name: str(its_name)} if name else {})
        names |= {f"%{a.id}": f"%{b.id}" for a, b in zip(op.outputs, twin.outputs, strict=True)}
    stored = {name for edit in (ours, theirs) for name in edit.weights} & before.weights.keys()
    pairs = [(mine.weights[name], other.weights[name]) for name in stored]
    if not all(a is None or b is None or _is_near(a, b) for a, b in pairs):
        return None
    return {name: new for name, new in names.items() if name != new}


def _is_near(ours: Array | None, theirs: Array | None) -> bool:
    """A fold is computed in numpy here, so floats may differ in their last bits."""
    if ours is None or theirs is None or ours is theirs:
        return ours is theirs
    if (ours.dtype, ours.shape) != (theirs.dtype, theirs.shape):
        return False
    if ours.dtype.kind != "f":
        return ours.tobytes() == theirs.tobytes()
    floor = 1e-6 * np.abs(theirs[np.isfinite(theirs)]).max(initial=0)
    return np.allclose(ours, theirs, 1e-5, floor, equal_nan=True)


def _renamed(sentence: str, names: Mapping[str, str]) -> str:
    if not names:
        return sentence
    pattern = rf"(?<!\w)({'|'.join(map(re.escape, names))})(?!\w)"
    return re.sub(pattern, lambda found: names[found[0]], sentence)
