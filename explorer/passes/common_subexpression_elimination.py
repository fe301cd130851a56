"""Computes once what the program computes twice."""

from __future__ import annotations

from explorer.ir import Op, Value
from explorer.passes.value_numbering import numbering_at
from explorer.rewrite import Match, Pass, rule


@rule("*.*")
def reuse_earlier_twin(op: Op, match: Match) -> None:
    """An op with the name, attributes and operands of an earlier one gives the same results."""
    graph, size = match.graph, len(match.graph)
    numbering = numbering_at(op, graph)
    twin = graph.ops_by_id.get(numbering.twins.get(op.id, -1))
    if twin is None:
        match.refuse("no earlier op computes the same")
    match.progress += 1
    # Paddle misses an input or a weight that is overwritten between the two. The check does not.
    if obstacle := numbering.obstacles.get(op.id) or numbering.obstacles.get(twin.id):
        reason = f"it repeats {twin.label}, but {obstacle.reason}"
        match.refuse(reason, graph.ops_by_id.get(obstacle.op))
    match.matched.append(twin)
    match.explain(f"{op.label} repeats {twin.label}, so its readers take that result.")
    for old, new in zip(op.outputs, twin.outputs, strict=True):
        _redirect(old, new, match)
    match.erase(op)
    numbering.sizes = {size, len(graph)}


def _redirect(old: Value, new: Value, match: Match) -> None:
    """A value can be only one shadow output, so a second one gets a copy."""
    if shadows := [use for use in old.uses if use.op.name == "builtin.shadow_output"]:
        match.replace(old, match.build("pd_op.assign", new), shadows)
    match.replace(old, new)


PASS = Pass("common_subexpression_elimination_pass", [reuse_earlier_twin], __doc__, scans=1)
