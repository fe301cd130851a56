"""Computes now whatever depends on weights alone, and keeps the result as a new weight."""

from __future__ import annotations

from math import prod

import numpy as np

from explorer.errors import ExplorerError
from explorer.executor.interpreter import Interpreter
from explorer.executor.registry import CannotRun
from explorer.ir import Array, Op, TensorType, Value
from explorer.ir.traits import INPUT_OPS, PARAMETER
from explorer.passes.common import note_paddle_fails
from explorer.passes.side_effects import has_side_effect
from explorer.rewrite import Match, Pass, rule

# A trace keeps every weight that it makes, so a fold may not blow a small one up past this.
MAX_ELEMENTS = 2**24

_NEVER_FOLDED = {*INPUT_OPS, PARAMETER, "builtin.constant", "pd_op.assign_value"}
_WANT_A_FULL = ("pd_op.full_with_tensor", "pd_op.linspace")


@rule("*.*", paddle_name="ConstantFoldingPattern")
def fold_constant(op: Op, match: Match) -> None:
    """An op that reads only weights gives the same result in every run: a weight."""
    match.require_work(op.name not in _NEVER_FOLDED, "it is an input or a stored value already")
    match.require(not has_side_effect(op), "it has a side effect")
    sources = _sources(op, match)
    results = [value for value in op.outputs if value.type is not None]
    match.require(all(value.dtype for value in results), "its result is not a single tensor")
    for user in (user for value in results for user in value.users):
        match.require(user.name != "pd_op.while", f"its result starts {user.label}", user)
        is_wanted = op.name == "pd_op.full" and user.name in _WANT_A_FULL
        match.require(not is_wanted, f"{user.label} runs faster on a full than on a weight", user)
    # Paddle takes every weight for a constant, even one that an in-place op overwrites.
    arrays = _evaluate(op, sources, match)
    _note_hazards(results, match)
    _note_unfoldable(op, match)
    names = [_store(value, array, match) for value, array in arrays.items()]
    reads = f"reads only {' and '.join(v.label for v in sources)}" if sources else "is a constant"
    becomes = f"becomes the weight {' and '.join(names)}" if names else "is dropped"
    match.explain(f"{op.label} {reads}, so it is computed now and {becomes}.")
    match.erase(op)


def _sources(op: Op, match: Match) -> list[Value]:
    """The parameters that `op` reads, directly or as a list."""
    operands: list[Value | None] = []
    for value in (value for value in op.inputs if value and value.type):
        is_list = value.op is not None and value.op.name == "builtin.combine"
        operands += match.producer(value, "builtin.combine").inputs if is_list else [value]
    sources = list(dict.fromkeys(filter(None, operands)))
    for value in sources:
        origin = value.op.label if value.op else "a block argument"
        match.require(value.parameter_name, f"it reads {origin}, which is not a weight", value.op)
    return sources


def _evaluate(op: Op, sources: list[Value], match: Match) -> dict[Value, Array]:
    """Run `op` alone. The executor reads an int8 weight through its recorded scale."""
    match.require(not op.blocks, "it holds blocks, which are folded op by op")
    interpreter = Interpreter(match.graph, {})
    # Paddle folds some random ops, such as bernoulli. That keeps the draw of another run.
    interpreter.drawn[op] += 1
    weights = [match.weight(value) for value in sources]
    limit = max(MAX_ELEMENTS, sum(weight.size for weight in weights))
    _require_small(
        [prod(v.shape) for v in op.outputs if v.shape and -1 not in v.shape], limit, match
    )
    try:
        for value, weight in zip(sources, weights, strict=True):
            interpreter.store(value, weight)
        for combine in match.matched[1:]:
            interpreter.execute(combine)
        results = interpreter.compute(op)
    except (ExplorerError, MemoryError) as error:
        cause = error.cause if isinstance(error, CannotRun) else str(error)
        match.refuse(f"it cannot be computed: {cause.rstrip('.')}")
    pairs = zip(op.outputs, results, strict=False)
    arrays = {value: array for value, array in pairs if value.type and array is not None}
    _require_small([array.size for array in arrays.values()], limit, match)
    return arrays


def _require_small(sizes: list[int], limit: int, match: Match) -> None:
    size = max(sizes, default=0)
    match.require(size <= limit, f"its result has {size:,} elements, over the limit of {limit:,}")


def _note_hazards(results: list[Value], match: Match) -> None:
    for value in results:
        for user in value.users:
            if user.name == "pd_op.if":
                note_paddle_fails(match, f"it goes on to fold {user.label} without its branches")
            if user.overwritten is value:
                match.note(f"{user.label} overwrites the new weight, which the next run reads.")


def _note_unfoldable(op: Op, match: Match) -> None:
    if op.base_kind == "batch_norm":
        note_paddle_fails(match, "it stores every result, and a batch norm leaves some empty")
    if op.name == "onednn_op.layer_norm":
        note_paddle_fails(
            match, "it stores every result, and oneDNN's layer norm leaves some empty"
        )
    if op.kind == "add" and {value.dtype for value in op.inputs if value} == {"float32", "float64"}:
        note_paddle_fails(match, "it cannot add float32 to float64")


def _store(value: Value, array: Array, match: Match) -> str:
    """Put a parameter in the place of `value`, at the top of the program. Gives its name."""
    assert isinstance(value.type, TensorType)
    graph, name = match.graph, f"folded_{match.root.kind.rstrip('_')}_{match.root.id}"
    while name in graph.weights or name in graph.seedable:
        name += "_"
    match.set_weight(name, np.asarray(array, value.type.dtype))
    attrs = {"parameter_name": name, "persistable": [True]}
    parameter = match.insert(PARAMETER, [], attrs, [value.type], graph.block, next(iter(graph)))
    if scale := graph.scales.get(value.id):
        match.set_scale(parameter.output, scale)
        match.set_scale(value, None)
    match.replace(value, parameter.output)
    return name


PASS = Pass("constant_folding_pass", [fold_constant], __doc__)
