"""Every change to a graph goes through an editor, which records it as an edit."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from explorer.errors import ExplorerError
from explorer.ir import Array, Attrs, Block, Graph, Op, OpState, Scale, Type, Use, Value
from explorer.ir.infer import plain_attr
from explorer.ir.op import frozen
from explorer.rewrite.edit import Change, Edit, put


class BrokenGraph(ExplorerError):
    """A change that would leave a use without its value."""


class Editor:
    """Changes `graph` at once and adds each change to `edit`.

    `agenda` tells the driver, in order, which ops to visit again (True) and which to forget.
    """

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.edit = Edit()
        self.agenda: list[tuple[Op, bool]] = []

    def insert(
        self,
        name: str,
        inputs: Sequence[Value | None],
        attrs: Attrs,
        types: Sequence[Type],
        block: Block,
        before: Op | None,
        block_args: Sequence[Sequence[Type]] = (),
    ) -> Op:
        """Add an op before `before`, or at the end of `block`."""
        self._require_live(inputs)
        state = self.graph.new_op(name, inputs, frozen(attrs), types, block, block_args)
        return self.add(state, before)

    def add(self, state: OpState, before: Op | None) -> Op:
        """Add an op whose ids have been chosen."""
        self.edit.changes.append(Change(None, state, None if before is None else before.id))
        return self.graph.insert(state, before)

    def update(
        self,
        op: Op,
        *,
        name: str | None = None,
        inputs: Sequence[Value | None] | None = None,
        attrs: Attrs | None = None,
        types: Sequence[Type] | None = None,
    ) -> None:
        """Change an op and keep its id. `attrs` replaces all of its attributes.

        Paddle builds a new op instead, so uses and the agenda follow that.
        """
        old_inputs = op.inputs
        self._alter(op, name, inputs, attrs, types, rebuilds=True)
        op.renew_uses()
        for value in op.outputs:
            self.agenda += [(use.op, True) for use in reversed(value.uses)]
        self._revisit_producers(v for v in old_inputs if v is not None and not v.use_count)
        self.agenda.append((op, False))

    def set_attrs(self, op: Op, **attrs: object) -> None:
        for name, value in attrs.items():
            if type(value) in (tuple, range) or isinstance(value, np.generic | np.ndarray):
                attrs[name] = plain_attr(value)
        self._alter(op, attrs={**op.attrs, **attrs})

    def set_types(self, op: Op, types: Sequence[Type]) -> None:
        self._alter(op, types=types)

    def rename(self, value: Value, name: str) -> None:
        """Give an op's result another variable name."""
        assert value.op is not None
        before = OpState.of(value.op)
        outputs = tuple(v._replace(name=name) if v.id == value.id else v for v in before.outputs)
        self._change(before, before._replace(outputs=outputs))

    def replace(self, old: Value, new: Value, uses: Iterable[Use] | None = None) -> None:
        """Point the uses of `old`, or just `uses`, at `new`, apart from the op that makes `new`."""
        if old is None or new is None:
            raise BrokenGraph("it gave None where a value belongs")
        self._require_live([old, new])
        for user, index in old.uses if uses is None else uses:
            if user is new.op or old is new:
                continue
            before = OpState.of(user)
            user.set_inputs((*user.inputs[:index], new, *user.inputs[index + 1 :]))
            after = before._replace(
                inputs=(*before.inputs[:index], new.id, *before.inputs[index + 1 :])
            )
            self.edit.changes.append(Change(before, after, redirect=True))
            self.agenda.append((user, True))

    def erase(self, op: Op) -> None:
        if not (isinstance(op, Op) and self.is_live(op)):
            raise BrokenGraph(f"it erased {op!r}, which is not an op of the graph")
        for value in op.outputs:
            if value.use_count:
                raise BrokenGraph(f"it erased {op.label}, which {value.users[0].label} still reads")
        for block in op.blocks:
            while block.last is not None:
                self.erase(block.last)
        self._revisit_producers(v for v in op.inputs if v is not None and v.has_one_use)
        self.agenda.append((op, False))
        self.edit.changes.append(Change(OpState.of(op), None, op.next.id if op.next else None))
        self.graph.remove(op)

    def erase_unused(self, ops: Iterable[Op], spare: Collection[str] = ()) -> None:
        """Erase those of `ops` that nothing reads, and then whatever only they read.

        Ops with a name in `spare` stay.
        """
        queue = deque(op for op in dict.fromkeys(ops) if self.is_live(op) and op.is_unused)
        while queue:
            op = queue.popleft()
            if op.name in spare:
                continue
            producers = [value.op for value in op.inputs if value is not None and value.op]
            self.erase(op)
            for producer in dict.fromkeys(producers):
                if producer.is_unused and producer not in queue:
                    queue.append(producer)

    def set_weight(self, name: str, values: ArrayLike) -> None:
        array = np.array(values)
        array.flags.writeable = False
        self.put_weight(name, array)

    def put_weight(self, name: str, array: Array | None) -> None:
        """Take a read-only array as it is, or with None, drop the weight."""
        old = self.edit.weights.get(name, (self.graph.weights.get(name), None))[0]
        self.edit.weights[name] = old, array
        put(self.graph.weights, name, array)

    def set_scale(self, value: Value, scale: Scale | None) -> None:
        old = self.edit.scales.get(value.id, (self.graph.scales.get(value.id), None))[0]
        self.edit.scales[value.id] = old, scale
        put(self.graph.scales, value.id, scale)

    def is_live(self, op: Op) -> bool:
        return self.graph.ops_by_id.get(op.id) is op

    def _alter(
        self,
        op: Op,
        name: str | None = None,
        inputs: Sequence[Value | None] | None = None,
        attrs: Attrs | None = None,
        types: Sequence[Type] | None = None,
        rebuilds: bool = False,
    ) -> None:
        before = after = OpState.of(op)
        if name is not None:
            after = after._replace(name=name)
        if inputs is not None:
            self._require_live(inputs)
            after = after._replace(inputs=tuple([None if v is None else v.id for v in inputs]))
        if attrs is not None and attrs != op.attrs:
            after = after._replace(attrs=frozen(attrs))
        if types is not None:
            pairs = zip(before.outputs, types, strict=True)
            after = after._replace(outputs=tuple([v._replace(type=type_) for v, type_ in pairs]))
        self._change(before, after, rebuilds)

    def _change(self, before: OpState, after: OpState, rebuilds: bool = False) -> None:
        if after != before:
            change = Change(before, after, rebuilds=rebuilds)
            change.apply(self.graph)
            self.edit.changes.append(change)

    def _revisit_producers(self, values: Iterable[Value]) -> None:
        self.agenda += [(value.op, True) for value in values if value.op is not None]

    def _require_live(self, values: Sequence[Value | None]) -> None:
        for value in values:
            if value is None:
                continue
            if not isinstance(value, Value):
                hint = ". Use its .output" if isinstance(value, Op) else ""
                raise BrokenGraph(f"it gave {value!r:.60} where a value belongs{hint}")
            if self.graph.values_by_id.get(value.id) is not value:
                raise BrokenGraph(f"it used {value.label}, which is not in the graph")
