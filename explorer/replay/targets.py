"""Follows every pass of a real predictor."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from functools import partial

from explorer.executor.seeded import seeded_feeds
from explorer.formats.text import read_dump
from explorer.ir import Array, Graph, Op, OpState
from explorer.ir.legacy import is_legacy
from explorer.ir.traits import COMBINE, INPUT_OPS, LAYOUT
from explorer.passes.pipelines import known_by_name
from explorer.passes.targets import AFTER_LOWERING, GENERAL_PASSES, Setup
from explorer.progress import reporter
from explorer.replay.backend import Replay, cannot_load, replay
from explorer.replay.general import LOWERING, GeneralPasses
from explorer.replay.gpu import GPU_PASSES
from explorer.replay.legacy import legacy_passes, replay_legacy
from explorer.replay.optimising import Optimised, ids_in, optimise
from explorer.replay.process import PaddleProcess
from explorer.replay.requests import require_weights
from explorer.replay.states import require_loadable


def replay_target(graph: Graph, setup: Setup, process: PaddleProcess) -> Replay:
    require_weights(graph)
    require_loadable(graph)
    if is_legacy(graph):
        return replay_legacy(graph, setup, process)
    with reporter(text="Starting Paddle's predictor"):
        optimised = optimise(graph, _with_its_list(setup), process)
        _require_valid(graph, optimised, setup, process)
        if len(graph.blocks_by_id) > 1:
            # A program with no nested block shows each pass once.
            own = optimise(Graph(), _with_its_list(setup), process).own
            optimised = optimised._replace(own=own)
        result = replay(graph, optimised.own, process)
        is_broken = _reads_too_early(result.result)
        if is_broken or not setup.runs_kernels:
            # A CPU build cannot choose a GPU's kernels.
            unfit = GENERAL_PASSES if is_broken else AFTER_LOWERING
            result.skipped = tuple(name for name in unfit if name not in setup.deleted)
        followed = (name for name in optimised.names if name not in result.skipped)
        result.passes = tuple(map(known_by_name, followed))
        if not result.failure and not is_broken:
            _add_general_passes(result, optimised, setup, process)
    return result


def every_pass(legacy: bool, setup: Setup, process: PaddleProcess) -> list[str]:
    if legacy:
        return legacy_passes(setup, process)
    return optimise(Graph(), _with_its_list(setup), process).names


def _with_its_list(setup: Setup) -> Setup:
    is_unlisted = not setup.runs_kernels and setup.listed is None
    return setup._replace(listed=GPU_PASSES) if is_unlisted else setup


def _require_valid(graph: Graph, first: Optimised, setup: Setup, process: PaddleProcess) -> None:
    """Paddle verifies a program only after a pass, so an invalid one fails whichever is first."""
    if len(first.names) == 1 and not first.outcome.ok:
        second = optimise(graph, _with_its_list(setup).without(*first.names), process)
        if len(second.names) == 1 and second.outcome.message == first.outcome.message:
            raise cannot_load(graph, process, first.outcome)


def _reads_too_early(graph: Graph) -> bool:
    """Paddle saves such an operand as absent. The step that did this is found to be wrong."""
    return any(op.name == COMBINE and None in op.inputs for op in graph)


def _add_general_passes(
    result: Replay, optimised: Optimised, setup: Setup, process: PaddleProcess
) -> None:
    passes = GeneralPasses(result, optimised.folded, partial(_computed_by_paddle, process))
    if optimised.outcome.ok and setup.runs_kernels:
        passes.sharing = _sharing_layouts(result.first, optimised, setup, process)
    dumps = iter(dump for dump in optimised.dumps if dump.is_whole)
    for name, log in optimised.logs:
        if name in result.skipped:
            return
        if before := next(dumps, None):
            passes.reach(before)
        if (after := next(dumps, None)) is None:
            result.fail_in(known_by_name(name), optimised.outcome)
            return
        passes.add(name, log, after)
    # After lowering, it is a kernel that could not be set up, which running the predictor shows.
    if optimised.outcome.ok or any(name in AFTER_LOWERING for name, _ in optimised.logs):
        return
    if not optimised.logs:
        result.fail_in(result.passes[-1], optimised.outcome)
    elif setup.runs_kernels:
        result.fail_in(LOWERING, optimised.outcome)


def _sharing_layouts(
    graph: Graph, optimised: Optimised, setup: Setup, process: PaddleProcess
) -> set[Hashable]:
    """The layout ops whose result is overwritten, and is their operand's own memory.

    One copies only if oneDNN had arranged the tensor in its own way, which takes a run to see.
    """
    if not optimised.dumps:
        return set()
    last = read_dump(optimised.dumps[-1], graph.name)
    ids = dict(zip(last, ids_in(optimised.dumps[-1]), strict=True))
    risky = [
        op
        for op in last.find(LAYOUT)
        if any(user.overwritten is op.output for user in op.output.users)
        and (op.operand(0).use_count > 1 or op.operand(0).block is not op.block)
    ]
    copying = optimise(graph, setup, process, [seeded_feeds(graph)]).copying if risky else []
    return {ids[op] for op in risky if instructions(op.block).index(op) not in copying}


def instructions(ops: Iterable[Op]) -> list[Op]:
    """Those that Paddle's executor runs, and numbers."""
    return [
        op
        for op in ops
        if op.name == COMBINE or not (op.name.startswith("builtin.") or op.name in INPUT_OPS)
    ]


def _computed_by_paddle(process: PaddleProcess, graph: Graph, ids: list[int]) -> Sequence[Array]:
    """A predictor that could not be built shows no constants, so one is built for them alone."""
    if any(op.name.startswith("onednn_op.") for op in graph):
        return []
    return optimise(_cut(graph, ids), Setup("cpu", listed=()), process, [{}]).outputs


def _cut(graph: Graph, ids: list[int]) -> Graph:
    """The program that computes these values from constants."""
    pending, needed = [graph.values_by_id[id_] for id_ in ids], set()
    while pending:
        if (op := pending.pop().op) and op not in needed:
            needed.add(op)
            pending += filter(None, op.inputs)
    cut = graph.emptied()
    cut.weights = graph.weights
    for op in filter(needed.__contains__, graph):
        cut.insert(OpState.of(op)._replace(block=cut.block.id))
    for column, value in enumerate(cut.values_by_id[id_] for id_ in ids):
        attrs = {"name": f"constant_{column}", "col": column}
        cut.insert(cut.new_op("pd_op.fetch", [value], attrs, [value.type], cut.block))
    return cut
