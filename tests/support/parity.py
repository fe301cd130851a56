"""Compares graphs by ops, wiring, attributes and result types, whatever their order and ids."""

from collections import Counter
from hashlib import blake2b
from typing import NamedTuple

from explorer.ir import BOOKKEEPING
from explorer.ir.graph import NEWEST_VERSION
from explorer.ir.printing import format_op
from explorer.passes import choose_passes
from explorer.rewrite import History, run_pass
from explorer.rewrite.facts import Cause, Crash


def _hash(*parts):
    return blake2b(repr(parts).encode(), digest_size=8).hexdigest()


def _spell(value, kinds):
    if isinstance(value, list):
        return type(value).__name__, [_spell(item, kinds) for item in value]
    if isinstance(value, float):
        return kinds and type(value).__name__, float(value) + 0.0
    return kinds and type(value).__name__, str(value)


def _ancestry(graph, kinds):
    """For each op, a hash of itself, its block, and all that it is computed from."""
    ops, values, blocks = {}, {None: None}, {graph.block: None}
    for op in graph:
        attrs = sorted((k, _spell(v, kinds)) for k, v in op.attrs.items() if k not in BOOKKEEPING)
        operands, types = [values[v] for v in op.inputs], [v.type for v in op.outputs]
        ops[op] = _hash(op.name, attrs, operands, types, blocks[op.block])
        values |= {value: (ops[op], index) for index, value in enumerate(op.outputs)}
        for index, block in enumerate(op.blocks):
            blocks[block] = _hash(ops[op], index, [arg.type for arg in block.args])
            values |= {arg: (blocks[block], at) for at, arg in enumerate(block.args)}
    return ops


def signatures(graph, kinds):
    """Ancestry and readers together, which tells apart twins that feed different ops."""
    ancestry, found = _ancestry(graph, kinds), {}
    for op in reversed(graph.ops):
        readers = [sorted((found[u.op], u.operand) for u in v.uses) for v in op.outputs]
        bodies = [sorted(found[each] for each in block) for block in op.blocks]
        found[op] = _hash(ancestry[op], readers, bodies)
    return found


def digest(graph, kinds=True):
    """Equal for equal graphs. `kinds` tells int32 from int64 and float from double attributes."""
    return _hash(sorted(signatures(graph, kinds).values()))


def differences(ours, theirs, kinds=True):
    """A line for each op at which the graphs first part. Empty when they are equal."""
    for hashes in (_ancestry, signatures):
        mine, other = hashes(ours, kinds), hashes(theirs, kinds)
        lines = [*_unmatched("ours", mine, other), *_unmatched("Paddle", other, mine)]
        if lines:
            return lines
    return []


def _unmatched(side, hashes, others):
    surplus = Counter(hashes.values()) - Counter(others.values())
    odd = {op for op, hash_ in hashes.items() if hash_ in surplus}
    for op in hashes:
        if op in odd and not any(value and value.op in odd for value in op.inputs):
            sources = [value.op.kind for value in op.inputs if value and value.op]
            users = [user.kind for value in op.outputs for user in value.users]
            yield f"only {side}: {format_op(op)} from {sources} to {users}"


def has_kinds(graph):
    """Paddle widens the attributes of an older program as it loads it, and we keep them."""
    return graph.version == NEWEST_VERSION


class Parity(NamedTuple):
    """`compared` passes agree. Then either all is done, the graphs differ, or Paddle failed."""

    compared: int
    differences: list
    failure: str | None
    history: History


def compare(paddle, graph, passes=None):
    """Run `passes` here and in `paddle`, a `PaddlePasses`, and compare after each one."""
    chosen = choose_passes(passes)
    dumps = paddle.run(graph, [pass_.name for pass_ in chosen])
    return compare_dumps(graph, chosen, dumps.graphs, dumps.failure)


def compare_dumps(graph, passes, expected, failure=None):
    history = History(graph)
    for index, pass_ in enumerate(passes):
        run_pass(history, pass_)
        lines = [rewrite.failure for rewrite in history.rewrites if rewrite.failure]
        if index < len(expected):
            lines += differences(history.result, expected[index], has_kinds(graph))
        if lines:
            return Parity(index, [f"after {pass_.name}:", *lines], None, history)
    return Parity(len(expected), [], failure, history)


def notes_failure(history, run):
    steps = history.rewrites[run.start : run.stop]
    is_noted = any(isinstance(fact, Crash) for step in steps for fact in step.facts)
    return is_noted or any(refusal.cause == Cause.CRASH for refusal in run.refusals)


def foresees_failure(parity):
    """Whether a step says that Paddle fails, in the pass where it did."""
    return notes_failure(parity.history, parity.history.runs[parity.compared])
