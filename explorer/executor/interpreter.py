"""Runs a graph op by op."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from explorer.errors import ExplorerError
from explorer.executor.bf16 import round_to_bf16
from explorer.executor.call import Data, ExecutionError, map_floats, prepare, rounds_operand
from explorer.executor.chance import draws, with_stream
from explorer.executor.legacy import run_translated
from explorer.executor.registry import REAL, Arithmetic, CannotRun, Unsupported
from explorer.executor.weights import apply_scale, scale_to_apply
from explorer.ir import Array, Block, Graph, Op, Value
from explorer.ir.legacy import LEGACY
from explorer.ir.op import buffer_of
from explorer.ir.traits import INPUT_OPS, OUTPUT_OPS, PARAMETER, YIELD
from explorer.legacy import Untranslatable, pir_name
from explorer.limits import MAX_ITERATIONS

Feeds: TypeAlias = dict[str, Array]


class EndlessLoop(ExecutionError):
    """A loop, with those inside it, used up the iterations that it is allowed."""


class Interpreter:
    """`memory` holds an array for each buffer.

    The result of an in-place op shares its operand's buffer, so whoever reads that operand later
    sees what the op wrote. No array is ever changed: the buffer is pointed at a new one.
    """

    def __init__(
        self, graph: Graph, feeds: Mapping[str, Array], arithmetic: Arithmetic = REAL
    ) -> None:
        self.graph = graph
        self.feeds = feeds
        self.arithmetic = arithmetic
        self.memory: dict[int, Data] = {}
        self.allowed_iterations = MAX_ITERATIONS
        self.has_given_up = False
        # How often each random op has run.
        self.drawn: Counter[Op] = Counter()
        self._iterations = self._loop_depth = 0

    def run(self) -> list[Data]:
        """The model's outputs in fetch order. An array is dropped after its last reader."""
        expiring = _last_readers(self.graph)
        outputs = {}
        for op in self.graph.block:
            if op.name in OUTPUT_OPS:
                outputs[op] = self.read(op, 0)
            else:
                self.execute(op)
            for buffer in expiring.get(op, ()):
                self.memory.pop(buffer, None)
        return [outputs[op] for op in self.graph.fetches]

    def execute(self, op: Op) -> None:
        results = self._control_flow(op) if op.blocks else self.compute(op)
        for index, value in enumerate(op.outputs):
            self.store(value, results[index] if index < len(results) else None)

    def store(self, value: Value, data: Data) -> None:
        self.memory[buffer_of(value).id] = data

    def read(self, op: Op, index: int) -> Data:
        value = op.inputs[index]
        if value is None or value.type is None:
            return None
        data = self.memory[buffer_of(value).id]
        if scale := scale_to_apply(self.graph, op, value):
            data = apply_scale(data, scale)
        if rounds_operand(op, index, self.arithmetic):
            data = map_floats(data, round_to_bf16)
        return data

    def compute(self, op: Op) -> Sequence[Data]:
        if op.name in INPUT_OPS:
            return [self.feeds[op.attrs["name"]]]
        if op.name == PARAMETER:
            return [self._weight(op.attrs["parameter_name"])]
        try:
            results = self._apply(op, self._operands(op), op)
            require_used_results(op, results)
        except CannotRun as error:
            raise type(error)(error.cause, f"{op.label} of {self.graph.name}") from None
        return results

    def _apply(self, op: Op, operands: list[Data], owner: Op) -> Sequence[Data]:
        """`owner` is the op in the graph: `op` itself, or the legacy op that it is a part of."""
        if op.name.startswith(LEGACY):
            return run_translated(
                op, operands, None, lambda step, given: self._apply(step, given, op)
            )
        call = prepare(op, self.arithmetic)
        if draws(call):
            call = with_stream(call, owner, self.drawn[owner])
            self.drawn[owner] += 1
        results = call.compute(operands)
        return [map_floats(r, round_to_bf16) for r in results] if call.rounds_output else results

    def run_block(self, block: Block, args: Sequence[Data]) -> list[Data]:
        for value, data in zip(block.args, args, strict=False):
            self.store(value, data)
        for op in block:
            if op.name == YIELD:
                return self._operands(op)
            self.execute(op)
        return []

    def _operands(self, op: Op) -> list[Data]:
        return [self.read(op, index) for index in range(len(op.inputs))]

    def _weight(self, name: str) -> Array:
        if name not in self.graph.weights:
            raise ExplorerError(
                f"Cannot run {self.graph.name}: it has no values for the weight {name!r}. "
                "Load it with params= naming its .pdiparams file."
            )
        return self.graph.weights[name]

    def _control_flow(self, op: Op) -> list[Data]:
        try:
            name = pir_name(op)
        except Untranslatable as problem:
            raise Unsupported(str(problem), op.label) from None
        if name not in ("pd_op.if", "pd_op.while"):
            raise Unsupported(f"there is no kernel for {op.name}", op.label)
        if mismatch := _unmatched_blocks(op, is_loop=name == "pd_op.while"):
            raise ExecutionError(f"{mismatch}. Export the model again", op.label)
        condition, *carried = self._operands(op)
        if name == "pd_op.if":
            return self.run_block(op.blocks[0 if _holds(op, condition) else 1], [])
        if not self._loop_depth:
            self._iterations = 0
        self._loop_depth += 1
        try:
            while _holds(op, condition):
                self._count_iteration(op)
                condition, *carried = self.run_block(op.blocks[0], carried)
        finally:
            self._loop_depth -= 1
        return carried

    def _count_iteration(self, loop: Op) -> None:
        self._iterations += 1
        if self._iterations > self.allowed_iterations:
            self.has_given_up = True
            raise EndlessLoop(
                f"{loop.label} did not end within the limit of {MAX_ITERATIONS:,} iterations, "
                "nested loops included. Give feeds on which it ends sooner."
            )


def _unmatched_blocks(op: Op, is_loop: bool) -> str | None:
    if not op.inputs or len(op.blocks) != (1 if is_loop else 2):
        return "it lacks a condition or a block"
    results = len(op.outputs)
    for block in op.blocks:
        if len(block.args) != results * is_loop or (is_loop and len(op.inputs) != results + 1):
            return "its operands, its results and the arguments of its block differ in number"
        end = next((each for each in block if each.name == YIELD), None)
        if (given := len(end.inputs) if end else 0) != results + is_loop:
            return f"a block yields {given} values in place of {results + is_loop}"
    return None


def require_used_results(op: Op, results: Sequence[Data]) -> None:
    for index, value in enumerate(op.outputs):
        is_absent = index >= len(results) or results[index] is None
        if is_absent and value.use_count and value.type is not None:
            raise Unsupported(f"result {index} of {op.kind} is not implemented")


def _holds(op: Op, condition: Data) -> bool:
    if condition is None or isinstance(condition, list) or condition.size != 1:
        raise ExecutionError(f"The condition of {op.label} is not a single value.")
    return bool(condition.item())


def _last_readers(graph: Graph) -> dict[Op, list[int]]:
    """For each top-level op, the buffers that nothing after it needs."""
    last: dict[int, Op] = {}
    for op in graph.block:
        for inner in op.walk():
            for value in (*inner.inputs, *inner.outputs):
                if value is not None:
                    last[buffer_of(value).id] = op
    expiring: dict[Op, list[int]] = {}
    for buffer, op in last.items():
        expiring.setdefault(op, []).append(buffer)
    return expiring
