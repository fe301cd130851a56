"""Lists the matches that are available at a position, and applies them in any order."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from numbers import Integral
from typing import Generic, TypeVar

from explorer.analysis.why_not.report import has_refusals
from explorer.analysis.why_not.rows import Sentences
from explorer.errors import ExplorerError
from explorer.ir.op import OpLabel
from explorer.rewrite import Cursor, History, Pass, Rewrite, Rule, run_pass
from explorer.rewrite.driver import preview
from explorer.tracing.request import Request

Traced = TypeVar("Traced")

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

    def run(self, sibling: History | None = None) -> History:
        raise ExplorerError(
            "This trace has matches that were applied by hand, so its passes cannot run again "
            "to pin, repair, mend, switch off or reduce. Do that on the trace that it came from."
        )


@dataclass(frozen=True, repr=False, eq=False)
class Available(Generic[Traced]):
    """A match that could be the next step, after `position` steps."""

    op: OpLabel
    pass_name: str
    rule: str
    pattern: str
    summary: str
    position: int
    matched: tuple[int, ...]
    _apply: Callable[[], Traced] = field(repr=False)

    def apply(self) -> Traced:
        """A new trace: the steps before `position`, and then this match."""
        return self._apply()

    def __str__(self) -> str:
        return f"{self.pass_name}: {self.rule} at {self.op}. {self.summary}"

    def __repr__(self) -> str:
        return f"<{self}>"


def list_matches(
    request: Request,
    history: History,
    position: int | None,
    make_trace: Callable[[Request, History], Traced],
) -> Sentences[Available[Traced]]:
    if not has_refusals(history):
        raise ExplorerError(
            "These steps come from Paddle or from a text, so there are no rules to try. "
            "Trace the model with backend='builtin' to apply matches by hand."
        )
    at = _checked(position, len(history.rewrites), is_unfinished(request))
    graph = Cursor(history).seek(at)

    def row(pass_: Pass, step: Rewrite) -> Available[Traced]:
        rule, op = step.rule, OpLabel.of(graph.ops_by_id[step.matched[0]])
        assert rule is not None
        said = pass_.name, rule.name, rule.pattern, step.summary, at, step.matched
        return Available(
            op, *said, lambda: make_trace(*_applied(request, history, at, pass_, rule, op))
        )

    # A rule that failed in its pass may hang or do harm here too.
    failed = {rewrite.rule for rewrite in history.rewrites if rewrite.failure}
    rows = []
    for pass_ in dict.fromkeys(request.passes):
        sound = replace(pass_, rules=[rule for rule in pass_.rules if rule not in failed])
        rows += [row(pass_, step) for step in preview(history, graph, sound, request.off)]
    return Sentences(rows, "matches", _COLUMNS)


def finished(request: Request, history: History) -> tuple[Request, History]:
    """The passes go on from the first that did not run to its end."""
    assert isinstance(request, HandRequest)
    turns = zip(request.turns, history.runs, strict=True)
    done = [turn for turn, run in turns if turn is not None and run.ending != "cut short"]
    pending = range(max(done, default=-1) + 1, len(request.passes))
    longer = history.beginning(len(history.rewrites))
    request.resume(longer, pending.start)
    return replace(request, turns=(*request.turns, *pending), is_finished=True), longer


def is_unfinished(request: Request) -> bool:
    return isinstance(request, HandRequest) and not request.is_finished


def _checked(position: object, last: int, is_unfinished: bool) -> int:
    if position is None:
        return last if is_unfinished else 0
    if isinstance(position, Integral) and 0 <= int(position) <= last:
        return int(position)
    raise ExplorerError(
        f"There is no position {position!r}. Give a number of steps done, from 0 to {last}."
    )


def _applied(
    request: Request, source: History, position: int, pass_: Pass, rule: Rule, op: OpLabel
) -> tuple[Request, History]:
    history = source.beginning(position)
    earlier = request.turns if isinstance(request, HandRequest) else range(len(source.runs))
    turns = (*earlier[: len(history.runs)], None)
    # One match does not settle the types that its whole pass would.
    run = run_pass(history, replace(pass_, rules=(rule,), settles_types=False), only_at=op.id)
    if run.stop == run.start or run.ending != "finished":
        raise ExplorerError(f"{rule.name} no longer matches at {op}. List matches again.")
    run.is_by_hand = True
    asked = {each.name: getattr(request, each.name) for each in fields(Request)}
    return HandRequest(**asked, turns=turns), history
