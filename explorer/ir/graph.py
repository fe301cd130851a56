"""A whole program with its weights."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import NamedTuple

from explorer.allocation import collector_paused
from explorer.ir.attrs import Attrs
from explorer.ir.op import Block, Op, Value
from explorer.ir.printing import format_block
from explorer.ir.scale import Scale
from explorer.ir.state import BlockState, OpState, ValueState
from explorer.ir.traits import INPUT_OPS, OUTPUT_OPS, PARAMETER
from explorer.ir.types import Array, Type

NEWEST_VERSION = 4


class Origin(NamedTuple):
    """What was read with a graph. Its files may change or go, so they are never read again."""

    legacy_program: bytes | None = None
    # The name and content of the file that says how to prepare images.
    image_config: tuple[str, bytes] | None = None
    # Why weights that came with the model could not be used, and how to get them.
    weights_problem: str | None = None
    # What a legacy weights file holds that no op reads, such as an observer's scale.
    unread_weights: Mapping[str, Array] = {}


class Graph:
    """A program. `len(graph)` counts its ops, and `print(graph)` shows it as PIR text."""

    def __init__(self, name: str = "graph", version: int = NEWEST_VERSION) -> None:
        self.name = name
        self.version = version
        self.sources: tuple[Path, ...] = ()
        self.origin = Origin()
        self.sample_feeds: Path | None = None
        # Text holds no weights: checks may use seeded values for these.
        self.seedable: frozenset[str] = frozenset()
        # The log whose first program this is. A copy may have moved on, so it has none.
        self.log: Path | None = None
        self.op_versions: dict[str, int] = {}
        self.block = Block(0, None)
        self.weights: dict[str, Array] = {}
        self.scales: dict[int, Scale] = {}
        self.ops_by_id: dict[int, Op] = {}
        self.values_by_id: dict[int, Value] = {}
        self.blocks_by_id: dict[int, Block] = {0: self.block}
        self._next_op = 0
        self._next_value = 0
        self._next_block = 1

    @property
    def ops(self) -> list[Op]:
        """Every op in program order, those in nested blocks included."""
        return list(self.block.walk())

    @property
    def inputs(self) -> dict[str, Value]:
        return {str(op.attrs["name"]): op.output for op in self.block if op.name in INPUT_OPS}

    @property
    def fetches(self) -> list[Op]:
        """The ops that hand back the model's outputs, in fetch order."""
        found = [op for op in self.block if op.name in OUTPUT_OPS and not op.only_keeps_a_weight]
        return sorted(found, key=lambda op: op.attrs.get("col", 0))

    @property
    def output_names(self) -> list[str | None]:
        return [op.attrs.get("name", op.attrs.get("output_name")) for op in self.fetches]

    @property
    def missing_weights(self) -> list[str]:
        names = (op.attrs["parameter_name"] for op in self.block.walk() if op.name == PARAMETER)
        return [name for name in names if name not in self.weights]

    def find(self, name: str) -> list[Op]:
        """The ops called `name`, which may leave out the dialect."""
        return [op for op in self.block.walk() if name in (op.name, op.kind)]

    def new_op(
        self,
        name: str,
        inputs: Sequence[Value | None],
        attrs: Attrs,
        types: Sequence[Type],
        block: Block,
        block_args: Sequence[Sequence[Type]] = (),
    ) -> OpState:
        """An op with unused ids, ready to insert. It has one block for each of `block_args`."""
        ids = tuple([None if value is None else value.id for value in inputs])
        outputs = self._new_values(types)
        blocks = tuple(
            BlockState(self._next_block + index, self._new_values(args))
            for index, args in enumerate(block_args)
        )
        self._next_block += len(blocks)
        self._next_op += 1
        return OpState(self._next_op - 1, name, ids, attrs, outputs, block.id, blocks)

    def _new_values(self, types: Sequence[Type]) -> tuple[ValueState, ...]:
        first = self._next_value
        self._next_value += len(types)
        return tuple([ValueState(first + index, type_) for index, type_ in enumerate(types)])

    def insert(self, state: OpState, before: Op | None = None) -> Op:
        op = self._define(state, before)
        self.wire(op, state.inputs)
        return op

    def wire(self, op: Op, inputs: Sequence[int | None]) -> None:
        values = self.values_by_id
        op.set_inputs([None if id_ is None else values[id_] for id_ in inputs])

    def _define(self, state: OpState, before: Op | None) -> Op:
        op = self.ops_by_id[state.id] = Op(state.id, state.name, state.attrs)
        self._next_op = max(self._next_op, state.id + 1)
        op.outputs = self._define_values(state.outputs, op)
        for nested in state.blocks:
            block = self.blocks_by_id[nested.id] = Block(nested.id, op)
            self._next_block = max(self._next_block, nested.id + 1)
            block.args = self._define_values(nested.args, block)
            op.blocks += (block,)
        self.blocks_by_id[state.block].link(op, before)
        return op

    def _define_values(self, states: Sequence[ValueState], owner: Op | Block) -> tuple[Value, ...]:
        values = tuple([Value(id_, type_, owner, name) for id_, type_, name in states])
        for value in values:
            self.values_by_id[value.id] = value
            self._next_value = max(self._next_value, value.id + 1)
        return values

    def remove(self, op: Op) -> None:
        """Take out an op whose results are unused and whose blocks are empty."""
        op.set_inputs(())
        op.block.unlink(op)
        del self.ops_by_id[op.id]
        for value in op.outputs:
            del self.values_by_id[value.id]
        for block in op.blocks:
            del self.blocks_by_id[block.id]
            for value in block.args:
                del self.values_by_id[value.id]

    @collector_paused()
    def copy(self) -> Graph:
        """An independent graph with the same ids. The weights are read-only, and are shared."""
        twin = Graph(self.name, self.version)
        twin.sources, twin.sample_feeds = self.sources, self.sample_feeds
        twin.op_versions, twin.seedable = dict(self.op_versions), self.seedable
        twin.origin = self.origin
        twin.weights, twin.scales = dict(self.weights), dict(self.scales)
        twin._copy_ops(self.block, twin.block)
        ops, values = twin.ops_by_id, twin.values_by_id
        for id_, op in self.ops_by_id.items():
            ops[id_].inputs = tuple([value and values[value.id] for value in op.inputs])
        for id_, value in self.values_by_id.items():
            values[id_].take_uses(value, ops)
        twin._next_op, twin._next_value = self._next_op, self._next_value
        twin._next_block = self._next_block
        return twin

    def _copy_ops(self, source: Block, target: Block) -> None:
        """Without their operands."""
        for op in source:
            twin = self.ops_by_id[op.id] = Op(op.id, op.name, op.attrs)
            twin.outputs = self._copy_values(op.outputs, twin)
            target.link(twin, None)
            for nested in op.blocks:
                block = self.blocks_by_id[nested.id] = Block(nested.id, twin)
                block.args = self._copy_values(nested.args, block)
                twin.blocks += (block,)
                self._copy_ops(nested, block)

    def _copy_values(self, sources: Sequence[Value], owner: Op | Block) -> tuple[Value, ...]:
        for each in sources:
            self.values_by_id[each.id] = Value(each.id, each.type, owner, each.name)
        return tuple([self.values_by_id[each.id] for each in sources])

    def emptied(self) -> Graph:
        """A graph with no ops, whose new ids are none of this one's, so it can take any of them."""
        twin = Graph(self.name, self.version)
        twin.sources, twin.op_versions = self.sources, dict(self.op_versions)
        twin._next_op, twin._next_value = self._next_op, self._next_value
        twin._next_block = self._next_block
        return twin

    def __len__(self) -> int:
        return len(self.ops_by_id)

    def __iter__(self) -> Iterator[Op]:
        return self.block.walk()

    def __str__(self) -> str:
        return "\n".join(line.text for line in format_block(self.block))

    def __repr__(self) -> str:
        return f"<Graph {self.name}: {len(self)} ops, {len(self.weights)} weights>"

    def _repr_html_(self) -> str:
        counts = Counter(op.kind for op in self.block.walk())
        rows = {
            "Inputs": [f"{name}: {value.type}" for name, value in self.inputs.items()],
            "Outputs": [str(op.operand(0).type) for op in self.fetches],
            "Ops": [f"{count} {kind}" for kind, count in counts.most_common()],
        }
        body = "".join(
            f'<tr><th>{title}</th><td style="text-align:left">{escape(", ".join(items))}</td></tr>'
            for title, items in rows.items()
        )
        return f"<b>{escape(self.name)}</b>: {len(self)} ops<table>{body}</table>"
