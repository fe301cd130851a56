"""Hands what a trace knows to the real predictor."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from explorer.check.checker import Checker
from explorer.check.verdict import WRONG
from explorer.ir.legacy import is_legacy
from explorer.predictor import Inquiry, Traced
from explorer.predictor.runner import open_predictor
from explorer.progress import reporter
from explorer.replay.process import PaddleProcess
from explorer.tracing.request import Request


@contextmanager
def inquiry_into(request: Request, checker: Checker) -> Iterator[Inquiry]:
    request.require_model("there is no model to run. Trace the model itself with backend='paddle'")
    checker.check()
    history, first = checker.history, checker.history.first
    wrong: dict[str, int] = {}
    for index, verdict in enumerate(checker.verdicts):
        if verdict == WRONG:
            wrong.setdefault(history.rewrites[index].pass_name, index)
    was_translated = is_legacy(request.graph) and not is_legacy(first)
    traced = Traced(
        graph=request.graph if was_translated else first,
        samples=checker.samples.feeds,
        passes=[pass_.name for pass_ in request.passes],
        wrong=wrong,
        failed_pass=next((run.name for run in history.runs if run.ending == "failed"), None),
        switched_off=[switch.key for switch in request.off if switch.kind == "pass"],
        translated=first if was_translated else None,
    )
    paddle = request.paddle or PaddleProcess()
    with reporter(text="Trying programs in the predictor"), open_predictor(paddle) as session:
        yield Inquiry(traced, session, request.paddle)
