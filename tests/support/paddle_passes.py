"""Paddle's own passes, run in a child process because they can crash one."""

import gc
import json
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

_UNSAVED_ATTRS = ("inputs_index", "inputs_scale")
_SECONDS_PER_JOB = 120


class Dumps(NamedTuple):
    """The graph after each pass that Paddle survived, and what ended the run early, if anything."""

    graphs: list
    failure: str | None


class PaddlePasses:
    """One worker that imports Paddle once. Use it in a `with` statement."""

    def __init__(self):
        self._worker = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self._worker is not None:
            self._worker.communicate()
            self._worker = None

    def run(self, graph, names):
        from explorer.formats.pir_writer import write_program

        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "start.json").write_bytes(write_program(graph))
            # The passes read no weights but quantisation scales.
            vectors = {key: w for key, w in graph.weights.items() if w.ndim <= 1}
            np.savez(folder / "weights.npz", *vectors.values())
            self._ask({"folder": name, "passes": list(names), "weights": list(vectors)})
            graphs = [_read_dump(folder, i) for i in range(len(list(folder.glob("*.done"))))]
            error = folder / "error.txt"
            failure = error.read_text() if error.exists() else "crashed"
        return Dumps(graphs, None if len(graphs) == len(names) else failure)

    def _ask(self, job):
        if self._worker is None:
            self._worker = subprocess.Popen(
                [sys.executable, __file__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                text=True,
            )
            assert self._worker.stdout.readline() == "ready\n", "Paddle did not start"
        print(json.dumps(job), file=self._worker.stdin, flush=True)
        if not self._worker.stdout.readline():
            self.__exit__()


def _read_dump(folder, index):
    from explorer.formats.pir_reader import read_program

    graph = read_program((folder / f"{index}.json").read_bytes(), "paddle")
    for op, unsaved in zip(graph, json.loads((folder / f"{index}.done").read_text()), strict=True):
        op.attrs = {**op.attrs, **unsaved}
    return graph


def _walk(block):
    for op in block.ops:
        yield op
        for nested in op.blocks():
            yield from _walk(nested)


def _unsaved_attrs(op):
    return {name: op.attrs()[name] for name in _UNSAVED_ATTRS if op.has_attr(name)}


def _run_job(paddle, job):
    folder, scope = Path(job["folder"]), paddle.static.Scope()
    try:
        program = paddle.static.Program()
        paddle.base.core.deserialize_pir_program(str(folder / "start.json"), program)
        with np.load(folder / "weights.npz") as weights:
            for name, array in zip(job["weights"], weights.values(), strict=True):
                scope.var(name).get_tensor().set(array, paddle.CPUPlace())
        for index, name in enumerate(job["passes"]):
            manager = paddle.pir.PassManager(4)
            manager.add_pass(name, {"__param_scope__": scope})
            manager.run(program)
            paddle.base.core.serialize_pir_program(program, str(folder / f"{index}.json"))
            unsaved = [_unsaved_attrs(op) for op in _walk(program.global_block())]
            (folder / f"{index}.done").write_text(json.dumps(unsaved))
    except Exception as error:
        (folder / "error.txt").write_text(f"{type(error).__name__}: {error}")


def _start_paddle():
    import paddle

    paddle.disable_signal_handler()
    paddle.enable_static()
    # The oneDNN dialect is registered only once an executor has run something.
    with paddle.static.program_guard(paddle.static.Program()):
        paddle.static.Executor(paddle.CPUPlace()).run(fetch_list=[paddle.ones([1])])
    # A fork that collected the executor would wait on threads that it does not have.
    gc.collect()
    gc.freeze()
    return paddle


def _serve():
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    paddle = _start_paddle()
    print("ready", file=replies, flush=True)
    for line in sys.stdin:
        # A fork takes the crash, which saves importing Paddle again.
        if not hasattr(os, "fork"):
            _run_job(paddle, json.loads(line))
        elif child := os.fork():
            os.waitpid(child, 0)
        else:
            signal.alarm(_SECONDS_PER_JOB)
            _run_job(paddle, json.loads(line))
            os._exit(0)
        print("done", file=replies, flush=True)
    os._exit(0)


if __name__ == "__main__":
    _serve()
