"""Values, ops and blocks: a program in SSA form."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, NamedTuple

from explorer.ir.attrs import Attrs
from explorer.ir.traits import INPUT_OPS, PARAMETER, SHADOW_OUTPUT, base_kind, is_in_place, kind_of
from explorer.ir.types import TensorType, Type

if TYPE_CHECKING:
    from explorer.ir.state import OpState

# Marks an op whose result was seen to be its operand's own memory.
SHARES_MEMORY = "shares_memory"
# In-place by name, but at inference they leave their first operand alone.
_UPDATES_ONLY_STATISTICS = ("batch_norm", "quantize", "moving_average")
_IN_PLACE_VIEWS = ("reshape_", "squeeze_", "unsqueeze_", "flatten_")


class Use(NamedTuple):
    op: Op
    operand: int


class OpLabel(str):
    """Text such as `conv2d #12`, which finds the op in any copy of its graph."""

    id: int
    name: str
    kind: str

    @classmethod
    def of(cls, op: Op | OpState) -> OpLabel:
        label = cls(op.label)
        label.id, label.name, label.kind = op.id, op.name, op.kind
        return label


class Value:
    """A result of `op`, or an argument of a block when `op` is None."""

    __slots__ = ("_owner", "_uses", "id", "name", "op", "type")

    def __init__(self, id: int, type: Type, owner: Op | Block, name: str = "") -> None:
        self.id = id
        self.type = type
        self.name = name
        self.op = owner if isinstance(owner, Op) else None
        self._owner = owner
        self._uses: dict[Use, None] = {}

    @property
    def block(self) -> Block:
        return self._owner if isinstance(self._owner, Block) else self._owner.block

    @property
    def uses(self) -> list[Use]:
        """The newest use first, as in Paddle, where some passes depend on that order."""
        return list(reversed(self._uses))

    def each_use(self) -> Iterator[Use]:
        """`uses`, without making the list."""
        return reversed(self._uses)

    @property
    def users(self) -> list[Op]:
        return list(dict.fromkeys(use.op for use in reversed(self._uses)))

    @property
    def use_count(self) -> int:
        return len(self._uses)

    @property
    def has_one_use(self) -> bool:
        return len(self._uses) == 1

    @property
    def dtype(self) -> str | None:
        return self.type.dtype if isinstance(self.type, TensorType) else None

    @property
    def shape(self) -> tuple[int, ...] | None:
        return self.type.shape if isinstance(self.type, TensorType) else None

    @property
    def parameter_name(self) -> str | None:
        """The key of this value in `Graph.weights`, if it is a parameter."""
        if self.op is None or self.op.name != PARAMETER:
            return None
        return str(self.op.attrs["parameter_name"])

    @property
    def label(self) -> str:
        """The shortest name by which a reader can find this value."""
        return self.own_name or f"%{self.id}"

    @property
    def own_name(self) -> str | None:
        """The name of its variable, its input or its weight, if it is one."""
        if self.name or self.op is None:
            return self.name or None
        return self.op.attrs.get("name") if self.op.name in INPUT_OPS else self.parameter_name

    def take_uses(self, twin: Value, ops: Mapping[int, Op]) -> None:
        """Those of the same value in another copy of the graph, in their order."""
        self._uses = {Use(ops[op.id], operand): None for op, operand in twin._uses}

    def __repr__(self) -> str:
        return f"<Value {self.label}: {self.type}>"


class Op:
    """One operation. Its id, and its results' ids, last through copies and rewrites."""

    __slots__ = (
        "_next",
        "_previous",
        "attrs",
        "block",
        "blocks",
        "id",
        "inputs",
        "name",
        "outputs",
        "rank",
    )
    block: Block

    def __init__(self, id: int, name: str, attrs: Attrs) -> None:
        self.id = id
        self.name = name
        self.attrs = frozen(attrs)
        self.inputs: tuple[Value | None, ...] = ()
        self.outputs: tuple[Value, ...] = ()
        self.blocks: tuple[Block, ...] = ()
        self.rank = 0.0
        self._previous: Op | None = None
        self._next: Op | None = None

    @property
    def kind(self) -> str:
        """The name without its dialect: `conv2d` for `onednn_op.conv2d`."""
        return kind_of(self.name)

    @property
    def base_kind(self) -> str:
        """The kind, whether or not the op works in place: `relu` for `relu_`."""
        return base_kind(self.name)

    @property
    def output(self) -> Value:
        return self.outputs[0]

    @property
    def next(self) -> Op | None:
        return self._next

    @property
    def previous(self) -> Op | None:
        return self._previous

    @property
    def layer(self) -> str:
        """The layer of the source model that made this op, if the program says."""
        return layer_of(self.attrs)

    @property
    def label(self) -> str:
        return f"{self.kind} #{self.id}"

    @property
    def overwritten(self) -> Value | None:
        """The operand that an in-place op writes to, which its first result then shares."""
        if not (is_in_place(self.name) or SHARES_MEMORY in self.attrs) or not self.outputs:
            return None
        if any(word in self.name for word in _UPDATES_ONLY_STATISTICS):
            return None
        index = 1 if self.kind == "assign_out_" else 0
        value = self.inputs[index] if index < len(self.inputs) else None
        # A layout op's result shares only its elements with the operand, and not its shape.
        is_shared = value is not None and value.op is not None and SHARES_MEMORY in value.op.attrs
        return None if is_shared and self._only_reshapes else value

    @property
    def _only_reshapes(self) -> bool:
        """Whether it changes no element, and no op that goes on in its memory does."""
        following = (user for user in self.output.users if user.overwritten is self.output)
        return self.kind in _IN_PLACE_VIEWS and all(user._only_reshapes for user in following)

    @property
    def only_keeps_a_weight(self) -> bool:
        """The predictor makes each unused weight an output, so that no pass removes it."""
        if self.name != SHADOW_OUTPUT or "col" in self.attrs or not self.inputs[0]:
            return False
        return self.inputs[0].parameter_name == self.attrs.get("output_name")

    @property
    def is_unused(self) -> bool:
        return not any(value._uses for value in self.outputs)

    @property
    def position(self) -> tuple[float, ...]:
        """Sorts ops in program order, a nested op just after the op that holds it."""
        parent = self.block.parent
        if parent is None:
            return (self.rank,)
        return (*parent.position, parent.blocks.index(self.block), self.rank)

    def operand(self, index: int) -> Value:
        """An operand that must be present."""
        value = self.inputs[index] if index < len(self.inputs) else None
        if value is None:
            raise LookupError(f"{self.label} has no operand {index}")
        return value

    def can_read(self, value: Value) -> bool:
        """Whether `value` is defined by the time that this op runs."""
        reader = self.ancestor_in(value.block)
        return reader is not None and (value.op is None or value.op.rank < reader.rank)

    def ancestor_in(self, block: Block) -> Op | None:
        """This op, or the op around it, that stands directly in `block`."""
        op: Op | None = self
        while op is not None and op.block is not block:
            op = op.block.parent
        return op

    def walk(self) -> Iterator[Op]:
        yield self
        for block in self.blocks:
            yield from block.walk()

    def set_inputs(self, inputs: Sequence[Value | None]) -> None:
        """Replace the operands. Those that stay keep their place in the order of uses."""
        old, new = self.inputs, tuple(inputs)
        for index, value in enumerate(old):
            if value is not None and (index >= len(new) or new[index] is not value):
                del value._uses[Use(self, index)]
        for index, value in enumerate(new):
            if value is not None and (index >= len(old) or old[index] is not value):
                value._uses[Use(self, index)] = None
        self.inputs = new

    def renew_uses(self) -> None:
        """Order uses as if this op were built afresh and every user moved to it, newest first."""
        inputs = self.inputs
        self.set_inputs(())
        self.set_inputs(inputs)
        for value in self.outputs:
            value._uses = dict.fromkeys(reversed(value._uses))

    def __repr__(self) -> str:
        return f"<Op {self.name} #{self.id}>"


