"""Follows each scale through a history: deleted, recorded, overwritten or lost."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from explorer.analysis.scales.int8_sites import find_int8_sites, may_hold_int8_scales
from explorer.analysis.scales.quantisers import result_of, role_of
from explorer.analysis.scales.sites import Reader, ScaleSite, find_sites, reader_of, recorded_site
from explorer.ir import Graph
from explorer.legacy.levels import is_scale_table, tabled_variables
from explorer.rewrite import Cursor, History, Rewrite
from explorer.rewrite.edit import Effect
from explorer.rewrite.facts import ScaleFact


@dataclass(slots=True, eq=False)
class ScaleState:
    """What is known of a scale at the positions `start` ≤ position < `stop`.

    `step` deleted its ops. `overwritten` and `lost` say what went wrong, if anything did.
    """

    site: ScaleSite
    value: int
    tensor: str
    reader: Reader
    start: int
    stop: int | None = None
    step: int | None = None
    overwritten: str = ""
    lost: str = ""

    def holds_at(self, position: int) -> bool:
        return self.start <= position and (self.stop is None or position < self.stop)


def entries_of(history: History) -> list[ScaleState]:
    """Every state of every scale. The scales are in program order."""
    ledger, cursor = _Ledger(), Cursor(history)
    ledger.survey(cursor.graph, 0)
    ledger.survey_int8(cursor.graph, 0)
    for run in history.runs:
        rewrites = history.rewrites[run.start : run.stop]
        effects = [rewrite.edit.effect() for rewrite in rewrites]
        makes_scales = any(map(_makes_scales, rewrites, effects))
        ledger.note_tables(effects)
        for step, (rewrite, effect) in enumerate(zip(rewrites, effects, strict=True), run.start):
            # While a pass translates or rebuilds quantisers, a removed one is not a lost one.
            if ledger.states and (not makes_scales or _facts(rewrite)):
                ledger.follow(step, rewrite, effect, cursor.seek(step + 1))
        if makes_scales:
            ledger.survey(cursor.seek(run.stop), run.stop)
        if (ledger.int8 and effects) or any(map(_makes_int8_scales, effects)):
            ledger.survey_int8(cursor.seek(run.stop), run.stop)
    return [entry for states in ledger.states.values() for entry in states]


def _facts(rewrite: Rewrite) -> list[ScaleFact]:
    return [fact for fact in rewrite.facts if isinstance(fact, ScaleFact)]


def _makes_scales(rewrite: Rewrite, effect: Effect) -> bool:
    if _facts(rewrite):
        return False
    altered = (new for old, new in effect.changed.values() if old.name != new.name)
    if any(role_of(state.name) for state in (*effect.added.values(), *altered)):
        return True
    deletes = any(role_of(state.name) for state in effect.removed.values())
    return not deletes and any(new for _, new in rewrite.edit.scales.values())


def _makes_int8_scales(effect: Effect) -> bool:
    states = (*effect.added.values(), *(new for _, new in effect.changed.values()))
    return any(map(may_hold_int8_scales, states))


class _Ledger:
    def __init__(self) -> None:
        self.states: dict[ScaleSite, list[ScaleState]] = {}
        self._in_graph: dict[int, ScaleSite] = {}  # by the id of its last op
        self._recorded: dict[int, list[ScaleSite]] = {}  # by the value that it is recorded against
        self._told: dict[int, ScaleSite] = {}  # by the op whose inputs_scale holds it
        self._tabled: set[str] = set()  # the variables whose scales the int8 passes have noted
        self.int8: list[ScaleSite] = []

    def note_tables(self, effects: list[Effect]) -> None:
        for state in filter(is_scale_table, (s for each in effects for s in each.added.values())):
            self._tabled.update(tabled_variables(state.attrs))

    def survey_int8(self, graph: Graph, position: int) -> None:
        """The scales of int8 ops take the place of the deleted quantisers that they come from."""
        sites = list(find_int8_sites(graph, position))
        for site, (*_, last) in self.states.items() if sites or self.int8 else ():
            if last.stop is None and (site.owner is not None or last.step is not None):
                last.stop = position
        self.int8 = sites
        for site in sites:
            self.states[site] = [ScaleState(site, site.value, site.tensor, site.reader, position)]

    def survey(self, graph: Graph, position: int) -> None:
        """List afresh the scales that are in the graph, in place of those that were."""
        for site in self._in_graph.values():
            self.states[site][-1].stop = position
        sites = list(find_sites(graph, position))
        self._in_graph = {site.ops[-1]: site for site in sites}
        for id_ in graph.scales:
            if id_ in graph.values_by_id and id_ not in self._recorded:
                sites.append(recorded_site(graph.values_by_id[id_], graph, position))
                self._recorded[id_] = [sites[-1]]
        for site in sites:
            self.states[site] = [ScaleState(site, site.value, site.tensor, site.reader, position)]

    def follow(self, step: int, rewrite: Rewrite, effect: Effect, after: Graph) -> None:
        for id_, (old, new) in rewrite.edit.scales.items():
            if old and new and old != new:
                reason = f"step {step} recorded another scale for the same tensor"
                for site in self._recorded.pop(id_, []):
                    self._amend(site, step, overwritten=reason)
        deleted = [self._in_graph.pop(id_) for id_ in effect.removed if id_ in self._in_graph]
        for site in deleted:
            self._delete(site, step, rewrite, after)
            self._tell_readers(site, step, effect)
        for id_, site in self._in_graph.items() if effect.removed else ():
            if self.states[site][-1].reader.id in effect.removed:
                self._amend(site, step, reader=reader_of(result_of(after.ops_by_id[id_])))

    def _delete(self, site: ScaleSite, step: int, rewrite: Rewrite, after: Graph) -> None:
        fact = next(iter(_facts(rewrite)), None)
        value = fact.value if fact else self.states[site][-1].value
        recorded = fact.recorded if fact else value in rewrite.edit.scales
        # The int8 passes multiply a weight by its scale, and note an activation's in their table.
        weight = after.values_by_id[value].parameter_name if value in after.values_by_id else None
        is_applied = all(
            each is not None for each in rewrite.edit.weights.get(weight or "", [None])
        )
        is_kept = recorded or is_applied or site.tensor in self._tabled
        lost = "" if is_kept else f"step {step} deleted it and recorded nothing"
        if fact and recorded and len(fact.scale.values) < len(site.grid.values):
            lost = f"step {step} recorded only the first of its {len(site.grid.values)} channels"
        if recorded:
            self._recorded.setdefault(value, []).append(site)
        tensor = after.values_by_id[value].label if value in after.values_by_id else site.tensor
        self._amend(site, step, step=step, value=value, tensor=tensor, lost=lost)

    def _tell_readers(self, site: ScaleSite, step: int, effect: Effect) -> None:
        for id_, (old, new) in effect.changed.items():
            was, now = (
                [s.attrs.get(f"inputs_{k}") for k in ("index", "scale")] for s in (old, new)
            )
            if was != now:
                if id_ in self._told:
                    reason = f"step {step} replaced it in the inputs_scale of {new.label}"
                    self._amend(self._told[id_], step, overwritten=reason)
                self._told[id_] = site

    def _amend(self, site: ScaleSite, at: int, /, **changes: Any) -> None:
        states = self.states[site]
        amended = replace(states[-1], start=at + 1, **changes)
        if states[-1].start == amended.start:
            states.pop()
        else:
            states[-1].stop = amended.start
        states.append(amended)
