"""What `reduce` picks to reduce, and what it prints."""

from __future__ import annotations

from pathlib import Path

from explorer.cli.report import FORMAT, Section
from explorer.errors import ExplorerError
from explorer.reduce.reproduction import Reduction
from explorer.tracing import Trace


def reduce_first_fault(trace: Trace, folder: Path, step: int | None, predictor: bool) -> Section:
    reduction = _reduce(trace, folder, step, predictor)
    if reduction is None:
        trace.review.require_not_foreseen()
        hint = " For a faulty kernel, add --target onednn --backend paddle."
        hint *= not (predictor or (trace.target and trace.backend == "paddle"))
        text = f"There is nothing to reduce: no fault was found in {trace.name}.{hint}"
        return Section("reduction", {"format": FORMAT, "reproduces": False, "summary": text}, text)
    data = {
        "format": FORMAT,
        "reproduces": reduction.reproduces,
        "in_paddle": reduction.in_paddle,
        "folder": str(reduction.folder),
        "ops": [op.name for op in reduction.program],
        "summary": reduction.summary,
    }
    return Section("reduction", data, f"Wrote {reduction.folder}. {reduction.summary}")


def _reduce(trace: Trace, folder: Path, step: int | None, predictor: bool) -> Reduction | None:
    if step is not None:
        if not 0 <= step < len(trace.steps):
            raise ExplorerError(f"There is no step {step}: the trace has {len(trace.steps)}.")
        return trace.steps[step].reduce(folder)
    if trace.request.runs_kernels:
        is_faulty = trace.failure or trace.first_wrong() or not trace.run_predictor().ok
        return trace.reduce(folder) if is_faulty else None
    if predictor and (report := trace.run_predictor()).program is not None:
        return report.reduce(folder)
    if wrong := trace.first_wrong():
        return wrong.reduce(folder)
    return trace.reduce(folder) if trace.failure else None
