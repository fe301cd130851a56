"""One child process that runs program after program, and is started again when it dies."""

from __future__ import annotations

import json
import shutil
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import numpy as np

from explorer.executor.interpreter import Feeds
from explorer.formats.legacy.reader import read_legacy_program
from explorer.ir import Array, Graph
from explorer.passes.targets import Setup
from explorer.predictor.answer import Answer, OpResult, Watched, read_passes
from explorer.progress import pulse
from explorer.replay.process import (
    SCRIPTS,
    PaddleProcess,
    ScriptResult,
    require_room,
    stack_in,
    tidy_error,
    workspace,
)
from explorer.replay.requests import write_request
from explorer.replay.states import from_paddle, read_arrays

_POLL_SECONDS = 0.002


class _Dismissed(Exception):
    """Raised inside `PaddleProcess.run`, which then kills its child."""


class _Child:
    def __init__(self, process: PaddleProcess, folder: Path) -> None:
        self.folder = folder
        self.dismissed = False
        self._asked = self._seen = 0
        self._waiting = False
        self._log_start = 0
        pool = ThreadPoolExecutor(1)
        self.life: Future[ScriptResult] = pool.submit(
            process.run, SCRIPTS / "predict.py", None, folder, None, self._progressed
        )
        pool.shutdown(wait=False)

    def new_folder(self) -> Path:
        folder = self.folder / str(self._asked)
        folder.mkdir(exist_ok=True)
        return folder

    def ask(self, folder: Path, request: dict[str, Any]) -> dict[str, Any] | None:
        """The script's answer, or None if the process ended first."""
        (folder / "request.part").write_text(json.dumps(request))
        (folder / "request.part").replace(folder / "request.json")
        self._asked, self._waiting = self._asked + 1, True
        answer = folder / "answer.json"
        while not answer.exists() and not self.life.done():
            wait([self.life], _POLL_SECONDS)
            pulse()
        self._waiting = False
        return json.loads(answer.read_text()) if answer.exists() else None

    def new_log(self) -> str:
        with (self.folder / "log.txt").open("rb") as log:
            log.seek(self._log_start)
            content = log.read()
        self._log_start += len(content)
        return content.decode(errors="replace")

    def _progressed(self) -> bool:
        """The time limit is for each request, and does not run between them."""
        if self.dismissed:
            raise _Dismissed
        is_new, self._seen = self._seen != self._asked, self._asked
        return is_new or not self._waiting


class PredictorProcess:
    """A `Runner` on the real predictor. Importing Paddle takes far longer than most trials."""

    def __init__(self, process: PaddleProcess, folder: Path) -> None:
        self._process = process
        self._folder = folder
        self._child: _Child | None = None

    @property
    def version(self) -> str:
        written = next(self._folder.glob("*/version.txt"), None)
        return self._process.version if written is None else written.read_text()

    def run(
        self, graph: Graph, samples: Sequence[Feeds], setup: Setup, timed: bool = False
    ) -> Answer:
        with self._next_request() as (child, folder):
            request = write_request(graph, samples, setup, folder)
            said = child.ask(folder, request | {"timed": timed, "watched": False})
            return _read_answer(child, said, folder, len(samples))

    @contextmanager
    def watch(self, graph: Graph, feeds: Feeds, setup: Setup) -> Iterator[Watched]:
        """Each result that the output hook saw. They stay on disk until they are read."""
        with self._next_request() as (child, folder):
            request = write_request(graph, [feeds], setup, folder)
            said = child.ask(folder, request | {"timed": False, "watched": True}) or {}
            child.new_log()
            results = [
                OpResult(op, variable, partial(_read_result, folder / f"result_{index}.npy"))
                for index, (op, variable) in enumerate(said.get("results", ()))
            ]
            path = folder / "watched.pdmodel"
            program = read_legacy_program(path.read_bytes(), "")[0] if path.exists() else None
            yield Watched(results, program)

    @contextmanager
    def _next_request(self) -> Iterator[tuple[_Child, Path]]:
        if self._child is None or self._child.life.done():
            self._child = _Child(self._process, Path(mkdtemp(dir=self._folder)))
        folder = self._child.new_folder()
        try:
            yield self._child, folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def close(self) -> None:
        if self._child is not None:
            self._child.dismissed = True
            wait([self._child.life])


@contextmanager
def open_predictor(process: PaddleProcess) -> Iterator[PredictorProcess]:
    with workspace() as folder:
        session = PredictorProcess(process, folder)
        try:
            yield session
        finally:
            session.close()


def _read_answer(child: _Child, said: dict[str, Any] | None, folder: Path, samples: int) -> Answer:
    if said is None:
        outcome = child.life.result()
        passes, stopped_in = read_passes(child.new_log())
        return Answer(outcome.ending, outcome.message, [], passes, stopped_in, None, outcome.stack)
    passes, stopped_in = read_passes(child.new_log())
    if "error" in said:
        require_room(folder)
        message = tidy_error(said["error"])
        return Answer("error", message, [], passes, stopped_in, None, stack_in(said["error"]))
    outputs = [read_arrays(folder / f"outputs_{index}.npz") for index in range(samples)]
    return Answer("done", "", outputs, passes, None, said["latency_ms"])


def _read_result(path: Path) -> Array:
    return from_paddle(np.load(path))
