"""Follows the predictors of two Paddles on one model, and says where they part."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import partial
from html import escape

from explorer.analysis.table import html_paragraph, html_table
from explorer.check.verdict import WRONG
from explorer.errors import ExplorerError
from explorer.evaluate.drift import Drift, drift_between
from explorer.evaluate.outputs import SampleOutputs
from explorer.formats.feeds import FeedSource
from explorer.formats.files import PathLike
from explorer.formats.models import as_graph
from explorer.ir import Graph, Op
from explorer.ir.op import OpLabel
from explorer.predictor.meaning import differing_ops
from explorer.predictor.tolerance import RELATIVE
from explorer.replay.backend import CannotLoad
from explorer.replay.process import PaddleProcess
from explorer.rewrite import Cursor, PassRun
from explorer.tracing.findings.finding import FAIL, INCONCLUSIVE, PASS, Finding
from explorer.tracing.start import trace
from explorer.tracing.trace import Trace
from explorer.words import count, listed

_LISTED_KINDS = 3
# Two sound runs in bf16 or int8 are each as far from the other as from the float32 run.
_MARGIN_DB = 12.0


@dataclass(frozen=True, repr=False)
class Comparison:
    """`outcome` is "fail" if one predictor fails or their outputs differ.

    `added` and `dropped` are the second version's passes against the first's. `first_difference`
    is the pass after which the programs first differ in meaning. `op`, `pass_name` and `step` say
    what is behind a failure, and `drift` is between the two predictors' outputs. A version that
    cannot load the model has no trace.
    """

    outcome: str
    traces: tuple[Trace | None, Trace | None]
    versions: tuple[str, str]
    lines: tuple[str, ...]
    added: Sequence[str] = ()
    dropped: Sequence[str] = ()
    first_difference: str | None = None
    op: OpLabel | None = None
    pass_name: str | None = None
    step: int | None = None
    drift: Drift | None = None

    @property
    def ok(self) -> bool:
        return self.outcome == PASS

    @property
    def summary(self) -> str:
        return "\n".join(self.lines)

    def __repr__(self) -> str:
        return self.summary

    def _repr_html_(self) -> str:
        rows = [
            [f"Paddle {version}", each.outcome, len(each.request.passes), len(each.result), real]
            for version, each in zip(self.versions, self.traces, strict=True)
            if each
            for real in [each.review.measured or None]
        ]
        table = html_table(["", "outcome", "passes", "ops at the end", "real run"], rows)
        headline, *rest = self.lines
        return f"<b>{escape(headline)}</b>{''.join(map(html_paragraph, rest))}{table}"


def compare(
    model: Graph | PathLike,
    pythons: Sequence[PathLike],
    target: str = "onednn",
    feeds: FeedSource | Sequence[FeedSource] | None = None,
    delete_passes: str | Iterable[str] | None = (),
) -> Comparison:
    """Follow `target` in the Paddles of two interpreters. Give the one that works first."""
    if not isinstance(pythons, list | tuple) or len(pythons) != 2:
        raise ExplorerError(
            "compare takes two interpreters: give --paddle-python twice, or a list."
        )
    for python in pythons:
        PaddleProcess(python)
    graph = as_graph(model, feeds)
    follow = partial(
        trace, graph, None, feeds, "paddle", target=target, delete_passes=delete_passes
    )
    old, new = (_or_refusal(partial(follow, paddle_python=python)) for python in pythons)
    was, now = _version(old), _version(new)
    names = (f"Paddle {was}", f"Paddle {now}") if was != now else ("the first", "the second")
    if isinstance(old, CannotLoad) or isinstance(new, CannotLoad):
        return _with_one_refusing(old, new, names)
    faults = [next((f for f in each.findings if f.severity == FAIL), None) for each in (old, new)]
    drift = _drift(old, new)
    outcome, headline = _verdict((old, new), faults, drift, names)
    added, dropped = _only_in(new, old), _only_in(old, new)
    parting, difference = _first_difference(old, new, names)
    lines = [f"{_subject(old)}: {outcome}. {headline}"]
    for name, fault in zip(names, faults, strict=True):
        # A kernel's fault names its Paddle already.
        side = "" if fault and fault.kind == "kernel" and was != now else f"In {name}: "
        lines += [f"{side}{fault.summary}", f"  Next: {fault.advice}"] if fault else []
    lines += (
        [f"Between the two predictors' outputs: {drift}."] if drift and not drift.is_none else []
    )
    lines += [*_pass_lines(added, dropped, names), difference]
    lines += dict.fromkeys(note for each in (old, new) for note in each.caveats)
    cause = faults[1] or faults[0]
    where = (cause.op, cause.pass_name, cause.step) if cause else (None, None, None)
    found = added, dropped, parting, *where, drift
    return Comparison(outcome, (old, new), (was, now), tuple(lines), *found)


def _or_refusal(follow: Callable[[], Trace]) -> Trace | CannotLoad:
    try:
        return follow()
    except CannotLoad as refusal:
        return refusal


def _version(side: Trace | CannotLoad) -> str:
    if isinstance(side, CannotLoad):
        return side.version
    return side.request.paddle.version if side.request.paddle else ""


def _subject(side: Trace) -> str:
    return f"{side.name}, with the target {side.target}"


def _with_one_refusing(
    old: Trace | CannotLoad, new: Trace | CannotLoad, names: tuple[str, str]
) -> Comparison:
    """If neither loads the model, the fault is the file's."""
    loaded, refusal, name = (old, new, names[0]) if isinstance(old, Trace) else (new, old, names[1])
    if isinstance(loaded, CannotLoad):
        raise loaded
    assert isinstance(refusal, CannotLoad)
    lines = (
        f"{_subject(loaded)}: {FAIL}. Only {name} loads it, and its outcome is {loaded.outcome}.",
        refusal.cause,
    )
    traces = (loaded, None) if loaded is old else (None, loaded)
    return Comparison(FAIL, traces, (_version(old), _version(new)), lines)


