"""What a replayed step says of itself. There is no rule to ask, so it all comes from the edit."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from explorer.ir import BOOKKEEPING, Graph, OpState
from explorer.ir.attrs import ADVICE, format_attr
from explorer.ir.legacy import INPUT_SLOTS, LEGACY, OUTPUT_SLOTS
from explorer.ir.traits import is_plumbing
from explorer.legacy.levels import is_scale_table, tabled_variables
from explorer.passes import PASSES
from explorer.passes.linear_scales import describe
from explorer.replay.groups import ChangeGroup
from explorer.rewrite import Edit, Effect, Pass
from explorer.words import count, listed

UNNAMED = "unnamed pattern"
_MOST_LISTED = 4
_LONGEST_LIST = 6
_UNSPOKEN = BOOKKEEPING | ADVICE | {INPUT_SLOTS, OUTPUT_SLOTS}


def pattern_names(group: ChangeGroup, pass_: Pass) -> tuple[str, ...]:
    """Paddle's log names only its declarative patterns. A pass of one pattern needs no log."""
    names = dict.fromkeys(name for match in group.matches for name in match.patterns if name)
    rules = PASSES[pass_.name].rules if pass_.name in PASSES else ()
    return tuple(names) or (rules[0].pattern if len(rules) == 1 else UNNAMED,)


def merge_notes(group: ChangeGroup) -> list[str]:
    total = sum(len(match.patterns) for match in group.matches)
    if group.unlogged:
        return ["This step is one connected group of changes, and may hold several matches."]
    if len(group.matches) > 1:
        return [f"This step merges {total} matches, whose changes cannot be told apart."]
    if total > 1:
        return [f"This step merges {total} matches, since one made an op that another replaced."]
    return []


def sentence(edit: Edit, after: Graph) -> str:
    effect = edit.effect()
    clauses = _scale_table(effect) or _folding(effect, after)
    clauses = clauses or [*_comings_and_goings(effect, after), *_alterations(effect)]
    if weights := [name for name, pair in edit.weights.items() if all(w is not None for w in pair)]:
        clauses.append(f"the values of {_listed(weights)} change")
    for id_, (_, scale) in edit.scales.items():
        if scale and id_ in after.values_by_id:
            clauses.append(f"{after.values_by_id[id_].label} gets {describe(scale)}")
    hints = (new.label for _, new in effect.changed.values())
    return "; ".join(clauses or [f"the int8 hints of {_listed(hints) or 'no op'} change"]) + "."


def _scale_table(effect: Effect) -> list[str]:
    changed = [new for _, new in effect.changed.values()]
    states = [*effect.added.values(), *changed, *effect.removed.values()]
    if len(states) != 1 or not is_scale_table(table := states[0]):
        return []
    scales = f"the int8 scales of {count(len(tabled_variables(table.attrs)), 'variable')}"
    if effect.removed:
        return [f"{table.label}, which held {scales}, is removed"]
    return [f"{table.label} {'now holds' if changed else 'is inserted to hold'} {scales}"]


def _folding(effect: Effect, after: Graph) -> list[str]:
    """The commonest fusion: some ops go, and one that stays gains attributes in their place."""
    if _main(effect.added.values()) or not effect.removed or len(effect.changed) != 1:
        return []
    ((old, new),) = effect.changed.values()
    removed, settings = _main(reversed(effect.removed.values())), _settings(old, new)
    extra = [after.values_by_id[id_].label for id_ in new.inputs if id_ and id_ not in old.inputs]
    gains = [f"gets {_listed(settings)}"] if settings else []
    if extra and len(new.inputs) > len(old.inputs):
        gains.append(f"also reads {_listed(extra)}")
    if not gains or old.name != new.name:
        return []
    verb = "is" if len(removed) == 1 else "are"
    return [f"{_listed(removed)} {verb} folded into {new.label}, which {' and '.join(gains)}"]


def _settings(old: OpState, new: OpState) -> list[str]:
    return [
        f"{key} = {_shown(value)}"
        for key, value in new.attrs.items()
        if key not in _UNSPOKEN and old.attrs.get(key) != value
    ]


def _shown(value: object) -> str:
    """A list may have a number for each of a thousand channels."""
    if not isinstance(value, list) or len(value) <= _LONGEST_LIST:
        return format_attr(value)
    return f"{format_attr(value[:2])[:-1]},...] ({len(value):,} values)"


def _comings_and_goings(effect: Effect, after: Graph) -> Iterator[str]:
    removed = _main(reversed(effect.removed.values()))
    added = _main(effect.added.values())
    if len(added) > _MOST_LISTED:
        # The last op makes the result, and the others prepare its operands.
        added = [added[-1], f"{len(added) - 1} ops before it"]
    if removed and added:
        yield f"{_listed(removed)} {'becomes' if len(removed) == 1 else 'become'} {_listed(added)}"
    elif added:
        clause = f"{_listed(added)} {'is' if len(added) == 1 else 'are'} inserted"
        hosts = [new.label for _, new in (effect.changed or effect.redirected).values()]
        yield f"{clause} at {_listed(hosts)}" if hosts else clause
    elif removed:
        clause = f"{_listed(removed)} {'is' if len(removed) == 1 else 'are'} removed"
        pairs = (*effect.redirected.values(), *effect.changed.values())
        handed = {
            now
            for old, new in pairs
            for was, now in zip(old.inputs, new.inputs, strict=False)
            if now is not None and was != now
        }
        if len(handed) == 1:
            clause += f", and {after.values_by_id[handed.pop()].label} is read instead"
        yield clause


def _alterations(effect: Effect) -> list[str]:
    pairs = effect.changed.values()
    clauses = [text for old, new in pairs if (text := _alteration(old, new))]
    if not (clauses or effect.added or effect.removed):
        clauses = [f"{b.label} reads other operands" for a, b in pairs if a.inputs != b.inputs]
    if len(clauses) > _MOST_LISTED:
        return [*clauses[:2], f"{len(clauses) - 2} more ops change"]
    return clauses


def _alteration(old: OpState, new: OpState) -> str | None:
    if old.name != new.name:
        return f"{old.label} becomes {new.name.removeprefix(LEGACY)}"
    if settings := _settings(old, new):
        return f"{new.label} gets {_listed(settings)}"
    if types := [str(b.type) for a, b in zip(old.outputs, new.outputs, strict=True) if a != b]:
        return f"{new.label} now gives {_listed(types)}"
    if dropped := sorted(old.attrs.keys() - new.attrs.keys() - BOOKKEEPING):
        return f"{new.label} loses {_listed(dropped)}"
    return None


def _main(states: Iterable[OpState]) -> list[str]:
    """Constants are named only where there is nothing else."""
    every = list(states)
    return [state.label for state in [s for s in every if not is_plumbing(s.name)] or every]


def _listed(items: Iterable[str]) -> str:
    words = list(items)
    if len(words) > _MOST_LISTED:
        words = [*words[: _MOST_LISTED - 1], f"{len(words) - _MOST_LISTED + 1} more"]
    return listed(words)
