"""What a step does, and what many such steps do. Both are read from the edit, whoever made it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from enum import Enum, auto
from typing import NamedTuple

from explorer.executor.bf16 import is_placed
from explorer.ir import BOOKKEEPING, OpState
from explorer.ir.traits import is_plumbing
from explorer.ir.types import dtypes_of
from explorer.legacy.site import ONEDNN
from explorer.passes.translate_to_pir import translate_op
from explorer.rewrite import Effect, Rewrite
from explorer.words import count, listed

_MOST_NAMES = 3


class Action(Enum):
    FAIL = auto()
    TRANSLATE = auto()
    REPLACE = auto()
    INSERT = auto()
    FOLD = auto()
    REMOVE = auto()
    HAND_OVER = auto()
    TAKE_BACK = auto()
    PLACE = auto()
    UNPLACE = auto()
    RENAME = auto()
    SET_ATTRIBUTES = auto()
    RETYPE = auto()
    CHANGE = auto()
    SET_WEIGHTS = auto()
    OTHER = auto()


class Deed(NamedTuple):
    """A step with its net effect."""

    rewrite: Rewrite
    effect: Effect


def action_of(rewrite: Rewrite, effect: Effect) -> Action:
    removed, added, changed, redirected = effect
    if rewrite.failure:
        return Action.FAIL
    if rewrite.rule is translate_op:
        return Action.TRANSLATE
    if removed and not rewrite.edit.scales and _is_folding(effect):
        return Action.FOLD
    if added:
        return Action.REPLACE if removed else Action.INSERT
    if removed:
        return Action.REMOVE
    if changed:
        actions = {_alteration(old, new) for old, new in changed.values()}
        return actions.pop() if len(actions) == 1 else Action.CHANGE
    if rewrite.edit.weights:
        return Action.SET_WEIGHTS
    return Action.CHANGE if redirected else Action.OTHER


def _is_folding(effect: Effect) -> bool:
    """Whether one op stays and does more, in place of a neighbour that goes."""
    if len(effect.changed) != 1 or not all(is_plumbing(op.name) for op in effect.added.values()):
        return False
    ((old, new),) = effect.changed.values()
    gone = [state for state in effect.removed.values() if not is_plumbing(state.name)]
    is_restated = old.name != new.name or bool(_new_attributes(old, new))
    if any(_feeds(old, state) for state in gone):
        # Its new weights may do the work.
        return is_restated or bool(effect.added)
    return is_restated and any(_feeds(state, old) for state in gone)


def _feeds(first: OpState, second: OpState) -> bool:
    return any(value.id in second.inputs for value in first.outputs)


def _alteration(old: OpState, new: OpState) -> Action:
    if old.name != new.name:
        if old.kind != new.kind:
            return Action.RENAME
        if old.name.startswith(ONEDNN) != new.name.startswith(ONEDNN):
            return Action.HAND_OVER if new.name.startswith(ONEDNN) else Action.TAKE_BACK
    if is_placed(old.attrs) != is_placed(new.attrs):
        return Action.PLACE if is_placed(new.attrs) else Action.UNPLACE
    if _new_dtypes(old, new):
        return Action.RETYPE
    return Action.SET_ATTRIBUTES if _new_attributes(old, new) else Action.CHANGE


def _new_attributes(old: OpState, new: OpState) -> list[str]:
    was = old.attrs
    return [
        key
        for key, value in new.attrs.items()
        if key not in BOOKKEEPING and (key not in was or _differ(was[key], value))
    ]


def _differ(one: object, other: object) -> bool:
    # A NaN is unequal to itself.
    return one is not other and one != other


def _new_dtypes(old: OpState, new: OpState) -> list[str]:
    return [
        now
        for before, after in zip(old.outputs, new.outputs, strict=False)
        if before.type is not after.type
        for was, now in zip(dtypes_of(before.type), dtypes_of(after.type), strict=False)
        if was != now
    ]


def summary_of(action: Action, deeds: Sequence[Deed]) -> str:
    """One sentence for steps of one action. An op that several of them touch counts once."""
    if action is Action.FAIL:
        return f"The rule {deeds[0].rewrite.pattern} fails at {count(len(deeds), 'op')}."
    if action is Action.TRANSLATE:
        return f"{count(len(deeds), 'legacy op')} {_be(deeds)} translated to PIR."
    if action is Action.SET_WEIGHTS:
        weights = {name for deed in deeds for name in deed.rewrite.edit.weights}
        return f"{count(len(weights), 'weight')} {_verb('get', weights)} new values."
    if action is Action.OTHER:
        return f"{count(len(deeds), 'step')} {_verb('change', deeds)} no op{_side_effects(deeds)}."
    if action in (Action.REPLACE, Action.INSERT, Action.FOLD, Action.REMOVE):
        return f"{_comings_and_goings(action, deeds)}{_side_effects(deeds)}."
    return f"{_alterations(action, deeds)}{_side_effects(deeds)}."


def _comings_and_goings(action: Action, deeds: Sequence[Deed]) -> str:
    gone = _main(reversed(deed.effect.removed.values()) for deed in deeds)
    new = _main(deed.effect.added.values() for deed in deeds)
    if action is Action.INSERT:
        return f"{_ops(new)} {_be(new)} inserted"
    if action is Action.REMOVE:
        return f"{_ops(gone)} {_be(gone)} removed"
    if action is Action.FOLD:
        hosts = {id_: pair[1] for deed in deeds for id_, pair in deed.effect.changed.items()}
        return f"{_ops(gone)} {_be(gone)} folded into {_ops(hosts.values())}"
    if _kinds(gone) == _kinds(new) and len(_kinds(new)) == 1:
        were, are = ({state.name.startswith(ONEDNN) for state in each} for each in (gone, new))
        what = "handed to oneDNN" if (were, are) == ({False}, {True}) else "rebuilt"
        return f"{_ops(gone)} {_be(gone)} {what}"
    # The last op of a step makes its result, and the others prepare its operands.
    lasts = [_main([deed.effect.added.values()])[-1] for deed in deeds]
    made = _ops(new)
    if len(_kinds(new)) > _MOST_NAMES and len(_kinds(lasts)) == 1:
        made = f"{_ops(lasts)} and {count(len(new) - len(lasts), 'other op')}"
    return f"{_ops(gone)} {_verb('become', gone)} {made}"


def _alterations(action: Action, deeds: Sequence[Deed]) -> str:
    pairs = [pair for _, effect in deeds for pair in (effect.changed or effect.redirected).values()]
    old = list({before.id: before for before, _ in pairs}.values())
    ops, be = _ops(old, most_kinds=1), _be(old)
    if action is Action.RENAME:
        new = {after.id: after for _, after in pairs}
        return f"{ops} {_verb('become', old)} {_ops(new.values())}"
    if action is Action.RETYPE:
        dtypes = dict.fromkeys(dtype for pair in pairs for dtype in _new_dtypes(*pair))
        return f"{ops} {be} declared to give {listed(list(dtypes), 'or')}"
    if action is Action.SET_ATTRIBUTES:
        names = {tuple(_new_attributes(*pair)) for pair in pairs}
        is_short = len(names) == 1 and len(keys := names.pop()) <= _MOST_NAMES
        what = f"a new value for {listed(keys)}" if is_short else "new attribute values"
        return f"{ops} {_verb('get', old)} {what}"
    endings = {
        Action.HAND_OVER: f"{be} handed to oneDNN",
        Action.TAKE_BACK: f"{be} taken back from oneDNN",
        Action.PLACE: f"{be} placed in bf16",
        Action.UNPLACE: f"{be} taken out of bf16",
        Action.CHANGE: f"{be} changed",
    }
    again = f", in {count(len(deeds), 'step')}" * (len(deeds) > len(old))
    return f"{ops} {endings[action]}{again}"


def _side_effects(deeds: Sequence[Deed]) -> str:
    """What the steps do to scales, and to the weights that were there before."""
    edits = [deed.rewrite.edit for deed in deeds]
    values = {id_ for edit in edits for id_, (_, new) in edit.scales.items() if new is not None}
    weights = {
        name
        for edit in edits
        for name, (old, new) in edit.weights.items()
        if old is not None and new is not None
    }
    return "".join(
        f", and {count(len(each), noun)} {_verb('get', each)} {what}"
        for each, noun, what in ((values, "value", "a scale"), (weights, "weight", "new values"))
        if each
    )


def _main(steps: Iterable[Iterable[OpState]]) -> list[OpState]:
    """A step's constants are named only where it has nothing else."""
    found: list[OpState] = []
    for states in map(list, steps):
        found += [state for state in states if not is_plumbing(state.name)] or states
    return found


def _kinds(states: Iterable[OpState]) -> Counter[str]:
    return Counter(state.kind for state in states)


def _ops(states: Collection[OpState], most_kinds: int = _MOST_NAMES) -> str:
    """Such as "6 conv2d and 6 batch_norm_ ops", or "328 ops" if they are of many kinds."""
    kinds = _kinds(states)
    if len(kinds) > most_kinds:
        return count(len(states), "op")
    if 1 in kinds.values():
        return listed([count(number, f"{kind} op") for kind, number in kinds.items()])
    return listed([f"{number:,} {kind}" for kind, number in kinds.items()]) + " ops"


def _be(subjects: Collection[object]) -> str:
    return "is" if len(subjects) == 1 else "are"


def _verb(verb: str, subjects: Collection[object]) -> str:
    return verb + "s" * (len(subjects) == 1)