class Block:
    """Ops in the order that they run: a linked list, so that an edit costs the same at any size."""

    __slots__ = ("_first", "_last", "args", "id", "parent")

    def __init__(self, id: int, parent: Op | None) -> None:
        self.id = id
        self.parent = parent
        self.args: tuple[Value, ...] = ()
        self._first: Op | None = None
        self._last: Op | None = None

    def __iter__(self) -> Iterator[Op]:
        op = self._first
        while op is not None:
            yield op
            op = op._next

    @property
    def last(self) -> Op | None:
        return self._last

    @property
    def lineage(self) -> list[Block]:
        """The blocks from the top one down to this one."""
        return [self] if self.parent is None else [*self.parent.block.lineage, self]

    @property
    def depth(self) -> int:
        """How many loops and branches it lies in."""
        return len(self.lineage) - 1

    def walk(self) -> Iterator[Op]:
        for op in self:
            yield op
            for block in op.blocks:
                yield from block.walk()

    def link(self, op: Op, before: Op | None) -> None:
        previous = self._last if before is None else before._previous
        op.block, op._previous, op._next = self, previous, before
        self._join(previous, op)
        self._join(op, before)
        low = previous.rank if previous else (before.rank - 2 if before else 0.0)
        high = before.rank if before else low + 2
        op.rank = (low + high) / 2
        if not low < op.rank < high:
            for rank, each in enumerate(self):
                each.rank = float(rank)

    def unlink(self, op: Op) -> None:
        self._join(op._previous, op._next)

    def _join(self, first: Op | None, second: Op | None) -> None:
        if first is None:
            self._first = second
        else:
            first._next = second
        if second is None:
            self._last = first
        else:
            second._previous = first


def layer_of(attrs: Attrs) -> str:
    return str(attrs.get("struct_name", "")).strip("/")


def frozen(attrs: Attrs) -> Attrs:
    """Attributes are shared between copies of a graph, so they are replaced and never changed."""
    return attrs if isinstance(attrs, MappingProxyType) else MappingProxyType(dict(attrs))


def types_of(values: Sequence[Value | None]) -> list[Type]:
    return [None if value is None else value.type for value in values]


def buffer_of(value: Value) -> Value:
    """The value whose memory this one shares, through any chain of in-place ops."""
    while value.op and (target := value.op.overwritten) and value is value.op.outputs[0]:
        value = target
    return value


def captured_values(op: Op) -> list[Value]:
    """The values that the blocks of `op` read from outside it."""
    inner = {block for each in op.walk() for block in each.blocks}
    read = (value for block in op.blocks for each in block.walk() for value in each.inputs)
    return list(dict.fromkeys(v for v in read if v is not None and v.block not in inner))
