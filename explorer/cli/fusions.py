"""What `check` says of the fusions that were missed."""

from __future__ import annotations

from collections.abc import Iterator
from textwrap import indent

from explorer.analysis.why_not.report import has_refusals
from explorer.cli.report import Section
from explorer.tracing import Trace
from explorer.words import count

_LISTED_REASONS = 3


def sections(trace: Trace, verbose: bool) -> Iterator[Section]:
    if not has_refusals(trace.history):
        yield Section("missed_fusions", None)
        return
    rows, lines = trace.missed_fusions, []
    if trace.fusion_report.has_fusions and not trace.request.is_for_teaching:
        shown = rows if verbose else rows[:_LISTED_REASONS]
        lines = [trace.fusion_report.summary, *(indent(str(row), "  ") for row in shown)]
        if hidden := len(rows) - len(shown):
            lines.append(f"  --verbose lists {count(hidden, 'more reason')}.")
        if rows:
            lines[0] += " What did not fuse:"
    yield Section("missed_fusions", rows, "\n".join(lines))
