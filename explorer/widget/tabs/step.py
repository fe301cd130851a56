"""The Step tab: the verdict explained, what changed, and the rule that did it."""

from __future__ import annotations

import inspect
import textwrap
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from pygments.lexers.python import PythonLexer
from pygments.token import Token

from explorer.draw.wording import ABSENT, clipped, differences, scale_text
from explorer.ir import Graph
from explorer.ir.printing import format_op
from explorer.passes.translate_to_pir import PASS as TRANSLATION
from explorer.rewrite import Rewrite, Rule
from explorer.widget.session import Json, Request, Session, Tab
from explorer.widget.tabs.step_jobs import JOBS

_MAX_CHANGES = 60
_TOKEN_KINDS = {
    Token.Comment: "comment",
    Token.String.Doc: "comment",
    Token.String: "string",
    Token.Number: "number",
    Token.Keyword: "keyword",
    Token.Operator.Word: "keyword",
    Token.Name.Function: "name",
    Token.Name.Decorator: "name",
}


def step_account(session: Session, step: int) -> Json:
    shown = session.step(step)
    verdict = shown.known_verdict
    changes = _changes(shown.rewrite, session.graph_at(step + 1))
    return {
        "pattern": shown.pattern,
        "notes": [*shown.rewrite.notes, *(verdict.notes if verdict else ())],
        "verdict": verdict and {"name": verdict, "reason": verdict.reason},
        "hasDifference": verdict is not None and verdict.comparison is not None,
        "changes": list(islice(changes, _MAX_CHANGES)),
        "moreChanges": sum(1 for _ in changes),
        "rule": _rule(shown.rewrite.rule or shown.rewrite.twin),
        "isTwin": shown.rewrite.twin is not None,
        "switches": _switches(session, shown.rewrite),
        **_as_text(shown.rewrite, session, step),
    }


def _switches(session: Session, rewrite: Rewrite) -> list[str]:
    # Later passes need every op translated, so the translation is not offered.
    if not session.trace.request.can_repeat or rewrite.pass_name == TRANSLATION.name:
        return []
    return ["pass"] if rewrite.rule is None else ["match", "pattern", "pass"]


def _as_text(rewrite: Rewrite, session: Session, step: int) -> Json:
    """A step with no rule to read shows its ops in full instead."""
    if rewrite.rule or rewrite.twin:
        return {}
    effect = rewrite.edit.effect()
    sides = {"before": (step, effect.removed), "after": (step + 1, effect.added)}
    text = {}
    for side, (position, own) in sides.items():
        graph = session.graph_at(position)
        ops = (graph.ops_by_id[id_] for id_ in (*own, *effect.changed))
        ordered = sorted(ops, key=lambda op: op.position)[:_MAX_CHANGES]
        text[side] = [clipped(format_op(op), 2000) for op in ordered]
    return {"text": text}


def _changes(rewrite: Rewrite, after: Graph) -> Iterator[Json]:
    effect = rewrite.edit.effect()
    for what, states in (("removed", effect.removed), ("added", effect.added)):
        for state in states.values():
            yield {"what": what, "op": state.id, "label": state.label, "details": []}
    for what, pairs in (("changed", effect.changed), ("rewired", effect.redirected)):
        for old, new in pairs.values():
            details = [
                (name, clipped(was or ABSENT, 80), clipped(now or ABSENT, 80))
                for name, was, now in differences(old, new)
            ]
            for index, ids in enumerate(zip(old.inputs, new.inputs, strict=False)):
                if ids[0] != ids[1]:
                    was, now = (ABSENT if id_ is None else f"%{id_}" for id_ in ids)
                    details.append((f"operand {index}", was, now))
            yield {"what": what, "op": new.id, "label": new.label, "details": details}
    for name, (first, last) in rewrite.edit.weights.items():
        what = "added" if first is None else "removed" if last is None else "changed"
        yield {"what": what, "op": None, "label": f"weight {name}", "details": []}
    for id_, scales in rewrite.edit.scales.items():
        was, now = (ABSENT if scale is None else scale_text(scale) for scale in scales)
        label = after.values_by_id[id_].label if id_ in after.values_by_id else f"%{id_}"
        yield {"what": "recorded", "op": None, "label": label, "details": [("", was, now)]}


def _rule(rule: Rule | None) -> Json | None:
    if rule is None:
        return None
    source = (_builtin_source if rule.is_builtin else _source)(rule)
    return {"name": rule.name, "paddleName": rule.paddle_name, "tokens": _tokens(source)}


def _source(rule: Rule) -> str:
    try:
        return textwrap.dedent(inspect.getsource(rule.function))
    except (OSError, TypeError):
        return "# Python kept no source for this rule."


# A user's rule is not kept, since it may hold on to much else.
_builtin_source = lru_cache(maxsize=128)(_source)


@lru_cache(maxsize=128)
def _tokens(source: str) -> list[tuple[str, str]]:
    """Runs of text with their kind. They are never markup, so a rule's strings stay text."""
    runs: list[tuple[str, str]] = []
    for token, text in PythonLexer(ensurenl=False).get_tokens(source):
        # Rules call their second argument `match`, which the lexer takes for the keyword.
        families = [] if text == "match" else reversed(token.split())
        kind = next(filter(None, map(_TOKEN_KINDS.get, families)), "")
        if runs and runs[-1][0] == kind:
            text = runs.pop()[1] + text
        runs.append((kind, text))
    return runs


def _offline(session: Session) -> Iterator[Request]:
    return (("step", {"step": step.index}) for step in session.trace.steps)


TAB = Tab("Step", {"step": step_account}, JOBS, _offline)
