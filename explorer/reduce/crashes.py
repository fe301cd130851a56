"""Reduces a model on which one of Paddle's passes throws, crashes or hangs."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from explorer.errors import ExplorerError
from explorer.evaluate.samples import Samples
from explorer.formats.files import PathLike, load
from explorer.progress import Progress
from explorer.reduce.activations import occasions
from explorer.reduce.reproduction import Reduction, write_reproduction
from explorer.reduce.script import Script
from explorer.reduce.search import Candidate, shrink, windows
from explorer.reduce.steps import plain, report, require_reducible
from explorer.replay.backend import Failure, Replay
from explorer.replay.crashes import first_failing, is_same_failure
from explorer.tracing.request import Request

# One start of Paddle tries a batch. Each failure ends the process, and a hang takes the time limit.
_BATCH = 150
_ROUNDS = {"error": 40, "crash": 40, "hang": 2}


def reduce_crash(
    request: Request,
    samples: Samples,
    failure: Failure,
    folder: PathLike,
    progress: Progress | None,
) -> Reduction:
    require_reducible(request, folder)
    paddle, history = request.paddle, samples.history
    assert paddle is not None
    # A pass that changed nothing in the model is not needed for its failure.
    passes = [*(run.name for run in history.runs if run.stop > run.start), failure.pass_name]
    rounds = 0

    def first(candidates: Iterator[Candidate]) -> Candidate | None:
        nonlocal rounds
        rounds += 1
        while rounds <= _ROUNDS[failure.ending] and (batch := list(islice(candidates, _BATCH))):
            report(progress, 0.9 * rounds / (rounds + 4), f"Trying {len(batch)} programs in Paddle")
            found = first_failing([each.program for each in batch], passes, failure, paddle)
            if found is not None:
                return batch[found]
        return None

    def fails_again(written: Path) -> bool:
        again = replace(plain(request), graph=load(written)).run()
        return isinstance(again, Replay) and is_same_failure(failure, again.failure)

    graph = history.first
    start = first(windows(graph, next(occasions(samples, graph, graph.block))))
    if start is None:
        raise ExplorerError(
            f"{failure.pass_name} did not fail again, even on the whole model, so there is nothing "
            "to reduce. Trace the model again to see whether the failure is steady."
        )
    best = shrink(start, first)
    report(progress, 0.9, f"Checking the program of {len(best.program)} ops")
    script = Script("crash", f"On the whole model, {failure}", passes)
    return write_reproduction(folder, best.program, best.feeds, script, paddle, None, fails_again)
