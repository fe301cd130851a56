"""The limits that a user sets on the outputs' drift."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from explorer.cli.report import Finding
from explorer.tracing import Trace


@dataclass(frozen=True)
class Limits:
    """`limit` bounds the metric's mean, or the largest difference if there is no metric."""

    min_sqnr: float | None
    metric: Callable[..., Any] | None
    limit: float | None

    def judge(self, trace: Trace) -> list[Finding]:
        if (self.min_sqnr, self.metric, self.limit) == (None, None, None):
            return []
        accuracy = trace.accuracy(self.metric)
        lines = [
            f"Against the float32 run: {accuracy.overall}",
            f"The worst sample is number {accuracy.worst_sample}: {accuracy.worst}",
        ]
        what, measured = "The largest difference", accuracy.overall.max_abs
        if accuracy.metric is not None:
            what, measured = "The metric", accuracy.metric
            lines.append(f"The metric is {measured:.4g}, and at worst {accuracy.worst_metric:.4g}")
        breaches = []
        # Written so that a NaN breaks a limit.
        if self.limit is not None and not measured <= self.limit:
            breaches.append(f"{what}, {measured:.4g}, is over the limit of {self.limit:g}")
        sqnr = accuracy.overall.sqnr_db
        if self.min_sqnr is not None and not sqnr >= self.min_sqnr:
            breaches.append(f"The SQNR, {sqnr:z.1f} dB, is under the limit of {self.min_sqnr:g}")
        data = {
            "overall": accuracy.overall,
            "worst": accuracy.worst,
            "worst_sample": accuracy.worst_sample,
            "metric": accuracy.metric,
            "worst_metric": accuracy.worst_metric,
            "broken_limits": breaches,
        }
        text = "\n".join(f"{line}." for line in (*lines, *breaches))
        return [Finding("accuracy", data, text, is_fault=bool(breaches))]
