"""One child process that runs program after program, and is started again when it dies."""

from __future__ import annotations

import json
import shutil
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import numpy as np

from explorer.executor.interpreter import Feeds
from explorer.formats.files import save
from explorer.formats.locate import WEIGHTS_SUFFIX
from explorer.ir import Array, Graph, TensorType
from explorer.ir.legacy import is_legacy
from explorer.ir.traits import PARAMETER
from explorer.ir.types import BFLOAT16
from explorer.predictor.answer import Answer, Settings, read_passes
from explorer.progress import pulse
from explorer.replay.process import SCRIPTS, PaddleProcess, ScriptResult, tidy_error, workspace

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
        self, graph: Graph, samples: Sequence[Feeds], settings: Settings, timed: bool = False
    ) -> Answer:
        if self._child is None or self._child.life.done():
            self._child = _Child(self._process, Path(mkdtemp(dir=self._folder)))
        child, folder = self._child, self._child.new_folder()
        try:
            request = _write_request(graph, samples, folder) | settings._asdict()
            said = child.ask(folder, request | {"timed": timed})
            return _read_answer(child, said, folder, len(samples))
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


def with_a_weight(graph: Graph) -> Graph:
    """Paddle 3.0's predictor cannot load a program that has none, so it gets one that is unread."""
    if any(op.name == PARAMETER and op.attrs.get("persistable") != [False] for op in graph):
        return graph
    twin = graph.copy()
    weight = twin.weights["unread"] = np.zeros(1, np.float32)
    attrs = {"parameter_name": "unread", "persistable": [True]}
    state = twin.new_op(PARAMETER, (), attrs, [TensorType.of(weight)], twin.block)
    twin.insert(state, next(iter(twin.block), None))
    return twin


def _write_request(graph: Graph, samples: Sequence[Feeds], folder: Path) -> dict[str, Any]:
    # Arrays go by position, since an input may have any name.
    for index, feeds in enumerate(samples):
        arrays = (np.asarray(feeds[name], order="C") for name in graph.inputs)
        np.savez(folder / f"feeds_{index}.npz", *arrays)
    return {
        "files": [str(path) for path in _model_files(graph, folder)],
        "inputs": list(graph.inputs),
        "outputs": graph.output_names,
        "samples": len(samples),
    }


def _model_files(graph: Graph, folder: Path) -> list[Path]:
    """What `Config` takes. A legacy program cannot be written, so Paddle reads the user's own."""
    if not is_legacy(graph):
        program = save(with_a_weight(graph), folder / "inference.json")
        return [program, program.with_suffix(WEIGHTS_SUFFIX)]
    program, *weights = graph.sources
    if len(weights) == 1 and weights[0].name not in graph.weights:
        return [program, *weights]
    shutil.copyfile(program, folder / "__model__")
    for path in weights:
        shutil.copyfile(path, folder / path.name)
    return [folder]


def _read_answer(child: _Child, said: dict[str, Any] | None, folder: Path, samples: int) -> Answer:
    if said is None:
        outcome = child.life.result()
        return Answer(outcome.ending, outcome.message, [], *read_passes(child.new_log()))
    passes, stopped_in = read_passes(child.new_log())
    if "error" in said:
        message = tidy_error(said["error"]).removeprefix("In user code: ")
        return Answer("error", message, [], passes, stopped_in)
    outputs = [_read_arrays(folder / f"outputs_{index}.npz") for index in range(samples)]
    return Answer("done", "", outputs, passes, None, said["latency_ms"])


def _read_arrays(path: Path) -> list[Array]:
    with np.load(path) as stored:
        arrays = [stored[f"arr_{index}"] for index in range(len(stored))]
    # Paddle hands bfloat16 over as uint16.
    return [array.view(BFLOAT16) if array.dtype == np.uint16 else array for array in arrays]
