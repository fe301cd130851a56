"""The values of tensors that do not depend on the model's inputs."""

from __future__ import annotations

from explorer.errors import ExplorerError
from explorer.executor.call import Data, find_kernel
from explorer.executor.chance import is_random
from explorer.executor.interpreter import Interpreter
from explorer.ir import Graph, Op, Value
from explorer.ir.traits import PARAMETER


def constant_of(graph: Graph, value: Value) -> Data:
    """What `value` holds if it is computed from loaded weights and constants alone, or None."""
    ops: set[Op] = set()
    pending = [value]
    while pending:
        each = pending.pop()
        op = each.op
        if op is None or not (op.name == PARAMETER or find_kernel(op)) or is_random(op):
            return None
        if any(user.overwritten is each and user not in ops for user in each.users):
            return None
        if op not in ops:
            ops.add(op)
            pending += [operand for operand in op.inputs if operand is not None]
    interpreter = Interpreter(graph, {})
    try:
        for op in sorted(ops, key=lambda op: op.position):
            results = interpreter.compute(op)
            for output, data in zip(op.outputs, results, strict=False):
                interpreter.store(output, data)
            if op is value.op:
                return results[op.outputs.index(value)]
    except ExplorerError:
        pass
    return None
