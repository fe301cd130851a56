"""Reduces a model on which one of Paddle's passes throws, crashes or hangs."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from explorer.errors import ExplorerError
from explorer.evaluate.samples import Samples
from explorer.formats import save
from explorer.formats.files import PathLike, load
from explorer.ir import Graph
from explorer.progress import Progress
from explorer.reduce.activations import recorded_runs
from explorer.reduce.reproduction import Reduction, write_reproduction
from explorer.reduce.script import Script
from explorer.reduce.search import Candidate, Retrace, smallest, windows
from explorer.replay.backend import Failure, Replay
from explorer.replay.process import SCRIPTS, PaddleProcess, workspace

# One start of Paddle tries a batch. Each failure ends the process, and a hang takes the time limit.
_BATCH = 150
_ROUNDS = {"error": 40, "crash": 40, "hang": 2}
_SOURCE_LINE = re.compile(r"\(at (\S+:\d+)\)")


def reduce_crash(
    samples: Samples,
    failure: Failure,
    folder: PathLike,
    retrace: Retrace,
    paddle: PaddleProcess,
    report: Progress,
) -> Reduction:
    history = samples.history
    # A pass that changed nothing in the model is not needed for its failure.
    passes = [*(run.name for run in history.runs if run.stop > run.start), failure.pass_name]
    rounds = 0

    def first(candidates: Iterator[Candidate]) -> Candidate | None:
        nonlocal rounds
        rounds += 1
        while rounds <= _ROUNDS[failure.ending] and (batch := list(islice(candidates, _BATCH))):
            report(0.9 * rounds / (rounds + 4), f"Trying {len(batch)} programs in Paddle")
            found = _first_failing([each.program for each in batch], passes, failure, paddle)
            if found is not None:
                return batch[found]
        return None

    def fails_again(written: Path) -> bool:
        again = retrace(load(written))
        return isinstance(again, Replay) and _is_same_failure(failure, again.failure)

    graph = history.first
    start = first(windows(graph, next(recorded_runs(samples, graph, graph.block))))
    if start is None:
        raise ExplorerError(
            f"{failure.pass_name} did not fail again, even on the whole model, so there is nothing "
            "to reduce. Trace the model again to see whether the failure is steady."
        )
    best = smallest(start, first)
    report(0.9, f"Checking the program of {len(best.program)} ops")
    script = Script("crash", f"On the whole model, {failure}", passes)
    return write_reproduction(folder, best.program, best.feeds, script, paddle, None, fails_again)


def _is_same_failure(wanted: Failure, found: Failure | None) -> bool:
    """Messages hold shapes and names that change with the program; the source line does not."""

    def essence(failure: Failure) -> tuple[str, str, list[str]]:
        return failure.pass_name, failure.ending, _SOURCE_LINE.findall(failure.message)

    return found is not None and essence(found) == essence(wanted)


def _first_failing(
    programs: Sequence[Graph], passes: Sequence[str], failure: Failure, paddle: PaddleProcess
) -> int | None:
    """`passes` end with the one that failed."""
    with workspace() as folder:
        for number, program in enumerate(programs):
            save(program, folder / f"{number}.json")
        place, first = folder / "place.json", 0
        while first < len(programs):
            place.write_text(json.dumps([first, None]))
            job = {"passes": list(passes), "first": first, "count": len(programs)}
            outcome = paddle.run(SCRIPTS / "try_passes.py", job, folder, None, _changes(place))
            if outcome.ok:
                break
            number, name = json.loads(place.read_text())
            if _is_same_failure(failure, Failure(name, outcome.message, outcome.ending)):
                return int(number)
            first = number + 1
    return None


def _changes(path: Path) -> Callable[[], bool]:
    last = path.read_text()

    def has_changed() -> bool:
        nonlocal last
        before, last = last, path.read_text()
        return last != before

    return has_changed
