"""Ops that were malformed before any pass ran. No rule is to blame for what it makes of them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property

from explorer.check.declared import fits, is_loosely_typed
from explorer.errors import ExplorerError
from explorer.evaluate.samples import Samples
from explorer.executor.call import Data, ExecutionError, find_kernel
from explorer.executor.interpreter import Feeds
from explorer.executor.seeded import SeededInterpreter
from explorer.executor.signature import describe
from explorer.ir import Graph, Op
from explorer.ir.attrs import format_attr
from explorer.ir.legacy import LEGACY
from explorer.ir.traits import INPUT_OPS
from explorer.ir.types import type_of
from explorer.legacy import TABLE, Untranslatable, translate
from explorer.legacy.site import Malformed
from explorer.rewrite import History


class Defects:
    """Finding them runs the model, so they are looked for only once a step seems wrong."""

    def __init__(self, history: History, samples: Samples) -> None:
        self.history = history
        self.samples = samples

    def behind(self, index: int, involved: Iterable[int]) -> str | None:
        """What is wrong with an op that this step works on or beside, or with its forerunner."""
        rewrite = self.history.rewrites[index]
        if rewrite.rule is None:
            return None
        near = dict(self.near)
        if near and any(op.name in INPUT_OPS for op in rewrite.edit.effect().removed.values()):
            # An op that lacks an operand leaves an input unread, however far away that is.
            return next(iter(near.values()))
        for step in self.history.rewrites[: index + 1]:
            effect = step.edit.effect()
            ids = (*step.matched, *effect.removed, *effect.changed, *effect.redirected)
            defect = next((near[id_] for id_ in ids if id_ in near), None)
            if defect:
                near |= dict.fromkeys(effect.added, defect)
        defect = defect or next((near[id_] for id_ in involved if id_ in near), None)
        return defect or self._missing_attr(rewrite.matched, rewrite.missing_key)

    def _missing_attr(self, ids: tuple[int, ...], key: object) -> str | None:
        """A kernel has defaults for some attributes that Paddle always writes."""
        graph = self.history.first
        matched = [graph.ops_by_id[id_] for id_ in ids if id_ in graph.ops_by_id]
        for op in (other for each in matched for other in _around(each)):
            kernel = find_kernel(op)
            for name in kernel.attrs - op.attrs.keys() if kernel else ():
                if name == key:
                    return f"{op.label} has no attribute {name}"
        return None

    @contextmanager
    def suspected(self) -> Iterator[None]:
        """Code that takes ops to be well formed may fail in any way on one that is not."""
        try:
            yield
        except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
            if not self.near:
                raise
            name, defect = self.history.first.name, next(iter(self.near.values()))
            raise ExplorerError(f"{name} is malformed: {defect}. Export it again.") from error

    @cached_property
    def near(self) -> dict[int, str]:
        """By op id, the defect of that op or of a neighbour."""
        graph = self.history.first
        inspector = _Inspector(graph, self.samples.feeds[0])
        inspector.run()
        found = inspector.found | {op: text for op in graph if (text := _misfit(op))}
        return {each.id: f"{op.label} {text}" for op, text in found.items() for each in _reach(op)}


class _Inspector(SeededInterpreter):
    """Notes the ops that cannot run, or do not give what they declare."""

    def __init__(self, graph: Graph, feeds: Feeds) -> None:
        super().__init__(graph, feeds)
        self.found: dict[Op, str] = {}

    def compute(self, op: Op) -> list[Data]:
        try:
            results = list(super().compute(op))
        except ExecutionError as error:
            # After a stand-in, the sizes are guesses.
            if not self.guessed_shapes:
                self.found[op] = f"cannot run: {error.cause.rstrip('.')}"
            raise
        for value, data in zip(op.outputs, results, strict=False):
            is_typed = value.use_count and not is_loosely_typed(op)
            if is_typed and not fits(data, value.type, not self.guessed_shapes):
                self.found[op] = f"declares the result {value.type}, but gives {type_of(data)}"
        return results


def _reach(op: Op) -> Iterator[Op]:
    """A constant is a setting of the op that reads it, so its defect is that op's too."""
    users = [] if op.inputs else [user for value in op.outputs for user in value.users]
    for each in (op, *users):
        yield from _around(each)


def _around(op: Op) -> Iterator[Op]:
    yield op
    yield from (value.op for value in op.inputs if value is not None and value.op)
    yield from (user for value in op.outputs for user in value.users)


def _misfit(op: Op) -> str | None:
    """How the op departs from its kernel's signature, which shows without running it."""
    if op.name.startswith(LEGACY):
        return _legacy_misfit(op)
    kernel = find_kernel(op)
    if kernel is None:
        return None
    if not op.outputs:
        return "has no result"
    signature = describe(kernel)
    if len(op.inputs) > len(signature.operands) and not signature.is_variadic:
        return f"has {len(op.inputs)} operands"
    for index, slot in enumerate(signature.operands):
        value = op.inputs[index] if index < len(op.inputs) else None
        type_ = value.type if value else None
        if not isinstance(type_, slot.types):
            return f"has {type_ or 'nothing'} as operand {index}"
    # Text may leave out attributes, and they are filled in only for an op's plain form.
    is_plain = op.name == f"pd_op.{op.base_kind}"
    for name, attribute in signature.attrs.items():
        if name in op.attrs:
            if not attribute.admits(op.attrs[name]):
                return f"has {name}={format_attr(op.attrs[name]):.40}"
        elif attribute.is_required or (attribute.is_always_written and is_plain):
            return f"has no attribute {name}"
    return None


def _legacy_misfit(op: Op) -> str | None:
    if op.kind not in TABLE or op.blocks:
        return None
    if not op.outputs:
        return "has no result"
    if any(value.use_count and value.type is None for value in op.outputs):
        return "has a result with no type"
    try:
        steps = translate(op).ops
    except Malformed as problem:
        return f"cannot run: {problem}"
    except Untranslatable:
        return None
    return next(filter(None, map(_misfit, steps)), None)
