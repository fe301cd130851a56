"""What a challenge tries: the rules, the passes that they run among, and where it starts."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from explorer.check.verdict import WRONG
from explorer.errors import ExplorerError
from explorer.fuzz.clues import clues_in
from explorer.fuzz.mutations import is_made_by_a_pass
from explorer.fuzz.originals import loosened, sketch_of
from explorer.fuzz.sketch import Sketch
from explorer.ir import Array, Value
from explorer.passes import PassChoice, choose_passes
from explorer.passes.lowering import PASS as LOWERING
from explorer.passes.pipelines import PASSES, PIPELINES
from explorer.passes.targets import AFTER_LOWERING, PASS_LISTS
from explorer.rewrite import Pass, Rule
from explorer.tracing import Step, Trace
from explorer.words import listed

_MOST_STARTS = 8
_PLACEMENT = "onednn_placement_pass"
# Paddle's list has one pass twice, so the names are not unique.
_FUSIONS = [name for name in PASS_LISTS["onednn"] if name not in PASS_LISTS["cpu"]]


class Subject(NamedTuple):
    """`passes` hold the `rules`, and whatever has to run before or after them."""

    name: str
    rules: Sequence[Rule]
    passes: Sequence[Pass]

    @classmethod
    def of(cls, choice: PassChoice) -> Subject:
        if choice is None or not (chosen := choose_passes(choice)):
            raise ExplorerError("Give challenge a rule, a pass, or the name of a built-in pass.")
        if isinstance(choice, Rule):
            chosen = [next((p for p in PASSES.values() if choice in p.rules), chosen[0])]
            return cls(choice.name, [choice], _in_company(chosen))
        rules = [*dict.fromkeys(rule for pass_ in chosen for rule in pass_.rules)]
        if not rules:
            raise ExplorerError(f"The pass {chosen[0].name} has no rules to challenge.")
        name = choice if isinstance(choice, str) else listed([each.name for each in chosen])
        return cls(name, rules, _in_company(chosen))


def _in_company(chosen: list[Pass]) -> list[Pass]:
    """Some passes work on what others make, and the bf16 passes are right only together."""
    first = chosen[0]
    if len(chosen) == 1 and first in PIPELINES["bf16"][1:]:
        return list(PIPELINES["bf16"])
    if first.name in AFTER_LOWERING:
        return [PASSES[_PLACEMENT], LOWERING, *chosen]
    if first.is_builtin and first.name in _FUSIONS[:-1]:
        last = max(index for index, name in enumerate(_FUSIONS) if name == first.name)
        return [*(PASSES[name] for name in _FUSIONS[:last]), *chosen]
    own = (rule for rule in first.rules if not rule.is_builtin)
    if any(
        is_made_by_a_pass(word) for rule in own for word in (*rule.roots, *clues_in(rule).words)
    ):
        return [*(PASSES[name] for name in _FUSIONS), *chosen]
    return chosen


def starts_at(trace: Trace, steps: Sequence[Step]) -> list[Sketch]:
    """The matches of these steps: as they are, and at small sizes. Wrong ones come first."""
    found: dict[object, Sketch] = {}
    for step in sorted(steps, key=lambda step: step.known_verdict != WRONG):
        if len(found) == _MOST_STARTS:
            break
        if sketch := _sketch_of(trace, step):
            found.setdefault(loosened(sketch).key, sketch)
    return [each for sketch in found.values() for each in (sketch, loosened(sketch))]


def _sketch_of(trace: Trace, step: Step) -> Sketch | None:
    graph, effect = step.before, step.rewrite.edit.effect()

    def array_of(value: Value) -> Array | None:
        return next(iter(trace.samples.tensors(step.index, value.id)), None)

    ids = {*step.rewrite.matched, *effect.removed, *effect.changed}
    ops = {graph.ops_by_id[id_] for id_ in ids if id_ in graph.ops_by_id}
    return sketch_of(ops, array_of)


def steps_of(trace: Trace, rules: Sequence[Rule]) -> Iterator[Step]:
    return (step for step in trace.steps if step.rewrite.rule in rules)
