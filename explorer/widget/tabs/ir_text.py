"""The IR text tab: a step as a diff, made from only the ops around it, or the whole program."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple, TypeAlias

from explorer.ir import Graph, Op
from explorer.ir.printing import INDENT, format_block, format_op
from explorer.rewrite import Rewrite
from explorer.widget.session import Json, Request, Session, Tab

MAX_LINES = 1000
PAGE_LINES = 4000
# Such a list is a tensor that an op holds as an attribute, and an export holds no tensors.
_LONG_LIST = re.compile(r":\[[^\[\]\"]{120,}\]")

_DiffLine: TypeAlias = tuple[str, int | None, str]


class _Line(NamedTuple):
    op: int
    text: str
    follows_gap: bool


def ir_text(session: Session, step: int, context: int = 3) -> Json:
    """Lines are (sign, op id, text). The sign is "-", "+", " ", or "…" where ops are left out."""
    if not session.trace.steps:
        return ir_program(session, 0)
    rewrite = session.step(step).rewrite
    touched = _touched(rewrite, session.graph_at(step + 1))
    shown = set(touched)
    for position in (step + 1, step):
        shown.update(_around(session.graph_at(position), touched, min(context, MAX_LINES)))
    before = _lines(session.graph_at(step), shown, {})
    kept = {line.op: line.text for line in before if line.op not in touched}
    after = _lines(session.graph_at(step + 1), shown, kept)
    is_partial = len(after) < len(session.graph_at(step + 1))
    return _window(list(_diff(before, after)), is_partial, rewrite.matched)


def ir_program(
    session: Session, position: int, step: int | None = None, page: int | None = None
) -> Json:
    """A page of the whole program, by default the one with the match of `step`.

    `step` starts or ends at `position`. The ops that it alters have its sign.
    """
    sign, altered, matched = " ", set[int](), set[int]()
    if step is not None:
        rewrite = session.step(step).rewrite
        effect = rewrite.edit.effect()
        sign = "-" if position == step else "+"
        altered = {*effect.removed, *effect.added, *effect.changed, *effect.redirected}
        matched = {*rewrite.matched, *effect.added}
    _, *body, _ = format_block(session.graph_at(position).block)
    lines = [(sign if op in altered else " ", op, text.removeprefix(INDENT)) for op, text in body]
    if session.is_shared:
        lines = [(mark, op, _LONG_LIST.sub(":[…]", text)) for mark, op, text in lines]
    rows = (i for ops in (matched, altered) for i, (op, _) in enumerate(body) if op in ops)
    focus = next(rows, 0)
    page = focus // PAGE_LINES if page is None else page
    start = page * PAGE_LINES
    return {
        "lines": lines[start : start + PAGE_LINES],
        "focus": focus - start if focus // PAGE_LINES == page else 0,
        "page": page,
        "start": start,
        "total": len(lines),
    }


def _touched(rewrite: Rewrite, after: Graph) -> set[int]:
    """A line spells out its operands' types, so it also changes when one of those does."""
    effect = rewrite.edit.effect()
    touched = {
        *rewrite.matched,
        *effect.removed,
        *effect.added,
        *effect.changed,
        *effect.redirected,
    }
    for old, new in effect.changed.values():
        for value in set(new.outputs) - set(old.outputs):
            touched.update(user.id for user in after.values_by_id[value.id].users)
    return touched


def _window(lines: list[_DiffLine], is_partial: bool, matched: Collection[int]) -> Json:
    return {
        "focus": next((row for row, (_, op, _) in enumerate(lines) if op in matched), 0),
        "lines": lines[:MAX_LINES],
        "cut": max(0, len(lines) - MAX_LINES),
        "canGrow": is_partial and len(lines) < MAX_LINES // 2,
    }


def _around(graph: Graph, ids: Iterable[int], context: int) -> Iterator[int]:
    for op in filter(None, map(graph.ops_by_id.get, ids)):
        if op.block.parent is not None:
            yield op.block.parent.id
        earlier, later = op.previous, op.next
        for _ in range(context):
            yield from (each.id for each in (earlier, later) if each)
            earlier, later = earlier and earlier.previous, later and later.next


def _lines(graph: Graph, ids: Iterable[int], known: dict[int, str]) -> list[_Line]:
    ops = sorted(filter(None, map(graph.ops_by_id.get, ids)), key=lambda op: op.position)
    listed = {None, *ops}
    return [_Line(op.id, known.get(op.id) or _text(op), op.previous not in listed) for op in ops]


def _text(op: Op) -> str:
    return INDENT * (len(op.block.lineage) - 1) + format_op(op) + (" {" if op.blocks else "")


def _diff(before: list[_Line], after: list[_Line]) -> Iterator[_DiffLine]:
    """Kept ops keep their order and their ids, so the two lists merge without a search."""
    old = {line.op: line for line in before}
    kept = old.keys() & {line.op for line in after}
    waiting = before[::-1]

    def removals() -> Iterator[_DiffLine]:
        while waiting and waiting[-1].op not in kept:
            line = waiting.pop()
            yield from [("…", None, "")] * line.follows_gap
            yield "-", line.op, line.text

    for line in after:
        yield from removals()
        twin = waiting.pop() if line.op in kept else None
        if line.follows_gap and (twin is None or twin.follows_gap):
            yield "…", None, ""
        if twin and twin.text != line.text:
            yield "-", twin.op, twin.text
        yield (" " if twin and twin.text == line.text else "+"), line.op, line.text
    yield from removals()


def _offline(session: Session) -> Iterator[Request]:
    """The whole program is stored only as it was at first and at last."""
    steps = len(session.trace.steps)
    yield from (("ir_text", {"step": step}) for step in range(steps))
    for position in sorted({0, steps}):
        total = ir_program(session, position)["total"]
        yield "ir_program", {"position": position}
        for page in range(1, -(-total // PAGE_LINES)):
            yield "ir_program", {"position": position, "page": page}


TAB = Tab("IR text", {"ir_text": ir_text, "ir_program": ir_program}, offline=_offline)
