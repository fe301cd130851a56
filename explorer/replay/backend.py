"""Runs passes in an installed Paddle, and makes a history of what they did."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from explorer.errors import ExplorerError
from explorer.ir import Graph
from explorer.ir.legacy import is_legacy
from explorer.passes.pipelines import known_by_name
from explorer.passes.targets import spellings
from explorer.progress import Progress, reporter
from explorer.replay.match_log import PASS_ENDS, VERBOSITY, LogReader, PassLog, resolve
from explorer.replay.older import in_version
from explorer.replay.pipeline import unknown_pass
from explorer.replay.process import SCRIPTS, PaddleProcess, ScriptResult, log_text, workspace
from explorer.replay.scripts.launch import LOG
from explorer.replay.states import is_unchanged, read_state, write_job, write_program_for
from explorer.replay.transition import apply_pass
from explorer.rewrite import History, Pass

_VERBS = {"error": "failed", "crash": "crashed", "hang": "hung"}


class Failure(NamedTuple):
    """The pass that Paddle did not survive, and Paddle's message. `ending` says how."""

    pass_name: str
    message: str
    ending: str = "error"

    def __str__(self) -> str:
        return f"Paddle {_VERBS[self.ending]} in {self.pass_name}: {self.message}"


class CannotLoad(ExplorerError):
    def __init__(self, version: str, model: str, message: str) -> None:
        self.version = version
        self.cause = f"Paddle {version} cannot load {model}: {message.rstrip('.')}."
        remedy = "Name a Paddle that runs this model with paddle_python= (--paddle-python)."
        super().__init__(f"{self.cause} {remedy}")


class Replay(History):
    """`passes` are all that were asked for, by their registered names, whether or not they ran.

    `reported` holds Paddle's own count of matches for each pass that it finished. `translator`
    is the version of Paddle that translated a legacy model into the first graph. `stack` is
    Paddle's C++ trace of the `failure`. `skipped` are passes of a target that could not be shown.
    """

    def __init__(self, graph: Graph, passes: Iterable[Pass], translator: str | None = None) -> None:
        super().__init__(graph)
        self.passes = tuple(passes)
        self.reported: list[int] = []
        self.failure: Failure | None = None
        self.stack: tuple[str, ...] = ()
        self.skipped: tuple[str, ...] = ()
        self.translator = translator

    def fail_in(self, pass_: Pass, outcome: ScriptResult) -> None:
        self.failure = Failure(pass_.name, outcome.message, outcome.ending)
        self.stack = outcome.stack
        # A pass that never ended cannot have settled the types.
        run = self.begin_run(replace(pass_, settles_types=False))
        run.ending = "failed"
        run.remarks.append(str(self.failure))


def replay(graph: Graph, names: Sequence[str], process: PaddleProcess) -> Replay:
    with workspace() as folder, reporter(text="Starting Paddle") as report:
        follower = _Follower(graph, folder, report)
        outcome = _run_model(graph, names, process, folder, follower.catch_up)
        follower.catch_up()
    result = follower.result
    if result is None:
        raise cannot_load(graph, process, outcome)
    result.translator = process.version if is_legacy(graph) else None
    if unfinished := result.passes[len(result.reported) :]:
        _record_failure(result, unfinished[0].name, outcome)
    return result


