"""How a trace shows in a notebook: the outcome, the findings, and then the passes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from html import escape

from explorer.analysis.table import html_paragraph, html_table
from explorer.check.checker import Checker
from explorer.check.verdict import VERDICTS, Verdict
from explorer.errors import ExplorerError
from explorer.tracing.findings.finding import outcome_of
from explorer.tracing.findings.review import Review
from explorer.words import count

_SHOWN_FINDINGS = 5


def tallied(verdicts: Iterable[Verdict]) -> str:
    counts = Counter(map(str, verdicts))
    return ", ".join(f"{counts[name]} {name}" for name in VERDICTS if counts[name])


def trace_html(title: str, notes: Sequence[str], checker: Checker, review: Review) -> str:
    try:
        answer = _answer(review)
    except ExplorerError as error:
        answer = html_paragraph(f"There is no outcome, because the checks stopped. {error}")
    rows = []
    for number, run in enumerate(checker.history.runs):
        drifts = map(review.figures, checker.drifts[number : number + 1])
        verdicts = tallied(checker.verdicts[run.start : run.stop])
        rows.append(
            [run.name, run.stop - run.start, verdicts, next(drifts, None), " ".join(run.notes)]
        )
    table = html_table(["pass", "steps", "verdicts", "drift of the outputs", ""], rows)
    return f"<b>{escape(title)}</b>{answer}{table}{''.join(map(html_paragraph, notes))}"


def _answer(review: Review) -> str:
    findings = review.findings()
    opening = html_paragraph(review.headline, f"Outcome: {outcome_of(findings)}.")
    shown = findings[:_SHOWN_FINDINGS]
    rows = [[each.severity, each.summary, each.advice] for each in shown]
    table = html_table(["", "finding", "what to do"], rows) if rows else ""
    hidden = len(findings) - len(shown)
    return (
        opening
        + html_paragraph(review.measured) * bool(review.measured)
        + table
        + html_paragraph(f"trace.findings has {count(hidden, 'more finding')}.") * bool(hidden)
    )
