"""Findings from the steps' verdicts."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator

from explorer.check.verdict import CLOSE, EXACT, UNCHECKED, WRONG, Ground
from explorer.evaluate.drift import Drift, DriftMeter
from explorer.executor.registry import REAL, UNROUNDED, Arithmetic
from explorer.passes.constant_folding import PASS as FOLDING
from explorer.replay.backend import Replay
from explorer.replay.general import LOWERING
from explorer.replay.process import describe_stack
from explorer.rewrite import History, PassRun
from explorer.tracing.findings.evidence import MEASURED, Evidence, least_sqnr_db
from explorer.tracing.findings.finding import FAIL, NOTE, WARN, Finding
from explorer.words import count

# Reordered float32 arithmetic moves the outputs of deep models by up to 1e-4 of their largest.
_MOVED = 1e-3

_UNCHECKED_ADVICE = {
    Ground.NO_KERNEL: "Only Paddle can run that op. Compare its outputs with and without the pass.",
    Ground.NO_WEIGHTS: "Load the model with its weights file.",
    Ground.BLIND: "Give feeds with varied values. In a dead part of a model, this is harmless.",
    Ground.NOT_ENTERED: "To check them, add a sample that enters that branch or loop.",
}


def failed_pass(history: History) -> Iterator[Finding]:
    if isinstance(history, Replay) and (failure := history.failure):
        summary = f"{str(failure).rstrip('.')}. The passes after it were not run."
        summary = " ".join(filter(None, [summary, describe_stack(history.stack)]))
        advice = _without_the_pass(failure.pass_name)
        yield Finding(FAIL, "crash", summary, advice, failure.pass_name, output_sqnr_db=-math.inf)


def wrong_steps(evidence: Evidence) -> Iterator[Finding]:
    wrong = [index for index, verdict in enumerate(evidence.verdicts) if verdict == WRONG]
    for number, index in enumerate(wrong):
        rewrite, verdict = evidence.history.rewrites[index], evidence.verdicts[index]
        sentences = [rewrite.summary, verdict.reason, *rewrite.notes, *verdict.notes]
        harm = None
        if number < MEASURED and not rewrite.failure and not evidence.made_up:
            harm = evidence.step_harm(index)
            sentences.append(_effect(harm))
        names = dict.fromkeys([rewrite.pass_name, rewrite.pattern])
        opening = f"Step {index} is wrong: {', '.join(names)}."
        yield Finding(
            FAIL,
            "crash" if rewrite.failure else "rewrite",
            " ".join([opening, *dict.fromkeys(filter(None, sentences))]),
            _remedy(evidence, index),
            rewrite.pass_name,
            index,
            evidence.op_of(index),
            None if harm is None else harm.least_sqnr_db,
        )


def _effect(harm: Drift) -> str:
    if not harm.max_abs:
        return "On these feeds it does not change the outputs."
    # A note tells of outputs that are broken, as the step's own reason does.
    return "" if harm.note else f"At the outputs: {harm}."


def _remedy(evidence: Evidence, index: int) -> str:
    rewrite, run = evidence.history.rewrites[index], evidence.history.run_of(index)
    if rewrite.rule is not None and not rewrite.rule.is_builtin:
        has_inputs = evidence.verdicts[index].counterexample is not None
        inputs = f" trace.steps[{index}].verdict.counterexample holds inputs that show the fault."
        return f"Correct the rule {rewrite.rule.name}, or make it refuse here.{inputs * has_inputs}"
    if run.is_split_guessed:
        return f"Look at step {index} in the widget, to see where the two programs part."
    return _without_the_pass(run.name)


def _without_the_pass(name: str) -> str:
    if name == LOWERING.name:
        return "`pir-explorer reduce` writes a small program for a bug report."
    return (
        f'If your predictor runs that pass, try config.delete_pass("{name}"). '
        "`pir-explorer reduce` writes a small program for a bug report."
    )


def unchecked_steps(evidence: Evidence) -> Iterator[Finding]:
    """One for each step with a counterexample, and one for each other ground."""
    groups: dict[tuple[Ground, str], list[int]] = defaultdict(list)
    for index, verdict in enumerate(evidence.verdicts):
        if verdict == UNCHECKED:
            is_own = verdict.ground in (Ground.PROBE, Ground.OTHER)
            groups[verdict.ground, verdict.reason * is_own].append(index)
    for (ground, _), (index, *others) in groups.items():
        rewrite, reason = evidence.history.rewrites[index], evidence.verdicts[index].reason
        where = rewrite.pass_name, index, evidence.op_of(index)
        steps = f"Step {index}, of {rewrite.pass_name},"
        steps += f" and {count(len(others), 'more step')} are" if others else " is"
        if ground is Ground.PROBE:
            advice = (
                "Make sure that the model never produces such values, or make the rule refuse. "
                f"trace.steps[{index}].verdict.counterexample holds them."
            )
            yield Finding(WARN, "rewrite", f"{steps} in doubt. {reason}", advice, *where)
        elif ground is Ground.TRANSLATION:
            summary = (
                f"The translation of {count(len(others) + 1, 'legacy op')} is not checked, since "
                "a legacy op runs through the same table that translates it."
            )
            advice = "To confirm it, give Paddle's outputs as the expected ones (--expected)."
            yield Finding(NOTE, "unchecked", summary, advice, *where)
        else:
            severity = NOTE if ground is Ground.NOT_ENTERED else WARN
            advice = _UNCHECKED_ADVICE.get(ground, f"Look at step {index} in the widget.")
            if rewrite.pass_name == FOLDING.name and evidence.history.first.log:
                advice = "A log holds no folded values. To check them, give the model a --target."
            elif ground is Ground.NO_WEIGHTS and not evidence.history.first.missing_weights:
                advice = "Paddle made that constant and did not keep it. The outputs are checked."
            yield Finding(severity, "unchecked", f"{steps} unchecked. {reason}", advice, *where)


def hidden_moves(evidence: Evidence) -> Iterator[Finding]:
    """A pass that moves the outputs although all its steps agree, traced to a step."""
    for run in () if evidence.made_up else evidence.history.runs:
        agreeing = (each in (EXACT, CLOSE) for each in evidence.verdicts[run.start : run.stop])
        if run.start == run.stop or not all(agreeing):
            continue
        # With rounding on, a last digit can tip a quantiser, which is no fault of the pass.
        if _move(evidence, run, run.stop, REAL) and _move(evidence, run, run.stop):
            yield _hidden_move(evidence, run)


def _hidden_move(evidence: Evidence, run: PassRun) -> Finding:
    index = evidence.first_step(run, lambda position: bool(_move(evidence, run, position)))
    meter = _move(evidence, run, index + 1) or DriftMeter()
    summary = (
        f"{run.name} moves the outputs, although each of its steps agrees where it is checked. "
        f"It begins at step {index}: {evidence.history.rewrites[index].summary} "
        f"At the outputs: {meter.drift(simulated=False)}."
    )
    advice = (
        "The step's change is tiny where it is made, but later ops enlarge it, as floor, argmax, a "
        "subtraction or a loop can. Make sure that the change is meant, or leave the step out."
    )
    where = run.name, index, evidence.op_of(index)
    return Finding(WARN, "rewrite", summary, advice, *where, least_sqnr_db(meter))


def _move(
    evidence: Evidence, run: PassRun, position: int, arithmetic: Arithmetic = UNROUNDED
) -> DriftMeter | None:
    outputs_at = evidence.samples.outputs_at
    meter = DriftMeter.over(*(outputs_at(at, (), arithmetic) for at in (run.start, position)))
    is_moved = any(
        each.integral or each.relative > _MOVED for each in (*meter.outputs, *meter.entering)
    )
    return meter if is_moved else None
