"""A legacy program to a graph: each assignment to a variable becomes a value of its own."""

from __future__ import annotations

from collections import ChainMap, Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from explorer.errors import ExplorerError
from explorer.formats.legacy.ops import NamedBlock, NamedOp, Variable, parse
from explorer.ir import Block, Graph, Op, TensorType, Type, Value
from explorer.ir.infer import complete_attrs
from explorer.ir.legacy import INPUT_SLOTS, LEGACY, OUTPUT_SLOTS, named
from explorer.ir.traits import PARAMETER, YIELD
from explorer.ir.types import OpaqueType


class _Scope(NamedTuple):
    """Where ops are being added, the variables in sight, and the value that each holds now."""

    block: Block
    variables: ChainMap[str, Variable]
    values: dict[str, Value]

    def enter(self, block: Block, body: NamedBlock) -> _Scope:
        return _Scope(block, self.variables.new_child(body.variables), dict(self.values))

    def variable(self, name: str) -> Variable:
        if name not in self.variables:
            raise ExplorerError(
                f"it uses the variable {name!r} without declaring it. Export it again"
            )
        return self.variables[name]


def read_legacy_program(content: bytes, name: str) -> tuple[Graph, dict[str, Type]]:
    """The graph, and the variables that its weights file holds, whether ops read them or not."""
    top, versions = parse(content)
    graph = Graph(name)
    graph.op_versions = versions
    reader = _Reader(graph, top)
    reader.read_block(top, _Scope(graph.block, ChainMap(top.variables), {}))
    stored = {name: each.type for name, each in top.variables.items() if each.is_stored}
    return graph, stored | {name: value.type for name, value in reader.parameters.items()}


