"""Histories from programs alone: those that a log printed, or any two."""

from __future__ import annotations

from pathlib import Path

from explorer.formats.decoding import decode
from explorer.formats.files import reading
from explorer.formats.text import Dump, read_dump, split_dumps
from explorer.ir import Graph
from explorer.ir.attrs import as_float32
from explorer.ir.op import frozen
from explorer.ir.traits import PARAMETER, SHADOW_OUTPUT
from explorer.passes.pipelines import known_by_name
from explorer.replay.align import align
from explorer.replay.transition import apply_pass
from explorer.rewrite import History, Pass

# Lowering to kernels happens here: it is no pass, and prints no banner.
BETWEEN_PASSES = "between passes"


def history_of_pair(first: Graph, second: Graph) -> History:
    """A weight that only one of them has values for is taken to be the same in both."""
    first, second = first.copy(), second.copy()
    _lend_weights(first, second)
    _lend_weights(second, first)
    same = align(first, second)
    for value, scale in second.scales.items():
        op = second.values_by_id[value].op if value in second.values_by_id else None
        # Until its dequantiser goes, nothing reads a weight through its recorded scale.
        if op is not None and op.id in same and scale.kind == "weight":
            first.scales.setdefault(first.ops_by_id[same[op.id]].output.id, scale)
    history = History(first)
    apply_pass(history, Pass("difference", ()), second, same).is_split_guessed = True
    return history


def history_of_log(first: Graph, path: Path) -> History:
    """`first` is the log's first program, perhaps with weights."""
    with reading(path):
        log = _Log(first, split_dumps(decode(path.read_bytes())))
        log.read()
    return log.history


class _Log:
    def __init__(self, first: Graph, dumps: list[Dump]) -> None:
        self.history = History(_restore_sixths(first.copy()))
        self.dumps = dumps
        self._shown = _text(dumps[0])

    def read(self) -> None:
        for number, dump in enumerate(self.dumps[1:], start=1):
            if not dump.is_whole:
                line = dump.lines[0][0]
                self._stop(dump.pass_name, f"The log is cut off, in the program at line {line}.")
                return
            is_gap = dump.moment == "before"
            name = BETWEEN_PASSES if is_gap else dump.pass_name or f"change {number}"
            if _text(dump) != self._shown:
                if not self._advance(dump, name):
                    return
            elif not is_gap and not dump.is_nested:
                self.history.begin_run(Pass(name, ()))
        if (last := self.dumps[-1]).moment == "before":
            self._stop(
                last.pass_name, "The log ends inside this pass: Paddle may have failed here."
            )

    def _advance(self, dump: Dump, name: str) -> bool:
        graph = self.history.result
        target = read_dump(dump, graph.name)
        _keep_the_outputs(graph, target)
        _restore_sixths(target)
        same = align(graph, target)
        if name == BETWEEN_PASSES and len(same) < min(len(graph), len(target)) / 2:
            line = dump.lines[0][0]
            self._stop(None, f"From line {line} the log is of another program, which is left out.")
            return False
        _lend_weights(graph, target)
        apply_pass(self.history, known_by_name(name), target, same).is_split_guessed = True
        self._shown = _text(dump)
        return True

    def _stop(self, pass_name: str | None, reason: str) -> None:
        self.history.begin_run(Pass(pass_name or "the rest of the log", ())).remarks.append(reason)


def _text(dump: Dump) -> list[str]:
    return [line for _, line in dump.lines]


def _restore_sixths(graph: Graph) -> Graph:
    """A fused hardswish has the slope 1/6. At six digits, its result is not zero at -3."""
    for op in graph:
        if op.attrs.get("fuse_activation") == "hard_swish":
            op.attrs = frozen({**op.attrs, "fuse_alpha": _unrounded(op.attrs.get("fuse_alpha", 0))})
    return graph


def _unrounded(slope: float) -> float:
    return as_float32(1 / 6) if f"{slope:g}" == f"{1 / 6:g}" else slope


def _keep_the_outputs(graph: Graph, target: Graph) -> None:
    """The predictor respells each fetch as a shadow output, and adds some to keep weights alive."""
    fetches = {op.attrs.get("name"): op for op in graph.fetches if op.name != SHADOW_OUTPUT}
    for op in target.find(SHADOW_OUTPUT) if fetches else ():
        if fetch := fetches.get(op.attrs.get("output_name")):
            types = [op.operand(0).type]
            target.insert(target.new_op(fetch.name, op.inputs, fetch.attrs, types, op.block), op)
        target.remove(op)


def _lend_weights(source: Graph, target: Graph) -> None:
    for op in target.find(PARAMETER):
        array = source.weights.get(op.output.label)
        if array is not None and array.shape == op.output.shape:
            target.weights.setdefault(op.output.label, array)
