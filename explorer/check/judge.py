"""One step's verdict, over every sample and every sampled execution of its block."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from explorer.check.census import Census
from explorer.check.declared import changed_interface
from explorer.check.readings import Readings
from explorer.check.region import (
    Region,
    Sides,
    Watch,
    find_region,
    ops_between,
    ops_that_bound,
    quantisers_before,
)
from explorer.check.trial import Trial
from explorer.check.verdict import EXACT, LOSSY, UNCHECKED, WRONG, Ground, Verdict, gravity
from explorer.evaluate.recording import Recording
from explorer.executor.chance import is_random
from explorer.ir.legacy import LEGACY
from explorer.ir.traits import COMBINE, PARAMETER
from explorer.legacy import Untranslatable, pir_name
from explorer.legacy.levels import is_scale_table
from explorer.rewrite import Rewrite
from explorer.words import listed

Recordings = Callable[[], Sequence[Recording]]

_NEVER = "Never executed: these inputs do not enter its block."
_DRAWS_ANEW = "A new random op draws other numbers than the old one, so the two cannot be compared."
_NOT_INDEPENDENT = (
    "Not independently checked: a legacy op runs through the same table that translates it. "
    "Tests against Paddle cover that table."
)


class Judge:
    """Judges from the edit alone, never from what the pass says of itself.

    `given` are the recordings of the samples, and `resized` those at other sizes.
    """

    def __init__(
        self, rewrite: Rewrite, sides: Sides, census: Census, given: Recordings, resized: Recordings
    ) -> None:
        self.rewrite = rewrite
        self.sides = sides
        self.census = census
        self.given = given
        self.resized = resized
        # Whether a trial found that the step computes something else, or in another way.
        self.changes_the_computation = False
        self.effect = rewrite.edit.effect()
        self.region = find_region(rewrite, sides, census)
        self._is_flat_graph = len(sides(True).blocks_by_id) == 1 and not any(
            state.blocks for state in self.effect.removed.values()
        )

    def verdict(self) -> Verdict:
        if problem := self.rewrite.failure or self._breakage():
            return Verdict(WRONG, problem)
        if problem := changed_interface(self.rewrite.edit, self.sides):
            return Verdict(WRONG, problem, ground=Ground.INTERFACE)
        if not self._translates():
            return Verdict(UNCHECKED, _DRAWS_ANEW) if self._draws_anew() else self._compare()
        if not self._only_renames_control_flow():
            verdict = self._compare()
            if verdict in (WRONG, LOSSY):
                return verdict
        return Verdict(UNCHECKED, _NOT_INDEPENDENT, ground=Ground.TRANSLATION)

    def enclosing_ops(self) -> set[int]:
        """The top-level loops and branches that the step lies in."""
        graph = self.sides(False)
        inner = [op for op in self.region.members(graph) if op.block is not graph.block]
        return {outer.id for op in inner if (outer := op.ancestor_in(graph.block))}

    def fault_in_any_iteration(self) -> Verdict | None:
        """Runs the enclosing loops whole, which is too slow to do for every step."""
        region = find_region(self.rewrite, self.sides, self.census, self.enclosing_ops())
        for block, watches in self._views(region) if region.watches else ():
            for trial in self._trials(region, block, watches, self.given):
                if trial.verdict == WRONG:
                    note = "The first, a middle and the last iteration agree. Another does not."
                    return trial.verdict.but(notes=(*trial.verdict.notes, note))
        return None

    def _translates(self) -> bool:
        """Whether legacy ops go, and only PIR ops take their place."""
        changed = self.effect.changed.values()
        old = [*self.effect.removed.values(), *(before for before, _ in changed)]
        new = [*self.effect.added.values(), *(after for _, after in changed)]
        new = [state for state in new if state.name != PARAMETER]
        was_legacy, is_legacy = (any(s.name.startswith(LEGACY) for s in ops) for ops in (old, new))
        return was_legacy and bool(new) and not is_legacy

    def _draws_anew(self) -> bool:
        """Whether random ops make way for as many new ones. A merge or a copy changes the count."""
        removed, added = (
            sum(is_random(self.sides(after).ops_by_id[id_]) for id_ in ids)
            for after, ids in ((False, self.effect.removed), (True, self.effect.added))
        )
        return removed == added > 0

    def _only_renames_control_flow(self) -> bool:
        """Both sides would run the same blocks in the same way, and a loop is slow to run."""
        edit = self.rewrite.edit
        if len(edit.changes) != 1 or edit.weights or edit.scales:
            return False
        before, after, *_ = edit.changes[0]
        if not (before and after and before.blocks and before.inputs == after.inputs):
            return False
        try:
            return pir_name(self.sides(False).ops_by_id[before.id]) == after.name
        except Untranslatable:
            return False

    def _compare(self) -> Verdict:
        if not self.region.watches:
            made = [self.sides(True).ops_by_id[id_] for id_ in self.effect.added]
            if made and all(op.only_keeps_a_weight for op in made):
                return Verdict(EXACT, "It only keeps an unused weight in the program.")
            touched = [*made, *(self.sides(True).ops_by_id[id_] for id_ in self.effect.changed)]
            if touched and all(map(is_scale_table, touched)):
                return Verdict(EXACT, "It only notes scales, for a later pass to use.")
            if touched:
                return Verdict(UNCHECKED, "Nothing reads what the step makes.")
            return Verdict(EXACT, "Nothing reads what the step removes.")
        verdict = self._try(self.region)
        if verdict != WRONG and verdict.ground is not Ground.PROBE:
            return verdict
        if verdict.ground is Ground.PROBE and (bounded := self._within_the_real_range()):
            return bounded
        # A value may change on the way to the same result, as when a scale moves across a relu.
        wider = ops_between(self.region, self.sides(False)) | ops_between(
            self.region, self.sides(True)
        )
        wider |= quantisers_before(self.region, self.sides(True))
        region = find_region(self.rewrite, self.sides, self.census, wider)
        if region.ops == self.region.ops or not region.watches:
            return verdict
        second = self._try(region, is_strict=True)
        if verdict == WRONG and second.ground in (Ground.PROBE, Ground.BLIND):
            return second
        if second in (WRONG, UNCHECKED):
            return verdict
        note = "A value changes on the way, but the ops that read it give the same results."
        return second.but(notes=(*second.notes, note))

    def _within_the_real_range(self) -> Verdict | None:
        """The verdict if the ops before the step, such as a relu, never give it the bad values."""
        region = find_region(
            self.rewrite, self.sides, self.census, ops_that_bound(self.region, self.sides(False))
        )
        if region.ops == self.region.ops or (verdict := self._try(region)) in (WRONG, UNCHECKED):
            return None
        note = "It holds only for the range of values that the ops before it give."
        return verdict.but(notes=(*verdict.notes, note))

    def _breakage(self) -> str | None:
        graph, effect = self.sides(True), self.effect
        for id_ in (*effect.added, *effect.changed, *effect.redirected):
            op = graph.ops_by_id[id_]
            # Paddle saves an operand as absent if it is defined only later.
            if op.name == COMBINE and None in op.inputs and id_ in effect.added:
                return f"The graph is broken: {op.label} reads values before they are defined."
            for value in op.inputs:
                if value is not None and not op.can_read(value):
                    return f"The graph is broken: {op.label} reads {value.label} before it exists."
        for after in (True, False):
            graph = self.sides(after)
            if any(watch.locate(graph) is None for watch in self.region.watches):
                return f"The graph is broken: the step {'removes' if after else 'adds'} an output."
        return None

    def _try(self, region: Region, is_strict: bool = False) -> Verdict:
        verdicts = [self._try_block(region, *view, is_strict) for view in self._views(region)]
        # Unlike a sample, a block that went unchecked holds a part of the step that none checked.
        unchecked = [verdict for verdict in verdicts if verdict == UNCHECKED]
        return unchecked[0] if unchecked and WRONG not in verdicts else max(verdicts, key=gravity)

    def _try_block(
        self, region: Region, block: int, watches: list[Watch], is_strict: bool
    ) -> Verdict:
        trials = self._trials(region, block, watches, self.given)
        trial = max(trials, key=lambda each: gravity(each.verdict), default=None)
        if trial is None:
            return Verdict(UNCHECKED, _NEVER, ground=Ground.NOT_ENTERED)
        if trial.verdict in (WRONG, UNCHECKED):
            return trial.verdict
        self.changes_the_computation |= trial.changes_the_computation
        if trial.depends_on_sizes:
            for other in self._trials(region, block, watches, self.resized):
                # After an earlier wrong step, the model may no longer run at those sizes.
                if other.verdict == WRONG and other.seeded == trial.seeded:
                    return _at_other_sizes(other.verdict)
        return trial.challenged(is_strict)

    def _trials(
        self, region: Region, block: int, watches: list[Watch], recordings: Recordings
    ) -> Iterator[Trial]:
        for recording in recordings():
            for frame in recording.frames.get(block, []):
                yield Trial(Readings(region, watches, self.sides, recording, frame))

    def _views(self, region: Region) -> Iterator[tuple[int, list[Watch]]]:
        """The innermost blocks of the region, each with the watches that can be seen from it."""
        if self._is_flat_graph:
            yield 0, list(region.watches)
            return
        lineages: set[tuple[int, ...]] = set()
        homes: dict[Watch, set[int]] = {watch: set() for watch in region.watches}
        for after in (False, True):
            graph = self.sides(after)
            blocks = {op.block for op in region.members(graph)}
            for watch in homes:
                if (place := watch.locate(graph)) and place[1] is not None:
                    homes[watch].add(place[1].block.id)
                    blocks.add(place[1].block)
            lineages |= {tuple(each.id for each in block.lineage) for block in blocks}
        for lineage in sorted(lineages):
            if not any(lineage[-1] in other[:-1] for other in lineages):
                watches = [watch for watch, home in homes.items() if home <= set(lineage)]
                if watches:
                    yield lineage[-1], watches


def _at_other_sizes(verdict: Verdict) -> Verdict:
    inputs = (verdict.counterexample or {}).items()
    shapes = listed([f"{name} has the shape {list(array.shape)}" for name, array in inputs])
    return verdict.but(
        reason=f"It agrees at the given sizes, but not when {shapes}. {verdict.reason}"
    )
