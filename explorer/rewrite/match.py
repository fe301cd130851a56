"""What a rule is handed: the means to look around its op, to refuse, and to rewrite."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from explorer.building import Maker, Operand, constant_of
from explorer.ir import Array, Graph, Op, TensorType, Type, Value
from explorer.ir.builder import full_name
from explorer.ir.infer import complete_attrs
from explorer.ir.traits import PARAMETER, is_constant, kind_of
from explorer.rewrite.editor import Editor
from explorer.rewrite.facts import Cause, Wish


@dataclass(eq=False)
class Refused(Exception):
    """A rule does not apply. `culprit` is the op at fault, if it is not the rule's own."""

    reason: str
    culprit: Op | None = None
    cause: Cause = Cause.OTHER
    is_done: bool = False
    wish: Wish | None = None


class Match(Editor):
    """One attempt of a rule at `root`. `progress` counts the conditions that have held.

    `pins` are the ops that the user wants kept in float32.
    """

    def __init__(self, graph: Graph, root: Op, pins: Collection[str] = ()) -> None:
        super().__init__(graph)
        self.pins = pins
        self.root = root
        self.matched = [root]
        self.progress = 0
        self.summary = ""
        self.notes: list[str] = []
        self.facts: list[object] = []

    def refuse(
        self, reason: str, culprit: Op | None = None, cause: Cause = Cause.OTHER
    ) -> NoReturn:
        raise Refused(reason, culprit, cause)

    def require(
        self, condition: object, reason: str, culprit: Op | None = None, cause: Cause = Cause.OTHER
    ) -> None:
        """Go on only if `condition` holds. `reason` says what is the case when it does not."""
        if not condition:
            raise Refused(reason, culprit, cause)
        self.progress += 1

    def require_work(self, condition: object, reason: str, cause: Cause = Cause.OTHER) -> None:
        """As `require`, where failing means that the op needs no more work: it is no near miss."""
        if not condition:
            raise Refused(reason, None, cause, is_done=True)
        self.progress += 1

    def producer(self, value: Value | None, *names: str, shared: bool = False) -> Op:
        """The op that makes `value`, which must be one of `names`. It joins the match.

        Unless `shared`, nothing else may read `value`, since the match could not then remove it.
        """
        op = None if value is None else value.op
        if value is None or op is None or not (op.name in names or op.kind in names):
            wanted = " or ".join(map(kind_of, names))
            source = "nowhere" if value is None else op.label if op else "a block argument"
            article = "an" if wanted[:1] in "aeio" else "a"
            reason = f"{self._as_operand(value)} comes from {source}, not from {article} {wanted}"
            wish = None if value is None else Wish(value.id, names)
            raise Refused(reason, op, self._neighbour_cause(value), wish=wish)
        self.progress += 1
        self.matched.append(op)
        if not shared:
            self.require_no_other_reader(value)
        return op

    def require_no_other_reader(self, value: Value, uses: int = 1) -> None:
        """Go on only if `value` has just the `uses` that the pattern makes of it."""
        if value.use_count == uses:
            return
        result = _source_of(value)
        if other := next((user for user in value.users if user not in self.matched), None):
            self.refuse(f"{result} is also read by {other.label}", other)
        self.refuse(f"{result} is read more than once", self.root)

    def only_user(self, value: Value, *names: str) -> Op:
        """The one op that reads `value`, which must be one of `names`. It joins the match."""
        result = "its result" if value.op is self.root else _source_of(value)
        self.require(value.has_one_use, f"{result} has {value.use_count} uses, not one")
        (user,) = value.users
        if not (user.name in names or user.kind in names):
            wanted = " or ".join(map(kind_of, names))
            reason = f"{result} goes to {user.label}, not to a {wanted}"
            wish = Wish(value.id, names, is_reader=True)
            raise Refused(reason, user, self._neighbour_cause(value), wish=wish)
        self.progress += 1
        self.matched.append(user)
        return user

    def weight(self, value: Value) -> Array:
        """The stored values of a parameter."""
        name = value.parameter_name
        if name is None:
            wish = Wish(value.id, (PARAMETER,))
            raise Refused(f"{value.label} is not a parameter", value.op, wish=wish)
        self.progress += 1
        if name not in self.graph.weights:
            self.refuse(f"the weight {name} was not loaded", value.op)
        return self.graph.weights[name]

    def constant(self, value: Value | None) -> Array:
        """What `value` holds. It must be computed from weights and constants alone."""
        if value is None:
            self.refuse("an operand that it needs is absent")
        data = constant_of(self.graph, value)
        if not isinstance(data, np.ndarray):
            if value.parameter_name in self.graph.missing_weights:
                self.refuse(f"the weight {value.label} was not loaded", value.op)
            wish = Wish(value.id, (PARAMETER, "pd_op.full"))
            raise Refused(f"{_source_of(value)} is not a constant", value.op, wish=wish)
        self.progress += 1
        return data

    def new_weight(
        self, values: ArrayLike, name: str = "weight", dtype: str | None = None
    ) -> Value:
        """Add a parameter. A name that is taken gets a number, and float64 becomes float32."""
        return self._maker.weight(values, name, dtype)

    def build(self, name: str, /, *operands: Operand, **attrs: Any) -> Value:
        """Add an op and give its first result. Its type and other attributes are filled in."""
        return self._maker.make(name, operands, attrs).output

    def build_op(
        self,
        name: str,
        inputs: Sequence[Value | None],
        attrs: dict[str, Any],
        types: Sequence[Type] | None = None,
    ) -> Op:
        """Add an op where Paddle would: at the start of the match, or after its last operand."""
        if types is None:
            return self._maker.make(name, inputs, attrs)
        name = full_name(name)
        attrs = complete_attrs(name, attrs)
        if "struct_name" in self.root.attrs:
            attrs.setdefault("struct_name", self.root.attrs["struct_name"])
        self._require_live(inputs)
        return self.insert(name, inputs, attrs, types, self.root.block, self._place_for(inputs))

    def _neighbour_cause(self, value: Value | None) -> Cause:
        is_at_root = value is not None and (value.op is self.root or value in self.root.inputs)
        return Cause.OTHER_NEIGHBOUR if is_at_root else Cause.OTHER

    def _as_operand(self, value: Value | None) -> str:
        """How a refusal names `value`: by the matched op that reads it, and its place there."""
        if value is None:
            return "an operand that it needs"
        for op in self.matched:
            for index, operand in enumerate(op.inputs):
                if operand is not value:
                    continue
                if op is not self.root:
                    return f"operand {index} of {op.label}"
                is_only = not index and not any(map(_is_data, op.inputs[1:]))
                return "its operand" if is_only else f"its operand {index}"
        return value.label

    @property
    def _maker(self) -> Maker:
        return Maker(self.graph, self.build_op, self._add_parameter)

    def _add_parameter(self, name: str, array: Array) -> Value:
        self.set_weight(name, array)
        attrs, top = {"parameter_name": name, "persistable": [True]}, self.graph.block
        first = next(iter(top), None)
        return self.insert(PARAMETER, (), attrs, [TensorType.of(array)], top, first).output

    def _place_for(self, inputs: Sequence[Value | None]) -> Op | None:
        block = self.root.block
        here = [op for op in self.matched if op.block is block and self.is_live(op)]
        operands = [v.op for v in inputs if v is not None and v.op and v.op.block is block]
        start = min(here, key=_rank, default=next(iter(block), None))
        last = max(operands, key=_rank, default=None)
        return last.next if last and start and last.rank >= start.rank else start

    def explain(self, summary: str) -> None:
        """Say what the step does, in one sentence with its real values."""
        self.summary = summary

    def note(self, text: str) -> None:
        self.notes.append(text)

    def record(self, fact: object) -> None:
        """Keep something that the pass learnt, such as a scale or a decision, with the step."""
        self.facts.append(fact)


def _is_data(value: Value | None) -> bool:
    """Beside only weights and constants, "its operand" clearly means the first."""
    return value is not None and (value.op is None or not is_constant(value.op.name))


def _source_of(value: Value) -> str:
    return f"the result of {value.op.label}" if value.op else value.label


def _rank(op: Op) -> float:
    return op.rank
