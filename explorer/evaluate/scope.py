"""Executes ops into terms, with the meaning that the executor gives them."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from explorer.evaluate.frames import Frame, SamplingInterpreter
from explorer.evaluate.terms import ABSENT, CannotCompute, Term, Terms
from explorer.executor.bf16 import round_to_bf16
from explorer.executor.call import Call, Data, ExecutionError, map_floats, rounds_operand
from explorer.executor.chance import DRAWN, draws, with_stream
from explorer.executor.legacy import run_translated
from explorer.executor.registry import REAL, Arithmetic, Unsupported
from explorer.executor.seeded import seeded_data, seeded_results, seeded_type
from explorer.executor.weights import apply_scale, scale_to_apply
from explorer.ir import Array, Graph, Op, Type, Value
from explorer.ir.legacy import LEGACY
from explorer.ir.op import buffer_of, captured_values
from explorer.ir.traits import INPUT_OPS, PARAMETER, TERMINATORS
from explorer.legacy.site import is_undeclared

# Enough to check the steps inside a loop that is known not to end, without waiting for it again.
_SAMPLED_ITERATIONS = 8

# 32 float32 steps: about what a sum of a few thousand terms loses when it is reordered.
_JITTER = 2.0**-18
_JITTER_PERIOD = 4099

_NO_WEIGHTS = Term(fixed=True, seeded="the text holds no weights")
# A last argument of each random op, so that whatever rests on one is known to be made up.
_CHANCE = Term(seeded=DRAWN)


class Scope:
    """Runs some ops, in order, on the values that `frame` holds for the rest.

    `defined` has each result as it was made, and `inputs` what was taken from the frame. The
    ops get `swaps` in place of those inputs, where it has one. `declared` has the type that
    each op declares for a result that is read. With a seed for `jitter`, every float is moved in
    its last digits, which shows how much float32 noise to expect.
    """

    def __init__(
        self,
        terms: Terms,
        graph: Graph,
        feeds: Mapping[str, Term],
        frame: Frame,
        arithmetic: Arithmetic = REAL,
        swaps: Mapping[Term, Term] | None = None,
        jitter: int = 0,
    ) -> None:
        self.terms = terms
        self.graph = graph
        self.feeds = feeds
        self.frame = frame
        self.arithmetic = arithmetic
        self.swaps = swaps or {}
        self.jitter = jitter
        self.declared: list[tuple[Op, Type, Term]] = []
        self.defined: dict[int, Term] = {}
        self.inputs: dict[Value, Term] = {}
        self.computed: list[tuple[Op, Term]] = []
        self.nested_frames: list[Frame] = []
        self._memory: dict[int, Term] = {}

    def read(self, op: Op, index: int) -> Term:
        value = op.inputs[index]
        if value is None or value.type is None:
            return ABSENT
        term = self.load(value)
        if scale := scale_to_apply(self.graph, op, value):
            term = self.terms.derive(scale, [term], lambda args: apply_scale(args[0], scale))
        return self._rounded(term) if rounds_operand(op, index, self.arithmetic) else term

    def load(self, value: Value) -> Term:
        """What the buffer of `value` holds now."""
        buffer = buffer_of(value)
        if buffer.id not in self._memory:
            term = self.frame.find(buffer.id) or Term(
                seeded_data(value), seeded=f"{value.label} is read before it is defined"
            )
            self.inputs[buffer] = term
            self._memory[buffer.id] = self._widened(buffer, self.swaps.get(term, term))
        term = self._memory[buffer.id]
        return _jittered(self.terms, term, (self.jitter, buffer.id)) if self.jitter else term

    def execute(self, op: Op) -> None:
        if op.name in TERMINATORS:
            return
        results = self._control_flow(op) if op.blocks else self._results(op)
        for value, term in zip(op.outputs, results, strict=True):
            self.defined[value.id] = self._memory[buffer_of(value).id] = term
            if value.use_count:
                self.declared.append((op, value.type, term))

    def _results(self, op: Op) -> list[Term]:
        if op.name in INPUT_OPS:
            unfed = f"the input {op.output.label} is new, and has no feed"
            term = self.feeds.get(op.attrs["name"]) or Term(seeded_data(op.output), seeded=unfed)
            self.inputs[op.output] = term
            return [self._widened(op.output, self.swaps.get(term, term))]
        if op.name == PARAMETER:
            term = self.inputs[op.output] = self._parameter(op.output)
            return [self._widened(op.output, self.swaps.get(term, term))]
        args = [self.read(op, index) for index in range(len(op.inputs))]
        if op.name.startswith(LEGACY):
            return self._translated(op, args)
        return self._apply(op, args, op)

    def _translated(self, op: Op, args: list[Term]) -> list[Term]:
        """The very terms that the op's translation gives, so that neither is computed twice."""
        try:
            return run_translated(
                op, args, ABSENT, lambda step, given: self._apply(step, given, op)
            )
        except Unsupported as error:
            refusal = error.with_traceback(None)
        return [self._result(op, index, refusal, args, op) for index in range(len(op.outputs))]

    def _apply(self, op: Op, args: list[Term], owner: Op) -> list[Term]:
        """`owner` is the op in the graph: `op` itself, or the legacy op that it is a part of."""
        if conversion := self._conversion(op, args):
            return [conversion]
        try:
            call: Call | Exception = self.terms.call(op, self.arithmetic)
        except (Unsupported, ExecutionError) as error:
            call = error.with_traceback(None)
        return [self._result(op, index, call, args, owner) for index in range(len(op.outputs))]

    def _parameter(self, value: Value) -> Term:
        name = value.parameter_name
        if name in self.graph.weights:
            return self.terms.constant(self.graph.weights[name])
        if name in self.graph.seedable:
            return self.terms.derive(
                (name, value.type), [_NO_WEIGHTS], lambda _: seeded_data(value)
            )

        def stand_in(_: list[Data]) -> Data:
            raise CannotCompute(f"the weight {name} was not loaded", seeded_data(value), True)

        return self.terms.derive(("missing", name), [], stand_in)

    def _result(
        self, op: Op, index: int, call: Call | Exception, args: list[Term], owner: Op
    ) -> Term:
        value, label = op.outputs[index], owner.label
        type_, seed, count = value.type, value.id, len(args)
        if type_ is None:
            return ABSENT
        if isinstance(call, Call) and draws(call):
            call, args = with_stream(call, owner), [*args, _CHANCE]

        def compute(operands: list[Data]) -> Data:
            try:
                return _compute_result(call, (operands + [None] * count)[:count], index)
            except (Unsupported, ExecutionError) as error:
                (stand_in,) = seeded_results([type_], seed, operands)
                reason = f"{label} cannot run: {error}"
                raise CannotCompute(reason, stand_in, isinstance(error, Unsupported)) from None

        meaning = call.signature if isinstance(call, Call) else (seed, type_, str(call))
        # An optional operand may be left out, or be there and absent.
        while args and args[-1] is ABSENT:
            args = args[:-1]
        term = self.terms.derive((meaning, index), args, compute)
        if index == 0 or value.use_count:
            self.computed.append((owner, term))
        return self._rounded(term) if isinstance(call, Call) and call.rounds_output else term

    def _conversion(self, op: Op, args: list[Term]) -> Term | None:
        """The bf16 conversions, said so that rounding twice is the same term as rounding once."""
        attrs = op.attrs
        if not (len(args) == 1 and attrs.get("scale") == 1 and attrs.get("shift") == 0):
            return None
        if op.operand(0).dtype not in ("float32", "bfloat16") and not is_undeclared(op.operand(0)):
            return None
        if op.name == "onednn_op.quantize" and attrs.get("bfloat16"):
            return self._rounded(args[0]) if self.arithmetic.rounding else args[0]
        is_float32 = args[0].rounded or not self.arithmetic.rounding
        return args[0] if op.name == "onednn_op.dequantize" and is_float32 else None

    def _rounded(self, term: Term) -> Term:
        return term if term.rounded else rounded(self.terms, term)

    def _widened(self, value: Value, term: Term) -> Term:
        """With rounding off, narrow floats enter as float32, or ops on them would round again."""
        if self.arithmetic.rounding or term.rounded or value.dtype not in ("float16", "bfloat16"):
            return term
        return self.terms.derive("widen", [term], lambda args: map_floats(args[0], _as_float32))

    def _control_flow(self, op: Op) -> list[Term]:
        """Run at once: the blocks will have changed by the time that a recipe ran."""
        interpreter = SamplingInterpreter(self.graph, {}, self.arithmetic, op, self.frame)
        outside = [value for value in (*op.inputs, *captured_values(op)) if value is not None]
        given = {buffer_of(value).id: self.load(value) for value in outside}
        interpreter.memory = {id_: self.terms.value(term) for id_, term in given.items()}
        seeded = next((term.seeded for term in given.values() if term.seeded), None)
        run = (op.id, bool(self.swaps), *self.feeds.values())
        if self.terms.endless.get(run):
            interpreter.allowed_iterations = _SAMPLED_ITERATIONS
        try:
            interpreter.execute(op)
        except KeyError:
            interpreter.stand_in = f"{op.label} reads a value before it is defined"
        self.terms.endless.setdefault(run, interpreter.has_given_up)
        self.nested_frames += interpreter.sampled_frames()

        def result(id_: int, value: Value | None = None) -> Term:
            data = interpreter.memory.get(id_)
            if data is None and value is not None:
                data = seeded_type(value.type, id_, (1, 8))
            term = Term(data, seeded=seeded or interpreter.stand_in)
            term.failure = (interpreter.stand_in, True) if interpreter.stand_in else None
            self.computed.append((op, term))
            return term

        self._memory.update({id_: result(id_) for id_ in interpreter.overwritten & given.keys()})
        return [result(value.id, value) for value in op.outputs]


