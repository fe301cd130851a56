"""Hands what a trace knows to the real predictor."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from explorer.check.verdict import WRONG
from explorer.errors import ExplorerError
from explorer.ir.legacy import is_legacy
from explorer.predictor import Inquiry, Traced
from explorer.predictor.runner import open_session
from explorer.progress import reporter
from explorer.replay.process import PaddleProcess

if TYPE_CHECKING:
    from explorer.tracing.trace import Trace


@contextmanager
def inquiry_into(trace: Trace) -> Iterator[Inquiry]:
    request, first = trace.request, trace.history.first
    if not request.can_run:
        raise ExplorerError(
            "This trace was read from text, so there is no model to run. Trace the model itself "
            "with backend='paddle'."
        )
    wrong: dict[str, int] = {}
    for step in trace.check().steps:
        if step.verdict == WRONG:
            wrong.setdefault(step.pass_name, step.index)
    was_translated = is_legacy(request.graph) and not is_legacy(first)
    traced = Traced(
        graph=request.graph if was_translated else first,
        samples=trace.samples.feeds,
        passes=[pass_.name for pass_ in request.passes],
        wrong=wrong,
        failed_pass=trace.failure.pass_name if trace.failure else None,
        switched_off=[switch.key for switch in request.off if switch.kind == "pass"],
        translated=first if was_translated else None,
    )
    paddle = request.paddle or PaddleProcess()
    with reporter(text="Trying programs in the predictor"), open_session(paddle) as session:
        yield Inquiry(traced, session, request.paddle)
