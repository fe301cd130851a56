"""Findings about the scales that are flagged."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from explorer.analysis.scales import ScaleRow, Scales
from explorer.analysis.scales.alone import drift_alone
from explorer.analysis.scales.int8_sites import ROWS_FOR_COLUMNS, takes_rows_for_columns
from explorer.analysis.scales.ledger import ScaleState
from explorer.analysis.scales.mending import why_fixed
from explorer.analysis.scales.rows import CLIPS, NEVER_RECORDED, OVERWRITTEN, UNUSABLE, WASTES
from explorer.analysis.scales.sites import ScaleSite
from explorer.analysis.scales.suspects import Neighbourhood
from explorer.evaluate.drift import DriftMeter
from explorer.evaluate.outputs import read_outputs
from explorer.executor.registry import UNROUNDED
from explorer.ir import Graph
from explorer.ir.op import OpLabel
from explorer.progress import Progress
from explorer.rewrite import Cursor
from explorer.tracing.findings.evidence import MEASURED, Evidence, least_sqnr_db
from explorer.tracing.findings.finding import WARN, Finding
from explorer.words import count

_SAMPLES = 4
_LOST = {OVERWRITTEN, NEVER_RECORDED}


def flagged_scales(
    evidence: Evidence, scales: Scales, may_use_int8: bool, report: Progress
) -> Iterator[Finding]:
    entries = [entry for entry in scales.entries if entry.holds_at(evidence.end)]
    rows = dict(zip(entries, scales.rows(entries, report), strict=True))
    harmless = set() if may_use_int8 else _LOST
    flagged = [entry for entry in entries if set(rows[entry].flags) - harmless]
    flagged.sort(key=lambda entry: rows[entry].rank or 0)
    for position in dict.fromkeys(entry.site.position for entry in flagged):
        here = {entry.site: entry for entry in entries if entry.site.position == position}
        graph = Cursor(evidence.history).seek(position)
        around = Neighbourhood(graph, {site: scales.figures(e) for site, e in here.items()})
        teller = _Teller(evidence, graph, around, {site: rows[e] for site, e in here.items()})
        yield from teller.findings([entry for entry in flagged if entry.site in here])


def _mending(site: ScaleSite) -> str | None:
    if why_fixed(site):
        return None
    name = site.grid.parameter
    if site.into is None:
        return f"Set it with trace.with_scale({name!r}, value), or in the Scales tab."
    return f"Calibrate it again with trace.with_scale({name!r}), or in the Scales tab."


class _Teller:
    def __init__(
        self,
        evidence: Evidence,
        graph: Graph,
        around: Neighbourhood,
        rows: dict[ScaleSite, ScaleRow],
    ) -> None:
        self.evidence = evidence
        self.graph = graph
        self.around = around
        self.rows = rows

    def findings(self, flagged: list[ScaleState]) -> Iterator[Finding]:
        by_suspect: dict[ScaleSite | None, list[ScaleSite]] = defaultdict(list)
        for site in (entry.site for entry in flagged):
            by_suspect[self.around.suspect(site) if self._misses(site) else None].append(site)
        for number, site in enumerate(by_suspect.pop(None, [])):
            harm = self._harm(site) if number < MEASURED else None
            yield self._flagged(site, self._advice(site), harm)
        for weight, sites in by_suspect.items():
            if weight is not None:
                yield self._suspected(weight, sites)
                advice = f"Look first at the scale of {self._name(weight)}, which comes before it."
                yield from (self._flagged(site, advice, None) for site in sites)

    def _misses(self, site: ScaleSite) -> bool:
        return site.kind == "activation" and bool({CLIPS, WASTES} & set(self.rows[site].flags))

    def _flagged(self, site: ScaleSite, advice: str, harm: float | None) -> Finding:
        summary = f"Flagged scale for {self._name(site)}. {self.rows[site].note}"
        if harm is not None:
            effect = f"keep {harm:z.1f} dB (simulated)" if harm < float("inf") else "do not change"
            summary += f" With only this quantiser on, the outputs {effect}."
        return self._finding(site, summary, advice, harm)

    def _suspected(self, weight: ScaleSite, sites: list[ScaleSite]) -> Finding:
        miss = self.around.miss(sites[0])
        summary = (
            f"The suspect is the scale of {self._name(weight)}, which may be too {miss}. From "
            f"that layer on, the values are too {miss} for {count(len(sites), 'later scale')}."
        )
        advice = "Compare it with the largest magnitude of the float weight, and quantise it again."
        if mend := _mending(weight):
            advice = f"It should be the largest magnitude of the float weight. {mend}"
        # Rounding switched off keeps a wrong scale, so only the clipping after it can be measured.
        return self._finding(weight, summary, advice, least_sqnr_db(self.evidence.own_loss))

    def _finding(self, site: ScaleSite, summary: str, advice: str, harm: float | None) -> Finding:
        row, history = self.rows[site], self.evidence.history
        reader = self.graph.ops_by_id.get(site.reader.id) if site.reader.id is not None else None
        pass_name = None if row.step is None else history.rewrites[row.step].pass_name
        op = OpLabel.of(reader) if reader else None
        return Finding(WARN, "scale", summary, advice, pass_name, row.step, op, harm)

    def _advice(self, site: ScaleSite) -> str:
        if _LOST & set(self.rows[site].flags):
            return "An int8 back end will not get this scale. Leave that layer unquantised."
        if site.owner is not None and takes_rows_for_columns(site, self.graph):
            return f"{ROWS_FOR_COLUMNS} Leave that type of op out of enable_mkldnn_int8()."
        if not self._misses(site):
            return _mending(site) or "Quantise the model again."
        advice = _mending(site) or (
            "Calibrate it again on inputs like these, or leave its layer in float32."
        )
        if site.owner is not None:
            advice += " trace.with_scale mends the model's own scale, from trace.scales_at(0)."
        if self.around.miss(site) and (weight := self.around.weight_before(site)):
            advice += f" The cause may also be the scale of {self._name(weight)}."
        return advice

    def _name(self, site: ScaleSite) -> str:
        value, row = self.graph.values_by_id[site.value], self.rows[site]
        # The variables between int8 ops have names that Paddle makes up.
        is_named = site.factor == 1
        name = (value.own_name if is_named else None) or (
            f"the result of {value.op.label}" if value.op else "a loop variable"
        )
        details = [row.parameter, row.layer and f"layer {row.layer}"]
        details = [
            *filter(None, details),
            *([f"read by {site.reader.label}"] * bool(site.reader.label)),
        ]
        kind = "the weight " if site.kind == "weight" and value.own_name else ""
        return f"{kind}{name} ({', '.join(details)})" if details else kind + name

    def _harm(self, site: ScaleSite) -> float | None:
        """The outputs' SQNR when only this site rounds."""
        samples = self.evidence.samples
        tops = (self.graph.ops_by_id[id_].block is self.graph.block for id_ in site.ops)
        if site.owner is not None and not self.evidence.made_up:
            is_usable = UNUSABLE not in self.rows[site].flags
            meter = drift_alone(samples, self.graph, site) if is_usable else None
            return least_sqnr_db(meter) if meter else None
        if site.into is None or site.restored is None or not all(tops) or self.evidence.made_up:
            return None
        indices = range(min(len(samples.feeds), _SAMPLES))
        plain, rounded = (
            [read_outputs(samples.record_one(self.graph, i, UNROUNDED, ops)) for i in indices]
            for ops in ((), site.ops)
        )
        return least_sqnr_db(DriftMeter.over(plain, rounded))