def rounded(terms: Terms, term: Term) -> Term:
    result = terms.derive("bf16", [term], lambda args: map_floats(args[0], round_to_bf16))
    result.rounded = True
    return result


def _jittered(terms: Terms, term: Term, seed: tuple[int, int]) -> Term:
    def move(array: Array) -> Array:
        # A few round constants are sizes, factors or exponents, which float32 holds exactly.
        if term.fixed and array.size <= 8 and np.array_equal(array * 8, np.round(array * 8)):
            return array
        draws = np.random.default_rng(seed).uniform(-0.5, 0.5, min(array.size, _JITTER_PERIOD))
        factors = (1 + _JITTER * (draws + np.copysign(0.5, draws))).astype(array.dtype)
        return np.asarray(array * np.resize(factors, array.shape))

    def recipe(args: list[Data]) -> Data:
        with np.errstate(all="ignore"):
            return map_floats(args[0], move)

    return terms.derive(("jitter", seed), [term], recipe)


def _as_float32(array: Array) -> Array:
    return array.astype(np.float32)


def _compute_result(call: Call | Exception, operands: list[Data], index: int) -> Data:
    if isinstance(call, Exception):
        raise type(call)(*call.args)
    results = call.compute(operands)
    if index >= len(results) or results[index] is None:
        raise Unsupported(f"its result {index} is not implemented")
    return results[index]
