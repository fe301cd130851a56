"""What is known to go wrong in the real predictor, for a trace whose passes are built in."""

from __future__ import annotations

import math
from collections.abc import Iterator

from explorer.ir import Graph, Op
from explorer.ir.op import OpLabel
from explorer.passes.constant_folding import PASS as FOLDING
from explorer.passes.lowering import PASS as LOWERING
from explorer.passes.targets import PADDLE_VERSION
from explorer.rewrite import Cursor, History, PassRun
from explorer.rewrite.facts import Cause, Crash, ScaleFact
from explorer.tracing.findings.evidence import Evidence
from explorer.tracing.findings.finding import FAIL, WARN, Finding
from explorer.tracing.findings.known_kernels import faults_alone, kernel_fault
from explorer.words import count

_PREDICTOR = f"Paddle {PADDLE_VERSION}'s predictor"
_CONFIRM = "Add backend='paddle' (--backend paddle) to run the real predictor."


def foreseen_faults(evidence: Evidence) -> Iterator[Finding]:
    first_crashes: dict[str, Finding] = {}
    for run in evidence.history.runs:
        if crash := next(_crashes(evidence, run), None):
            first_crashes.setdefault(run.name, crash)
    yield from first_crashes.values()
    yield from _unapplied_scales(evidence)
    yield from _faulty_kernels(evidence)


def _crashes(evidence: Evidence, run: PassRun) -> Iterator[Finding]:
    history = evidence.history
    for index in range(run.start, run.stop):
        for fact in history.rewrites[index].facts:
            if isinstance(fact, Crash):
                yield _crash(run.name, index, evidence.op_of(index), fact.cause)
    for refusal in run.refusals:
        if refusal.cause == Cause.CRASH:
            op = history.lives[refusal.op].label_at(refusal.at)
            yield _crash(run.name, None, op, refusal.reason)


def _crash(name: str, step: int | None, op: OpLabel | None, cause: str) -> Finding:
    summary = f"{_PREDICTOR} fails in {name}, at {op}: {cause}. The steps go on as if it had not."
    deletion = f'Try config.delete_pass("{name}"). ' * (name != LOWERING.name)
    return Finding(FAIL, "crash", summary, deletion + _CONFIRM, name, step, op, -math.inf)


def _unapplied_scales(evidence: Evidence) -> Iterator[Finding]:
    rewrites = evidence.history.rewrites
    steps = [
        index
        for index, rewrite in enumerate(rewrites)
        for fact in rewrite.facts
        if isinstance(fact, ScaleFact) and fact.recorded and fact.scale.kind == "weight"
    ]
    if steps:
        first, name = steps[0], rewrites[steps[0]].pass_name
        summary = (
            f"{name} deletes the dequantiser of {count(len(steps), 'weight')}, and no CPU kernel "
            f"applies the scales that it records. So {_PREDICTOR} throws, or gives wrong values. "
            "The figures here are those of a back end that would apply them."
        )
        advice = f"Use the model's .pdmodel form, which has int8 passes of its own. {_CONFIRM}"
        yield Finding(
            FAIL, "kernel", summary, advice, name, first, evidence.op_of(first), -math.inf
        )


def _faulty_kernels(evidence: Evidence) -> Iterator[Finding]:
    found: dict[str, Op] = {}
    for op in evidence.history.result:
        if fault := kernel_fault(op, evidence.history.result):
            found.setdefault(fault, op)
    for op, graph in _folded_ops(evidence.history):
        for fault in faults_alone(op, graph):
            found.setdefault(f"{fault}. Constant folding runs that kernel", op)
    for fault, op in found.items():
        summary = f"{_PREDICTOR} is known to go wrong at an op like {op.label}: {fault}."
        advice = f"{_CONFIRM} It also looks for a way round."
        yield Finding(WARN, "kernel", summary, advice, op=OpLabel.of(op), output_sqnr_db=-math.inf)


def _folded_ops(history: History) -> Iterator[tuple[Op, Graph]]:
    """Each with the graph as it was before the pass."""
    for run in history.runs:
        if run.name == FOLDING.name and run.stop > run.start:
            graph = Cursor(history).seek(run.start)
            roots = (rewrite.matched[0] for rewrite in history.rewrites[run.start : run.stop])
            yield from ((graph.ops_by_id[id_], graph) for id_ in roots if id_ in graph.ops_by_id)