def _drift(old: Trace, new: Trace) -> Drift | None:
    reports = [each.review.predictor for each in (old, new)]
    runs = [
        [SampleOutputs.of(old.history.first, each) for each in report.outputs]
        for report in reports
        if report
    ]
    if not old.request.runs_kernels and not any(e.review.evidence.made_up for e in (old, new)):
        runs = [each.review.evidence.final for each in (old, new)]
    return drift_between(runs[0], runs[1], False) if len(runs) == 2 and all(runs) else None


def _verdict(
    traces: Sequence[Trace],
    faults: Sequence[Finding | None],
    drift: Drift | None,
    names: tuple[str, str],
) -> tuple[str, str]:
    if all(faults):
        return FAIL, "It goes wrong in both."
    if any(faults):
        good, bad = names if faults[1] else names[::-1]
        return FAIL, f"It works in {good}, and goes wrong in {bad}."
    if drift is None or any(each.outcome == INCONCLUSIVE for each in traces):
        doubts = (f for each in traces for f in each.findings if f.severity == INCONCLUSIVE)
        reason = next((each.summary for each in doubts), "")
        return INCONCLUSIVE, f"The outputs could not be compared. {reason}".strip()
    if drift.sqnr_db < _least_sqnr_db(traces) or (drift.boxes and drift.boxes.is_large):
        return FAIL, "Both run, but their outputs differ."
    how = "are the same" if drift.is_none else "agree as nearly as rounding allows"
    return PASS, f"The outputs in {names[0]} and {names[1]} {how}."


def _least_sqnr_db(traces: Sequence[Trace]) -> float:
    """They may differ by about as much as the better one differs from its reference."""
    reports = (each.review.predictor for each in traces)
    own = max((r.drift.sqnr_db for r in reports if r and r.drift), default=float("inf"))
    return min(own - _MARGIN_DB, -20 * math.log10(RELATIVE))


def _spelling(name: str) -> str:
    return name.replace("mkldnn", "onednn")


def _only_in(one: Trace, other: Trace) -> list[str]:
    """A predictor that stopped in a pass has not shown the ones after it."""
    own, theirs = ([pass_.name for pass_ in each.request.passes] for each in (one, other))
    known = {*map(_spelling, theirs)}
    if other.failure and (stop := _spelling(theirs[-1])) in map(_spelling, own):
        own = own[: [*map(_spelling, own)].index(stop)]
    return list(dict.fromkeys(name for name in own if _spelling(name) not in known))


def _pass_lines(added: list[str], dropped: list[str], names: tuple[str, str]) -> Iterator[str]:
    if added:
        yield f"Only {names[1]} runs {listed(added)}."
    if dropped:
        yield f"Only {names[0]} runs {listed(dropped)}."
    if not added and not dropped:
        yield "Both run the same passes."


def _first_difference(old: Trace, new: Trace, names: tuple[str, str]) -> tuple[str | None, str]:
    cursors = Cursor(old.history), Cursor(new.history)
    positions = [0, 0]
    for runs in [(None, None), *_side_by_side(old, new)]:
        if any(run and run.ending == "failed" for run in runs):
            return None, "Until one of them fails, the programs mean the same after every pass."
        moved = [run.stop if run else at for run, at in zip(runs, positions, strict=True)]
        if moved == positions and any(runs):
            continue
        positions = moved
        only = differing_ops(*(c.seek(at) for c, at in zip(cursors, positions, strict=True)))
        if any(only):
            name = next((run.name for run in reversed(runs) if run), None)
            moment = f"after {name}" if name else "as they are loaded"
            sides = (
                f"{who} has {_kinds(ops)}" for who, ops in zip(names, only, strict=True) if ops
            )
            return name, f"The programs first differ {moment}: {', where '.join(sides)}."
        wrong = [_has_wrong_step(*pair) for pair in zip((old, new), runs, strict=True)]
        if wrong[0] != wrong[1] and (run := runs[wrong[1]]):
            who = names[wrong[1]]
            return run.name, f"The programs first differ after {run.name}, which is wrong in {who}."
    return None, "The programs mean the same after every pass."


def _has_wrong_step(side: Trace, run: PassRun | None) -> bool:
    return run is not None and any(s.verdict == WRONG for s in side.steps[run.start : run.stop])


def _side_by_side(old: Trace, new: Trace) -> Iterator[tuple[PassRun | None, PassRun | None]]:
    first, second = old.history.runs, new.history.runs
    spelt = [[_spelling(run.name) for run in runs] for runs in (first, second)]
    for tag, a, b, c, d in SequenceMatcher(None, spelt[0], spelt[1], False).get_opcodes():
        if tag == "equal":
            yield from zip(first[a:b], second[c:d], strict=True)
        else:
            yield from ((run, None) for run in first[a:b])
            yield from ((None, run) for run in second[c:d])


def _kinds(ops: Sequence[Op]) -> str:
    numbers = Counter(op.name.removeprefix("legacy.") for op in ops)
    firsts = {op.name.removeprefix("legacy."): op for op in reversed(ops)}
    parts = [
        f"{name} #{firsts[name].id}" + f" and {number - 1} like it" * (number > 1)
        for name, number in list(numbers.items())[:_LISTED_KINDS]
    ]
    rest = sum(list(numbers.values())[_LISTED_KINDS:])
    return ", ".join([*parts, *[count(rest, "other op")] * bool(rest)])
