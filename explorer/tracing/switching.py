"""Turns what a user wants switched off into the request for another trace."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TypeAlias

from explorer.errors import ExplorerError
from explorer.passes.bf16_placement import PASS as BF16_PLACEMENT
from explorer.rewrite import History, Pass, Rule
from explorer.rewrite.switches import Lineage, Switch
from explorer.tracing.request import Request
from explorer.tracing.step import Step

Switchable: TypeAlias = str | Step | Pass | Rule


def switched(request: Request, history: History, what: Iterable[object]) -> Request:
    items = list(_flatten(what))
    if not items:
        raise ExplorerError("Say what to switch off: a pass's name, a pattern's, or a step.")
    request.require_model(
        "no pass can run again. Trace the model itself with backend='paddle', and switch the pass "
        "off there"
    )
    fresh = [switch for item in items for switch in _switches(item, request, history)]
    off = tuple({(s.kind, s.key): s for s in (*request.off, *fresh)}.values())
    names = {switch.key for switch in off if switch.kind == "pass"}
    passes = tuple(pass_ for pass_ in request.passes if pass_.name not in names)
    pins = () if BF16_PLACEMENT.name in names else request.pins
    setup = request.setup and request.setup.without(*sorted(names))
    return replace(request, passes=passes, pins=pins, off=off, setup=setup)


def describe(switches: Iterable[Switch]) -> str:
    kinds = {"pass": "the pass", "pattern": "the pattern", "match": "the match of"}
    return ", ".join(f"{kinds[each.kind]} {each}" for each in switches)


def _flatten(what: Iterable[object]) -> Iterator[Switchable]:
    for item in what:
        if isinstance(item, str | Step | Pass | Rule):
            yield item
        elif isinstance(item, Iterable) and not isinstance(item, bytes):
            yield from _flatten(item)
        else:
            raise ExplorerError(
                f"Cannot switch off {item!r}. Give a pass's name, a pattern's, or a step."
            )


def _switches(item: Switchable, request: Request, history: History) -> list[Switch]:
    if isinstance(item, Switch) and item.kind == "match":
        return [item]
    if isinstance(item, Step):
        return [_match(item, history)]
    name = item.strip() if isinstance(item, str) else item.name
    known = {pass_.name: [Switch.of("pass", pass_.name)] for pass_ in request.passes}
    known |= {str(switch): [switch] for switch in request.off}
    rules = [rule for pass_ in request.passes for rule in pass_.rules]
    if not isinstance(item, Rule) and (found := known.get(name) or known.get(f"{name}_pass")):
        return found
    if patterns := {rule.pattern for rule in rules if name in (rule.name, rule.pattern)}:
        return [Switch.of("pattern", pattern) for pattern in sorted(patterns)]
    for rewrite in history.rewrites:
        if name in (rewrite.pattern, *rewrite.patterns):
            raise _whole_passes_only(rewrite.pass_name)
    names = [*known, *(each for rule in rules for each in (rule.name, rule.pattern))]
    nearest = difflib.get_close_matches(name, names, n=1)
    hint = f"Did you mean {nearest[0]!r}?" if nearest else "Use a step's pass_name or pattern."
    raise ExplorerError(f"This trace has no pass or pattern {name!r}. {hint}")


def _match(step: Step, history: History) -> Switch:
    rewrite = step.rewrite
    if rewrite.rule is None:
        raise _whole_passes_only(rewrite.pass_name)
    if step.history.first.ops_by_id.keys() != history.first.ops_by_id.keys():
        raise ExplorerError(f"Step {step.index} is from a trace of another model. Use one of this.")
    if not rewrite.matched:
        raise ExplorerError(
            f"Step {step.index} is not one match. Switch off its pattern, {rewrite.pattern!r}."
        )
    root = rewrite.matched[0]
    key = Lineage(step.history).match(rewrite.pass_name, rewrite.pattern, root)
    op = step.before.ops_by_id.get(root) or step.after.ops_by_id[root]
    return Switch.of("match", f"{rewrite.pattern} at {op.label}", key)


def _whole_passes_only(pass_name: str) -> ExplorerError:
    return ExplorerError(
        "Paddle runs a pass whole, so one of its patterns or matches cannot be switched off. "
        f"Use without({pass_name!r}), or the built-in back end if it has that pass."
    )