class _Reader:
    def __init__(self, graph: Graph, top: NamedBlock) -> None:
        self.graph = graph
        self.parameters: dict[str, Value] = {}
        self._unfed: dict[str, Value] = {}
        self._has_feeds = any(op.type == "feed" for op in top.ops)
        self._reads = _count_reads(top)
        self._first: Op | None = None

    def read_block(self, body: NamedBlock, scope: _Scope) -> None:
        for op in body.ops:
            if op.type == "feed" and len(op.writes) == 1:
                self._feed(op, scope)
            elif op.type == "fetch" and len(op.reads) == 1:
                self._fetch(op, scope)
            elif op.body is None:
                self._plain(op, scope)
            elif op.type == "while":
                self._loop(op, op.body, scope)
            else:
                self._branch(op, op.body, scope)

    def _feed(self, op: NamedOp, scope: _Scope) -> None:
        variable = scope.variable(op.writes[0][1])
        attrs = {"name": variable.name, "col": _column(op)}
        scope.values[variable.name] = self._add("pd_op.feed", [], attrs, [variable], scope).output

    def _fetch(self, op: NamedOp, scope: _Scope) -> None:
        variable = scope.variable(op.reads[0][1])
        value = self._read(variable.name, scope)
        if value is None:
            raise ExplorerError(f"no op computes its output {variable.name!r}. Export it again")
        attrs = {"name": variable.name, "col": _column(op)}
        self._add("pd_op.fetch", [value], attrs, [variable], scope)

    def _plain(self, op: NamedOp, scope: _Scope) -> None:
        reads = op.reads + op.unlisted_reads
        inputs = [self._read(name, scope) for _, name in reads]
        attrs = _with_slots(op, [slot for slot, _ in reads], [slot for slot, _ in op.writes])
        # Exporters prune the declarations of results that nothing reads.
        results = [scope.variables.get(n, Variable(n, None, False, False)) for _, n in op.writes]
        added = self._add(LEGACY + op.type, inputs, attrs, results, scope)
        assigned = op.assigned
        scope.values.update({v.name: v for v in added.outputs if v.name in assigned})

    def _loop(self, op: NamedOp, body: NamedBlock, scope: _Scope) -> None:
        """As in `pd_op.while`, the variables that the body assigns are carried round."""
        conditions = [name for slot, name in op.reads if slot == "Condition"]
        if len(conditions) != 1:
            raise ExplorerError("a while op has no condition. Export it again")
        carried = self._escaping(body, scope)
        names = [*conditions, *(variable.name for variable in carried)]
        inputs = [self._read_or_blank(name, scope) for name in names]
        attrs = _with_slots(op, ["Condition"] + ["X"] * len(carried), ["Out"] * len(carried))
        loop = self._add(LEGACY + op.type, inputs, attrs, carried, scope, [carried])
        inner = scope.enter(loop.blocks[0], body)
        inner.values.update({value.name: value for value in inner.block.args})
        self.read_block(body, inner)
        self._yield(names, inner)
        scope.values.update({value.name: value for value in loop.outputs})

    def _branch(self, op: NamedOp, body: NamedBlock, scope: _Scope) -> None:
        """As in `pd_op.if`, a second block yields the variables as they were before."""
        results = self._escaping(body, scope)
        is_conditional = op.type == "conditional_block"
        reads = [(slot, name) for slot, name in op.reads if slot == "Cond" or not is_conditional]
        if not is_conditional:
            results = list({*results} | {scope.variable(name) for _, name in op.writes})
            results.sort(key=lambda variable: variable.name)
        inputs = [self._read(name, scope) for _, name in reads]
        attrs = _with_slots(op, [slot for slot, _ in reads], ["Out"] * len(results))
        branch = self._add(LEGACY + op.type, inputs, attrs, results, scope, [[], []])
        for block, ops in zip(branch.blocks, (body, NamedBlock({}, [])), strict=True):
            inner = scope.enter(block, ops)
            self.read_block(ops, inner)
            self._yield([variable.name for variable in results], inner)
        scope.values.update({value.name: value for value in branch.outputs})

    def _escaping(self, body: NamedBlock, scope: _Scope) -> list[Variable]:
        """The outer variables that `body` assigns, apart from those that only it ever touches."""
        inside = _count_reads(body)
        names = dict.fromkeys(name for op in body.walk() for name in op.assigned)
        outer = [scope.variables[n] for n in names if n in scope.variables]
        return [
            variable
            for variable in outer
            if variable.type is not None
            and variable.name not in body.variables
            and (
                variable.name in scope.values
                or variable.is_stored
                or isinstance(variable.type, OpaqueType)
                or self._reads[variable.name] > inside[variable.name]
            )
        ]

    def _yield(self, names: Sequence[str], scope: _Scope) -> None:
        self._add(YIELD, [self._read_or_blank(name, scope) for name in names], {}, [], scope)

    def _read(self, name: str, scope: _Scope) -> Value | None:
        if name in scope.values:
            return scope.values[name]
        variable = scope.variable(name)
        if variable.is_stored:
            attrs: dict[str, Any] = {"parameter_name": name, "persistable": [True]}
            return self._source(self.parameters, PARAMETER, attrs, variable)
        if isinstance(variable.type, OpaqueType):
            dtype = variable.type.name.partition("<")[2].rstrip(">")
            attrs = complete_attrs("create_array", {"dtype": dtype})
            scope.values[name] = self._add(
                "pd_op.create_array", [], attrs, [variable], scope
            ).output
            return scope.values[name]
        if variable.is_fed and not self._has_feeds:
            attrs = {"name": name, "col": len(self._unfed)}
            return self._source(self._unfed, "pd_op.feed", attrs, variable)
        return None

    def _read_or_blank(self, name: str, scope: _Scope) -> Value:
        """A variable that nothing has assigned yet still needs a value to be carried in."""
        if value := self._read(name, scope):
            return value
        variable = scope.variable(name)
        type_ = variable.type if isinstance(variable.type, TensorType) else TensorType("bool", ())
        shape = [max(size, 1) for size in type_.shape]
        attrs = complete_attrs("full", {"shape": shape, "value": 0, "dtype": type_.dtype})
        return self._add("pd_op.full", [], attrs, [variable], scope).output

    def _source(
        self, known: dict[str, Value], name: str, attrs: dict[str, Any], variable: Variable
    ) -> Value:
        """An op at the top of the program, which every block can read."""
        if variable.name not in known:
            state = self.graph.new_op(name, [], attrs, [variable.type], self.graph.block)
            op = self.graph.insert(named(state, [variable.name]), self._first)
            known[variable.name] = op.output
        return known[variable.name]

    def _add(
        self,
        name: str,
        inputs: Sequence[Value | None],
        attrs: dict[str, Any],
        results: Sequence[Variable],
        scope: _Scope,
        blocks: Sequence[Sequence[Variable]] = (),
    ) -> Op:
        types = [variable.type for variable in results]
        arg_types = [[variable.type for variable in args] for args in blocks]
        state = self.graph.new_op(name, inputs, attrs, types, scope.block, arg_types)
        op = self.graph.insert(named(state, [variable.name for variable in results]))
        for block, args in zip(op.blocks, blocks, strict=True):
            for value, variable in zip(block.args, args, strict=True):
                value.name = variable.name
        self._first = self._first or op
        return op


def _count_reads(body: NamedBlock) -> Counter[str]:
    """An op with a block also lists what that block reads, which must not count twice."""
    reads = ((op, slot, name) for op in body.walk() for slot, name in op.reads)
    return Counter(name for op, slot, name in reads if not op.body or slot.startswith("Cond"))


def _with_slots(op: NamedOp, inputs: list[str], outputs: list[str]) -> dict[str, Any]:
    return {**op.attrs, INPUT_SLOTS: inputs, OUTPUT_SLOTS: outputs}


def _column(op: NamedOp) -> int:
    column = op.attrs.get("col", 0)
    if not isinstance(column, int):
        raise ExplorerError(f"a {op.type} op has no position. Export it again")
    return int(column)
