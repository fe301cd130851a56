"""Follows the predictor's legacy passes, which are what it runs on a `.pdmodel` file."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from explorer.errors import ExplorerError
from explorer.formats.legacy.reader import read_legacy_program
from explorer.ir import Graph
from explorer.passes import LEGACY_PASSES
from explorer.passes.targets import Setup
from explorer.progress import Progress, reporter
from explorer.replay.backend import Replay, cannot_load
from explorer.replay.legacy_states import read_legacy_state
from explorer.replay.process import SCRIPTS, PaddleProcess, ScriptResult, workspace
from explorer.replay.requests import write_request
from explorer.replay.states import write_job
from explorer.replay.transition import apply_pass, first_difference
from explorer.replay.variables import Variables, matches_between, same_ops
from explorer.rewrite import History, Pass

_USUAL_LENGTH = 55
_BROKEN = "The pass leaves a broken program: "
_PRECISIONS: dict[str, Literal["int8", "bf16"]] = {
    "cpu_bfloat16_placement_pass": "bf16",
    "cpu_bfloat16_pass": "bf16",
    "cpu_quantize_placement_pass": "int8",
    "cpu_quantize_pass": "int8",
}


def replay_legacy(graph: Graph, setup: Setup, process: PaddleProcess) -> Replay:
    with workspace() as folder, reporter(text="Starting Paddle") as report:
        job = write_request(graph, [], setup, folder) | write_job(graph, folder)
        watch = _watch_states(folder, _USUAL_LENGTH, report)
        outcome = process.run(SCRIPTS / "run_legacy_passes.py", job, folder, None, watch)
        if not (folder / "0.state").exists():
            raise cannot_load(graph, process, outcome)
        names = json.loads((folder / "passes.json").read_text())
        result = Replay(_as_written(graph, Path(job["legacy"])), map(_legacy_pass, names))
        for number, pass_ in enumerate(result.passes, 1):
            report((1 + number / len(result.passes)) / 2, f"Finding the steps of {pass_.name}")
            if not (folder / f"{number}.state").exists():
                result.fail_in(pass_, outcome)
                break
            try:
                target = read_legacy_state(folder, number, result.result)
            except ExplorerError as error:
                cause = str(error).removesuffix(". Export it again")
                result.fail_in(pass_, ScriptResult("error", None, f"{_BROKEN}{cause}.", ""))
                break
            _add_pass(result, pass_, target)
    return result


def legacy_passes(setup: Setup, process: PaddleProcess) -> list[str]:
    job: dict[str, Any] = setup._asdict() | {"files": [], "legacy": None}
    return list(process.run(SCRIPTS / "run_legacy_passes.py", job).result or ())


def _as_written(graph: Graph, path: Path) -> Graph:
    """A part that was cut out of a model gets the inputs and outputs of a legacy file."""
    written, _ = read_legacy_program(path.read_bytes(), graph.name)
    written.weights = graph.weights
    return written if first_difference(graph, written) else graph


def _legacy_pass(name: str) -> Pass:
    if name in LEGACY_PASSES:
        return replace(LEGACY_PASSES[name], rules=())
    return Pass(name, (), precision=_PRECISIONS.get(name))


def _add_pass(history: History, pass_: Pass, target: Graph | None) -> None:
    if target is None:
        history.begin_run(pass_)
        return
    old, new = Variables(history.result), Variables(target)
    same = same_ops(old, new)
    apply_pass(history, pass_, target, same, matches_between(old, new, same))


def _watch_states(folder: Path, passes: int, report: Progress) -> Callable[[], bool]:
    """The time limit holds for each pass, not for all together."""
    done = 0

    def progressed() -> bool:
        nonlocal done
        before = done
        while (folder / f"{done}.state").exists():
            done += 1
            report(min(1, done / (passes + 1)) / 2, "Running Paddle's passes")
        return done > before

    return progressed
