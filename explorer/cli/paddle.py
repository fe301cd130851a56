"""What `check` adds for a replay of Paddle: a pass that failed, the predictor, and a way round."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from explorer.cli.report import Finding
from explorer.errors import ExplorerError
from explorer.predictor import Avoidance
from explorer.tracing import Trace

_FAILED = "Paddle did not finish {}, so the passes after it were not run."
_NOT_RUN = "Paddle's kernels were not run, only its passes. --predictor runs them too."


def require_backend(backend: str, predictor: bool) -> None:
    if predictor and backend != "paddle":
        raise ExplorerError("--predictor runs Paddle itself. Add --backend paddle.")


def findings(trace: Trace, predictor: bool) -> Iterator[Finding]:
    if trace.backend != "paddle":
        return
    yield Finding("skipped_passes", trace.skipped_passes, "")
    if failure := trace.failure:
        data = {"pass": failure.pass_name, "message": failure.message, "ending": failure.ending}
        yield Finding("failure", data, _FAILED.format(failure.pass_name), is_fault=True)
    if predictor:
        yield from _predictor(trace)
        return
    yield Finding("predictor", None, _NOT_RUN)
    if failure or trace.first_wrong():
        try:
            avoidance = trace.avoid()
        except ExplorerError as error:
            yield Finding("avoidance", None, f"No way round the fault was tried. {error}")
        else:
            yield Finding("avoidance", _avoidance_data(avoidance), avoidance.summary)


def _predictor(trace: Trace) -> Iterator[Finding]:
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
    }
    yield Finding("predictor", data, report.summary, is_fault=not report.ok)
    if report.avoidance:
        yield Finding("avoidance", _avoidance_data(report.avoidance), "")


def _avoidance_data(avoidance: Avoidance) -> dict[str, Any]:
    names = ("line", "works", "drift", "latency_ms", "baseline_latency_ms", "summary")
    return {name: getattr(avoidance, name) for name in names}
