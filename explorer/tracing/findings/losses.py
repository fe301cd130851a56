"""Findings about precision that is lost: in the model as given, at a step, or in bf16."""

from __future__ import annotations

from collections.abc import Iterator

from explorer.analysis.precision.prices import Pricer
from explorer.analysis.scales import Scales
from explorer.check.verdict import CLOSE, EXACT, LARGE_LOSS_DB, WRONG
from explorer.evaluate.drift import DriftMeter
from explorer.executor.bf16 import is_placed
from explorer.progress import Progress
from explorer.rewrite import PassRun
from explorer.tracing.findings.evidence import MEASURED, Evidence, least_sqnr_db, loss_in
from explorer.tracing.findings.finding import NOTE, WARN, Finding
from explorer.tracing.findings.int8 import int8_losses, int8_run

# A pass adds to the model's own loss once it doubles the noise.
_WORSE_DB = 3.0
_NAMED_OPS = 3


def losses(
    evidence: Evidence, scales: Scales, pricer: Pricer, report: Progress
) -> Iterator[Finding]:
    if evidence.made_up or evidence.blindness:
        yield from _lossy_steps(evidence)
        return
    at_outputs = list(int8_losses(evidence, scales, report))
    at_steps = list(_lossy_steps(evidence, int8_run(evidence) if at_outputs else None))
    given, final = evidence.own_loss, DriftMeter.over(evidence.unrounded, evidence.final)
    if loss := loss_in(given):
        summary = f"The model as given loses much accuracy to its own rounding: {loss}."
        table = "trace.scales_at(0)" if int8_run(evidence) else "trace.scales"
        advice = (
            f"{table} ranks its quantisers. Calibrate the worst again with "
            "trace.with_scale(row), or leave their layers in float32."
        )
        yield Finding(WARN, "loss", summary, advice, output_sqnr_db=least_sqnr_db(given))

    def has_lost(position: int) -> bool:
        meter = DriftMeter.over(evidence.unrounded, evidence.samples.outputs_at(position))
        is_worse = not loss or least_sqnr_db(meter) < least_sqnr_db(given) - _WORSE_DB
        return is_worse and loss_in(meter) is not None

    if not at_outputs and WRONG not in evidence.verdicts and has_lost(evidence.end):
        run = next(run for run in evidence.history.runs if has_lost(run.stop))
        if run.pass_.precision == "bf16":
            at_outputs = list(_priced_ops(evidence, run, final, pricer, report))
        verdicts = evidence.verdicts[run.start : run.stop]
        # Where all the steps agree, or the step is a finding already, that finding says it better.
        if not at_outputs and not all(each in (EXACT, CLOSE) for each in verdicts):
            index = evidence.first_step(run, has_lost)
            if index not in (finding.step for finding in at_steps):
                at_outputs = [_at_step(evidence, index, final)]
    named = {finding.op for finding in at_outputs}
    yield from (*at_outputs, *(finding for finding in at_steps if finding.op not in named))
    yield from _saturation(final if final.logits.noise > given.logits.noise else given)


def _lossy_steps(evidence: Evidence, explained: PassRun | None = None) -> Iterator[Finding]:
    """The steps of `explained` are left out, since their harm has been measured scale by scale."""
    history = evidence.history
    # The bf16 placement changes its mind on every scan, so only its last word on an op counts.
    last: dict[object, int] = {}
    for index, verdict in enumerate(evidence.verdicts):
        if verdict.is_large_loss and history.run_of(index) is not explained:
            op = evidence.op_of(index)
            final = history.result.ops_by_id.get(op.id) if op else None
            if history.run_of(index).pass_.precision != "bf16":
                last[index] = index
            elif final is None or is_placed(final.attrs) or final.base_kind == "cast":
                last[op] = index
    steps = sorted(last.values(), key=lambda index: evidence.verdicts[index].sqnr_db or 0.0)
    for number, index in enumerate(steps):
        run, verdict, op = history.run_of(index), evidence.verdicts[index], evidence.op_of(index)
        sentences = [f"Step {index}, of {run.name}, changes the accuracy at {op}."]
        sentences += [verdict.reason, *verdict.notes]
        harm = None
        if number < MEASURED and not evidence.made_up:
            harm = evidence.step_harm(index)
            sentences.append(f"At the outputs: {harm if harm.max_abs else 'no change'}.")
        advice = _pin_advice(op) if run.pass_.precision == "bf16" else _step_advice(index)
        where = run.name, index, op, harm.least_sqnr_db if harm else None
        yield Finding(WARN, "loss", " ".join(sentences), advice, *where)


def _at_step(evidence: Evidence, index: int, final: DriftMeter) -> Finding:
    name, op = evidence.history.rewrites[index].pass_name, evidence.op_of(index)
    summary = (
        f"The passes lose much accuracy: {loss_in(final)}. The loss becomes large at step {index}, "
        f"of {name}, which rewrites {op}."
    )
    return Finding(
        WARN, "loss", summary, _step_advice(index), name, index, op, least_sqnr_db(final)
    )


def _priced_ops(
    evidence: Evidence, run: PassRun, final: DriftMeter, pricer: Pricer, report: Progress
) -> Iterator[Finding]:
    """The ops that harm the outputs most, each when it alone is in bf16."""
    priced = sorted((p for p in pricer.table(report) if p.rank), key=lambda price: price.rank or 0)
    for number, price in enumerate(priced[:_NAMED_OPS]):
        alone = price.output_sqnr_db
        if alone is None or (number and alone >= LARGE_LOSS_DB):
            return
        op = f"{price.op} ({price.layer})" if price.layer else price.op
        summary = f"bf16 also does much harm at {op}"
        if not number:
            summary = f"bf16 loses much accuracy: {loss_in(final)}. It does most harm at {op}"
        summary += f": with only that op in bf16, the outputs keep {alone:z.1f} dB."
        steps = range(run.start, run.stop)
        step = next((i for i in reversed(steps) if evidence.op_of(i) == price.op), None)
        harm = max(alone, least_sqnr_db(final)) if number else least_sqnr_db(final)
        yield Finding(WARN, "loss", summary, _pin_advice(price.op), run.name, step, price.op, harm)


def _saturation(meter: DriftMeter) -> Iterator[Finding]:
    drift = meter.drift(simulated=True)
    if drift.logits_sqnr_db is not None and LARGE_LOSS_DB <= drift.logits_sqnr_db < drift.sqnr_db:
        summary = (
            f"{drift.saturated} is saturated on these feeds, so the outputs hide how much is lost. "
            f"Before it, the SQNR is {drift.logits_sqnr_db:z.1f} dB (simulated)."
        )
        advice = "Go by that figure, or add samples that the model is less sure about."
        yield Finding(NOTE, "loss", summary, advice, output_sqnr_db=drift.logits_sqnr_db)


def _pin_advice(op: str | None) -> str:
    return (
        f'Try it in float32 with --pin "{op}". trace.prices ranks every op, and trace.repair '
        "looks for a few pins that are enough."
    )


def _step_advice(index: int) -> str:
    return (
        "Look at what the step adds or removes: a scale, a narrow type, or terms that cancel. "
        f"trace.without(trace.steps[{index}]) shows the model without it."
    )
