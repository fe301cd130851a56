"""Hands what a trace knows to the real predictor."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from explorer.analysis.precision.fences import Fences
from explorer.check.checker import Checker
from explorer.check.verdict import LOSSY, UNCHECKED, WRONG
from explorer.errors import ExplorerError
from explorer.ir.legacy import is_legacy
from explorer.predictor import Inquiry, Traced
from explorer.predictor.runner import open_predictor
from explorer.progress import reporter
from explorer.replay.general import LOWERING
from explorer.replay.process import PaddleProcess
from explorer.tracing.request import Request


@contextmanager
def inquiry_into(request: Request, checker: Checker) -> Iterator[Inquiry]:
    request.require_model("there is no model to run. Trace the model itself with backend='paddle'")
    if request.setup and not request.setup.runs_kernels:
        raise ExplorerError("The target 'gpu' only applies passes. It runs no predictor.")
    checker.check()
    history, first = checker.history, checker.history.first
    wrong: dict[str, int] = {}
    for index, verdict in enumerate(checker.verdicts):
        if verdict == WRONG:
            wrong.setdefault(history.rewrites[index].pass_name, index)
    failed = next((run.name for run in history.runs if run.ending == "failed"), None)
    was_translated = is_legacy(request.graph) and not is_legacy(first)
    is_fenced = bool(history.pins) and request.takes_fences
    if is_fenced:
        first = Fences(history).model()
    traced = Traced(
        graph=request.graph if was_translated else first,
        samples=checker.samples.feeds,
        passes=[pass_.name for pass_ in request.passes],
        wrong=wrong,
        failed_pass=failed if failed != LOWERING.name else None,
        switched_off=[switch.key for switch in request.off if switch.kind == "pass"],
        translated=first if was_translated else None,
        setup=request.setup,
        last=history.result if request.setup and not (failed or is_fenced) else None,
        doubted=_doubted(checker),
    )
    paddle = request.paddle or PaddleProcess()
    with reporter(text="Trying programs in the predictor"), open_predictor(paddle) as session:
        yield Inquiry(traced, session, request.paddle)


def _doubted(checker: Checker) -> list[str]:
    """The passes with lossy or unchecked steps, by how much further each takes the outputs off."""
    errors = [0.0, *(10 ** (-drift.sqnr_db / 20) for drift in checker.drifts)]
    growth = {
        run.name: errors[number + 1] - errors[number]
        for number, run in enumerate(checker.history.runs)
        if {LOSSY, UNCHECKED} & {*map(str, checker.verdicts[run.start : run.stop])}
    }
    return sorted(growth, key=lambda name: -growth[name])
