"""Lists the matches that are available at a position, and applies them in any order."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace
from numbers import Integral
from typing import TYPE_CHECKING

from explorer.analysis.precision.pins import find_pinned
from explorer.analysis.why_not.report import has_refusals
from explorer.analysis.why_not.rows import Sentences
from explorer.errors import ExplorerError
from explorer.ir import Graph
from explorer.ir.op import OpLabel
from explorer.passes.bf16_placement import PASS as BF16_PLACEMENT
from explorer.rewrite import Cursor, History, Match, Pass, PassRun, Rewrite, Rule, run_pass
from explorer.rewrite.driver import attempt
from explorer.rewrite.switches import Switchboard
from explorer.tracing.request import Request

if TYPE_CHECKING:
    from explorer.tracing.trace import Trace

BY_HAND = "Applied by hand."
_CUT_SHORT = "The pass was stopped here, for a match applied by hand."
_COLUMNS = ("op", "pass_name", "rule", "summary")


@dataclass(frozen=True, eq=False)
class HandRequest(Request):
    """The request of a trace with steps chosen by hand, which running the passes cannot repeat.

    `turns` gives, for each run so far, the index in `passes` of its pass, or None if by hand.
    """

    turns: tuple[int | None, ...] = ()
    is_finished: bool = False

    @property
    def can_repeat(self) -> bool:
        return False

    def run(self) -> History:
        raise ExplorerError(
            "This trace has matches that were applied by hand, so its passes cannot run again "
            "to pin, repair, switch off or reduce. Do that on the trace that it came from."
        )


@dataclass(frozen=True, repr=False, eq=False)
class Available:
    """A match that could be the next step, after `position` steps."""

    op: OpLabel
    pass_name: str
    rule: str
    pattern: str
    summary: str
    position: int
    matched: tuple[int, ...]
    _source: tuple[Trace, Pass, Rule] = field(repr=False)

    def apply(self) -> Trace:
        """A new trace: the steps before `position`, and then this match."""
        trace, pass_, rule = self._source
        history, turns = _beginning(trace, self.position)
        rewrite = _try(history.result, self.op.id, pass_, rule)
        if rewrite is None:
            raise ExplorerError(f"{rule.name} no longer matches at {self.op}. List matches again.")
        history.rewrites.append(rewrite)
        # One match does not settle the types that its whole pass would.
        alone = replace(pass_, rules=(rule,), settles_types=False)
        history.runs.append(PassRun(alone, self.position, self.position + 1, notes=[BY_HAND]))
        return _trace_of(trace, history, (*turns, None), is_finished=False)

    def __str__(self) -> str:
        return f"{self.pass_name}: {self.rule} at {self.op}. {self.summary}"

    def __repr__(self) -> str:
        return f"<{self}>"


def list_matches(trace: Trace, position: int | None) -> Sentences[Available]:
    if not has_refusals(trace.history):
        raise ExplorerError(
            "These steps come from Paddle or from a text, so there are no rules to try. "
            "Trace the model with backend='builtin' to apply matches by hand."
        )
    return Sentences(_available(trace, _checked(trace, position)), "matches", _COLUMNS)


def finish(trace: Trace) -> Trace:
    request = trace.request
    if not isinstance(request, HandRequest) or request.is_finished:
        return trace
    history = History(trace.history.first)
    history.result = trace.result.copy()
    history.rewrites, history.runs = list(trace.history.rewrites), list(trace.history.runs)
    turns = list(zip(request.turns, history.runs, strict=True))
    done = [turn for turn, run in turns if turn is not None and _CUT_SHORT not in run.notes]
    pending = range(max(done, default=-1) + 1, len(request.passes))
    for pass_ in request.passes[pending.start :]:
        if pass_.name == BF16_PLACEMENT.name:
            history.first.pinned = history.result.pinned = find_pinned(history.result, request.pins)
        run_pass(history, pass_, request.off)
    return _trace_of(trace, history, (*request.turns, *pending), is_finished=True)


def is_unfinished(trace: Trace) -> bool:
    return isinstance(trace.request, HandRequest) and not trace.request.is_finished


def _checked(trace: Trace, position: object) -> int:
    last = len(trace.steps)
    if position is None:
        return last if is_unfinished(trace) else 0
    if isinstance(position, Integral) and 0 <= int(position) <= last:
        return int(position)
    raise ExplorerError(
        f"There is no position {position!r}. Give a number of steps done, from 0 to {last}."
    )


def _available(trace: Trace, position: int) -> Iterator[Available]:
    """Each rule runs on a private graph, and is undone."""
    graph = Cursor(trace.history).seek(position)
    board = Switchboard(trace.history, trace.request.off)
    ops = [OpLabel.of(op) for op in graph]
    names = {op.name for op in ops}
    # A rule that failed in its pass may hang or do harm here too.
    failed = {rewrite.rule for rewrite in trace.history.rewrites if rewrite.failure}
    for pass_ in dict.fromkeys(trace.request.passes):
        sound = [rule for rule in pass_.rules if rule not in failed]
        rules = {name: [rule for rule in sound if rule.applies_to(name)] for name in names}
        pairs = ((op, rule) for op in ops for rule in rules[op.name])
        for op, rule in pairs:
            if board.objection(pass_.name, rule, op.id):
                continue
            if found := _try(graph, op.id, pass_, rule):
                found.edit.undo(graph)
                said = pass_.name, rule.name, rule.pattern, found.summary
                yield Available(op, *said, position, found.matched, (trace, pass_, rule))


def _try(graph: Graph, op: int, pass_: Pass, rule: Rule) -> Rewrite | None:
    """Apply a rule. None, with the graph as it was, if it refuses, raises or changes nothing."""
    match = Match(graph, graph.ops_by_id[op])
    try:
        attempt(rule, match)
    except Exception:
        return None
    if not match.edit:
        return None
    summary = match.summary or rule.doc or f"{rule.name} rewrites {match.root.label}."
    matched = tuple(each.id for each in match.matched)
    notes, facts = tuple(match.notes), tuple(match.facts)
    return Rewrite(pass_.name, rule.pattern, summary, match.edit, matched, notes, facts, rule)


def _beginning(trace: Trace, position: int) -> tuple[History, list[int | None]]:
    """The history up to `position`, and the turns of its runs."""
    source, request = trace.history, trace.request
    history = History(source.first)
    history.rewrites = source.rewrites[:position]
    for run in source.runs:
        if run.start < position:
            history.runs.append(run if run.stop <= position else _cut(run, position))
    if position == len(source.rewrites):
        history.result = source.result.copy()
    else:
        for run in history.runs:
            for rewrite in history.rewrites[run.start : run.stop]:
                _redo(history.result, run.pass_, rewrite)
    turns = request.turns if isinstance(request, HandRequest) else range(len(source.runs))
    return history, list(turns[: len(history.runs)])


def _cut(run: PassRun, position: int) -> PassRun:
    refusals = [refusal for refusal in run.refusals if refusal.at <= position]
    unsettled = replace(run.pass_, settles_types=False)
    return PassRun(unsettled, run.start, position, notes=[_CUT_SHORT], refusals=refusals)


def _redo(graph: Graph, pass_: Pass, rewrite: Rewrite) -> None:
    """An edit does not hold the order of uses, which some rules read. Its rule restores that."""
    edit = rewrite.edit
    if rewrite.rule and edit and not edit.weights:
        again = _try(graph, rewrite.matched[0], pass_, rewrite.rule)
        if again and again.edit == edit:
            return
        if again:
            again.edit.undo(graph)
    edit.apply(graph)


def _trace_of(
    trace: Trace, history: History, turns: tuple[int | None, ...], is_finished: bool
) -> Trace:
    asked = {each.name: getattr(trace.request, each.name) for each in fields(Request)}
    request = HandRequest(**asked, turns=turns, is_finished=is_finished)
    return type(trace)(history, trace.samples.shared_with(history), request)
