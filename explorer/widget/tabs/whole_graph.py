"""The Whole graph tab: one index of the whole history, from which its script draws any step."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from explorer.analysis.precision.decisions import precision_of
from explorer.draw.families import family_of
from explorer.draw.grouping import Group, Grouping
from explorer.draw.order import lives_by_block
from explorer.draw.wording import attr_text, clipped, source_text, type_text
from explorer.ir import BOOKKEEPING, OpState
from explorer.ir.state import ValueState
from explorer.rewrite.lives import Life
from explorer.widget.details import users, users_requests
from explorer.widget.session import Json, Request, Session, Tab

_MAX_TEXT = 120
_NAMING_ATTRS = ("parameter_name", "name")


class Look(NamedTuple):
    """What is drawn of an op, and searched.

    `values` has a name and a type for each of its `results`, and then for its blocks' arguments.
    """

    name: str
    family: str
    precision: str
    source: str
    attrs: tuple[str, ...]
    values: tuple[tuple[str, str], ...]
    results: int


def whole_graph(session: Session) -> Json:
    """A version is [position, how, index in `looks`, ids of operands, ids of values defined]."""
    history = session.trace.history
    blocks = lives_by_block(history)
    grouping = Grouping(blocks)
    constants = defaultdict(list)
    for constant, user in grouping.folded.items():
        constants[user].append(constant)
    looks: dict[Look, int] = {}

    def op(life: Life) -> Json:
        versions = [
            [position, how, looks.setdefault(_look(state), len(looks)), *_wiring(state)]
            for position, how, state in life.versions
        ]
        return {"id": life.state.id, "layer": _line(life.layer, 400), "versions": versions}

    def group(each: Group) -> Json:
        children = []
        for child in each.children:
            user = child if isinstance(child, Life) else child.owner
            if user:
                children += [{**op(constant), "folds": True} for constant in constants[user]]
            children.append(op(child) if isinstance(child, Life) else group(child))
        owner = each.owner and op(each.owner)
        return {"kind": each.kind, "title": _line(each.title), "op": owner, "children": children}

    return {
        "root": group(grouping.root),
        "looks": [look._asdict() for look in looks],
        "matched": [rewrite.matched for rewrite in history.rewrites],
    }


def _line(text: str, length: int = _MAX_TEXT) -> str:
    return clipped(text, length)


def _defined(state: OpState) -> list[ValueState]:
    return [*state.outputs, *(value for block in state.blocks for value in block.args)]


def _wiring(state: OpState) -> tuple[list[int], list[int]]:
    return [id_ for id_ in state.inputs if id_ is not None], [value.id for value in _defined(state)]


def _look(state: OpState) -> Look:
    family = family_of(state.kind)
    is_source = family in ("io", "constant")
    names = (str(state.attrs[key]) for key in _NAMING_ATTRS if is_source and key in state.attrs)
    name = next(names, "")
    return Look(
        _line(state.name),
        family,
        precision_of(state),
        _line(source_text(state)) if is_source else "",
        tuple(
            _line(f"{key}={value if isinstance(value, str) else attr_text(value)}")
            for key, value in state.attrs.items()
            if key not in BOOKKEEPING
        ),
        tuple((_line(v.name or name), _line(type_text(v.type))) for v in _defined(state)),
        len(state.outputs),
    )


def _offline(session: Session) -> Iterator[Request]:
    yield "whole_graph", {}
    yield from users_requests(session)


TAB = Tab("Whole graph", {"whole_graph": whole_graph, "users": users}, offline=_offline)
