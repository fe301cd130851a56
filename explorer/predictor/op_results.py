"""Which op of the predictor's last program made each result that the output hook saw."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence

from explorer.ir import Graph, Op
from explorer.ir.legacy import is_legacy
from explorer.predictor.answer import OpResult, Watched
from explorer.replay.targets import instructions

# Legacy passes number the variables that they add, and do so differently in each predictor.
_NUMBER = re.compile(r"/\d+$")


def results_by_op(graph: Graph, watched: Watched) -> dict[Op, list[OpResult]]:
    """For the top-level ops. An op may get several candidates for one of its results."""
    if is_legacy(graph):
        return _by_variable(graph, watched.program or graph, watched.results)
    found: dict[Op, list[OpResult]] = defaultdict(list)
    numbered = {f"{op.name}:{number}": op for number, op in enumerate(instructions(graph.block))}
    for result in watched.results:
        if result.op in numbered:
            found[numbered[result.op]].append(result)
    return dict(found)


def _by_variable(
    graph: Graph, program: Graph, results: Sequence[OpResult]
) -> dict[Op, list[OpResult]]:
    ours, theirs = _origins(graph), _origins(program)
    seen: dict[tuple[str, str], list[OpResult]] = defaultdict(list)
    for result in results:
        seen[result.op, theirs.get(result.variable, result.variable)].append(result)
    found: dict[Op, list[OpResult]] = defaultdict(list)
    for op in graph.block:
        for value in op.outputs:
            if value.name in ours:
                # Ops of one kind on the same operands cannot be told apart, so each gets them all.
                mine = seen[op.kind, ours[value.name]]
            else:
                # A variable may be assigned again, so each takes its writers in turn.
                waiting = seen[op.kind, value.name]
                mine = [waiting.pop(0)] if waiting else []
            for result in mine:
                found[op].append(result._replace(variable=value.name))
    return dict(found)


def _origins(graph: Graph) -> dict[str, str]:
    """For each numbered variable, a name that tells only how it is computed."""
    origins: dict[str, str] = {}
    for op in graph.block:
        reads = sorted(origins.get(value.name, value.name) for value in op.inputs if value)
        for value in op.outputs:
            if _NUMBER.search(value.name):
                origins[value.name] = str(hash((op.kind, _NUMBER.sub("", value.name), *reads)))
    return origins
