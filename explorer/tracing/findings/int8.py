"""Findings that say where oneDNN's int8 passes lose accuracy, and why."""

from __future__ import annotations

from collections.abc import Iterator

from explorer.analysis.scales import ScaleRow, Scales
from explorer.analysis.scales.alone import drift_alone
from explorer.analysis.scales.int8_sites import ROWS_FOR_COLUMNS, takes_rows_for_columns
from explorer.analysis.scales.rows import CLIPS, UNUSABLE
from explorer.analysis.scales.sites import ScaleSite
from explorer.check.verdict import LARGE_LOSS_DB, LOSSY, WRONG
from explorer.evaluate.drift import DriftMeter
from explorer.ir import Graph
from explorer.ir.op import OpLabel
from explorer.progress import Progress
from explorer.rewrite import Cursor, PassRun
from explorer.tracing.findings.evidence import Evidence, least_sqnr_db, loss_in
from explorer.tracing.findings.finding import WARN, Finding

_NAMED = 3
# Each costs a run of the model.
_MOST_TRIED = 64
# A tensor that keeps this much was on its grid already, as most weights are.
_UNHARMED_DB = 80.0
_ENLARGED_DB = 6.0


def int8_run(evidence: Evidence) -> PassRun | None:
    """The pass that makes ops round to int8."""
    runs = (run for run in evidence.history.runs if run.pass_.precision == "int8")
    return next((run for run in runs if LOSSY in evidence.verdicts[run.start : run.stop]), None)


def int8_losses(evidence: Evidence, scales: Scales, report: Progress) -> Iterator[Finding]:
    run = int8_run(evidence)
    if run is None or WRONG in evidence.verdicts:
        return
    total = DriftMeter.over(evidence.given, evidence.final)
    if (loss := loss_in(total)) is None:
        return
    entries = [each for each in scales.entries if each.holds_at(evidence.end) and each.site.owner]
    rows = dict(zip((each.site for each in entries), scales.rows(entries, report), strict=True))
    graph = Cursor(evidence.history).seek(entries[0].site.position) if entries else Graph()
    harms = _harms(evidence, graph, rows, report)
    for number, site in enumerate(sorted(harms, key=harms.__getitem__)[:_NAMED]):
        if number and harms[site] >= LARGE_LOSS_DB:
            return
        assert site.owner is not None
        op, step = OpLabel.of(graph.ops_by_id[site.owner]), _step_of(evidence, run, site.owner)
        where = f"at {op}" if step is None else f"at step {step}, at {op}"
        sentences = [f"{run.name} also does much harm {where}."]
        if not number:
            opening = f"int8 loses much accuracy against the model as given: {loss}."
            sentences = [opening, f"{run.name} does most harm {where}."]
        sentences += _why(site, rows[site], harms[site], graph)
        sentences += [] if number else _two_roundings(evidence, run)
        harm = max(harms[site], least_sqnr_db(total)) if number else least_sqnr_db(total)
        yield Finding(WARN, "loss", " ".join(sentences), _ADVICE, run.name, step, op, harm)


_ADVICE = (
    "trace.scales lists the int8 scales. Calibrate the model again on inputs like these, or give "
    "enable_mkldnn_int8() only the types of op that may round. The target onednn keeps the model's "
    "own quantisers, and computes in float32."
)


def _harms(
    evidence: Evidence, graph: Graph, rows: dict[ScaleSite, ScaleRow], report: Progress
) -> dict[ScaleSite, float]:
    """The outputs' SQNR when only one site rounds, for the sites that lose most."""
    kept = {
        site: row.sqnr_db
        for site, row in rows.items()
        if row.sqnr_db is not None and row.sqnr_db < _UNHARMED_DB and UNUSABLE not in row.flags
    }
    tried, harms = sorted(kept, key=kept.__getitem__)[:_MOST_TRIED], {}
    for number, site in enumerate(tried):
        report(number / len(tried), "Trying each int8 scale alone")
        if meter := drift_alone(evidence.samples, graph, site):
            harms[site] = least_sqnr_db(meter)
    return harms


def _step_of(evidence: Evidence, run: PassRun, op: int) -> int | None:
    """The step of `run` that gave the op its scales. A later pass may have built the op anew."""
    ids, rewrites = {op}, evidence.history.rewrites
    for index in reversed(range(run.start, evidence.end)):
        effect = rewrites[index].edit.effect()
        if index < run.stop and not ids.isdisjoint((*effect.added, *effect.changed)):
            return index
        if not ids.isdisjoint(effect.added):
            ids |= effect.removed.keys()
    return None


def _why(site: ScaleSite, row: ScaleRow, harm: float, graph: Graph) -> list[str]:
    is_result = (maker := graph.values_by_id[site.value].op) and maker.id == site.owner
    what = "weight" if site.kind == "weight" else "result" if is_result else "operand"
    dtype = "uint8" if site.grid.is_unsigned else "int8"
    steps = f", in steps of {row.step_size:.3g}" if len(row.values) == 1 else ""
    sentences = [
        f"Its {what} is rounded to {dtype}{steps}. With only that rounding, the outputs keep "
        f"{harm:z.1f} dB."
    ]
    if CLIPS in row.flags and takes_rows_for_columns(site, graph):
        sentences.append(f"Its scales clip {row.clipped:.2%} of the values. {ROWS_FOR_COLUMNS}")
    elif CLIPS in row.flags:
        sentences.append(
            f"The values run from {row.seen_min:.3g} to {row.seen_max:.3g}, so "
            f"{row.clipped:.1%} of them are clipped."
        )
        reader = graph.ops_by_id.get(site.reader.id) if site.reader.id is not None else None
        if reader and reader.attrs.get("pooling_type") == "avg":
            sentences.append(
                f"Paddle uses one scale for this tensor and for its average, which {reader.label} "
                "takes. A scale that is calibrated on the average is too small."
            )
    elif row.sqnr_db is not None and row.sqnr_db > harm + _ENLARGED_DB:
        sentences.append(
            f"The tensor itself keeps {row.sqnr_db:.1f} dB, but the later layers enlarge its error."
        )
    return sentences


def _two_roundings(evidence: Evidence, run: PassRun) -> list[str]:
    """A model that loses much to its own quantisers is a noisy reference."""
    if loss_in(evidence.own_loss) is None:
        return []
    new = least_sqnr_db(DriftMeter.over(evidence.unrounded, evidence.final))
    return [
        f"The model's own quantisers are removed, and {run.name} rounds in another way, so the "
        "error of each counts in the first figure. Against the model with no rounding, int8 keeps "
        f"{new:z.1f} dB and the model as given keeps {least_sqnr_db(evidence.own_loss):z.1f} dB."
    ]
