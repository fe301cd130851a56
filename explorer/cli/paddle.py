"""What `check` adds for a replay of Paddle: a pass that failed, the predictor, and a way round."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from explorer.cli.report import Section
from explorer.errors import ExplorerError
from explorer.predictor import Avoidance
from explorer.replay.backend import Replay
from explorer.tracing import Trace

_NOT_RUN = "Paddle's kernels were not run, only its passes. --predictor runs them too."


def require_backend(backend: str, predictor: bool) -> None:
    if predictor and backend != "paddle":
        raise ExplorerError("--predictor runs Paddle itself. Add --backend paddle.")


def sections(trace: Trace, predictor: bool) -> Iterator[Section]:
    if trace.backend == "paddle" or trace.target is not None:
        yield Section("target", trace.target)
        yield Section("skipped_passes", trace.skipped_passes)
    if trace.backend != "paddle":
        return
    if failure := trace.failure:
        data = {"pass": failure.pass_name, "message": failure.message, "ending": failure.ending}
        stack = trace.history.stack if isinstance(trace.history, Replay) else ()
        yield Section("failure", {**data, "stack": stack})
    if trace.target is not None and not (predictor and trace.target == "gpu"):
        # The findings run it, and tell of it if it cannot be run.
        trace.review.findings()
        yield from _predictor(trace) if trace.review.predictor else [Section("predictor", None)]
        return
    if predictor:
        yield from _predictor(trace)
        return
    yield Section("predictor", None, _NOT_RUN)
    if failure or trace.first_wrong():
        try:
            avoidance = trace.avoid()
        except ExplorerError as error:
            yield Section("avoidance", None, f"No way round the fault was tried. {error}")
        else:
            yield Section("avoidance", _avoidance_data(avoidance), avoidance.summary)


def _predictor(trace: Trace) -> Iterator[Section]:
    report = trace.run_predictor()
    data = {
        "ok": report.ok,
        "conclusive": report.conclusive,
        "version": report.version,
        "kind": report.kind,
        "op": report.culprit,
        "op_name": report.culprit and report.culprit.name,
        "pass": report.pass_name,
        "message": report.message,
        "drift": report.drift,
        "latency_ms": report.latency_ms,
        "summary": report.summary,
        "reference": report.reference,
        "stack": report.stack,
        "ops": report.ops,
    }
    # Otherwise it is among the findings.
    text = report.summary if report.ok and report.conclusive else ""
    if trace.target is not None:
        text = "\n".join(filter(None, [trace.review.measured, *report.notes]))
    yield Section("predictor", data, text)
    if report.avoidance:
        yield Section("avoidance", _avoidance_data(report.avoidance))


def _avoidance_data(avoidance: Avoidance) -> dict[str, Any]:
    names = ("line", "works", "drift", "latency_ms", "baseline_latency_ms", "narrower", "summary")
    return {name: getattr(avoidance, name) for name in names}