class _Follower:
    """Finds the steps of each pass while Paddle runs the next ones."""

    def __init__(self, graph: Graph, folder: Path, report: Progress) -> None:
        self.result: Replay | None = None
        self._graph, self._folder, self._report = graph, folder, report
        self._ids: list[int] = []
        self._reader, self._logged = LogReader(), 0

    def catch_up(self) -> bool:
        """Whether Paddle had got any further."""
        has_moved = False
        while self._take_a_state():
            has_moved = True
        return has_moved

    def _take_a_state(self) -> bool:
        folder, result = self._folder, self.result
        number = 0 if result is None else len(result.reported) + 1
        if not (folder / f"{number}.state").exists():
            return False
        if result is None:
            names = json.loads((folder / "passes.json").read_text())
            loaded, self._ids = read_state(folder, 0, self._graph)
            self.result = Replay(_first(self._graph, loaded), map(known_by_name, names))
            return True
        name, log = result.passes[number - 1].name, self._next_log()
        self._report(number / len(result.passes), f"Finding the steps of {name}")
        self._ids = _add_pass(result, name, log, folder, number, self._ids)
        result.reported.append(log.reported)
        return True

    def _next_log(self) -> PassLog:
        with (self._folder / LOG).open("rb") as file:
            file.seek(self._logged)
            lines = list(takewhile(lambda line: line.rstrip() != PASS_ENDS.encode(), file))
            self._logged = file.tell()
        return self._reader.read(f"{log_text(b''.join(lines))}{PASS_ENDS}\n")[0]


def _run_model(
    graph: Graph,
    names: Sequence[str],
    process: PaddleProcess,
    folder: Path,
    watch: Callable[[], bool],
) -> ScriptResult:
    job = write_job(graph, folder) | {"passes": [spellings(name) for name in names]}
    script = SCRIPTS / "run_passes.py"
    outcome = process.run(script, job, folder, VERBOSITY, watch)
    process.require(3)
    if outcome.ok and "reads" in outcome.result:
        job |= write_program_for(in_version(graph, outcome.result["reads"]), folder)
        outcome = process.run(script, job, folder, VERBOSITY, watch)
    if outcome.ok and "unknown" in outcome.result:
        raise unknown_pass(names[outcome.result["unknown"]], process)
    return outcome


def cannot_load(graph: Graph, process: PaddleProcess, outcome: ScriptResult) -> CannotLoad:
    return CannotLoad(process.version, graph.name, outcome.message)


def _first(given: Graph, loaded: Graph) -> Graph:
    """Paddle brings an older program's attributes up to date as it loads. The ids stay ours."""

    def outline(graph: Graph) -> list[tuple[str, int, int]]:
        return [(op.name, len(op.inputs), len(op.outputs)) for op in graph]

    if outline(given) != outline(loaded):
        loaded.sources, loaded.sample_feeds = given.sources, given.sample_feeds
        loaded.origin = given.origin
        used = {op.output.parameter_name for op in loaded if op.outputs}
        loaded.weights = {name: array for name, array in given.weights.items() if name in used}
        return loaded
    first = given.copy()
    first.version = loaded.version
    for op, twin in zip(first, loaded, strict=True):
        op.attrs = twin.attrs
        for value, other in zip(op.outputs, twin.outputs, strict=True):
            value.type = other.type
    return first


def _add_pass(
    history: History, name: str, log: PassLog, folder: Path, number: int, ids: list[int]
) -> list[int]:
    """`ids` are Paddle's for the ops of `history.result`. Gives them as they are afterwards."""
    if is_unchanged(folder, number):
        run = history.begin_run(known_by_name(name))
    else:
        old = {id_: op.id for id_, op in zip(ids, history.result, strict=True)}
        target, ids = read_state(folder, number, history.result)
        new = {id_: op.id for id_, op in zip(ids, target, strict=True)}
        same = {new[id_]: old[id_] for id_ in ids if id_ in old}
        run = apply_pass(
            history, known_by_name(name), target, same, resolve(log, old, new), log.reported
        )
    run.converged = log.converged
    if log.reported > run.stop - run.start:
        run.remarks.append(
            f"Paddle reports {log.reported} matches. There are fewer steps, as some matches are "
            "merged, change nothing or undo each other."
        )
    return ids


def _record_failure(result: Replay, name: str, outcome: ScriptResult) -> None:
    missing = result.result.missing_weights
    if missing and "scope" in outcome.message.lower():
        raise ExplorerError(
            f"Paddle's {name} reads weights, and {len(missing)} were not loaded. Give their file "
            "with explorer.load(path, params=...), or leave that pass out."
        )
    result.fail_in(known_by_name(name), outcome)
