"""Paddle's half of each comparison, in a process of its own."""

import json
import os
import sys

import numpy as np
import paddle

from tests.benchmarks.measuring import seconds

IMAGE = (1, 3, 224, 224)


def export(name, folder):
    paddle.seed(0)
    model = getattr(paddle.vision.models, name)()
    model.eval()
    spec = paddle.static.InputSpec([None, *IMAGE[1:]], "float32", "x")
    paddle.jit.save(model, f"{folder}/inference", input_spec=[spec])
    np.savez(f"{folder}/feeds.npz", x=np.random.default_rng(0).standard_normal(IMAGE, np.float32))


def load(folder):
    paddle.enable_static()
    executor = paddle.static.Executor(paddle.CPUPlace())
    return executor, *paddle.static.load_inference_model(f"{folder}/inference", executor)


def passes(folder, names):
    executor, program, *_ = load(folder)
    # The oneDNN dialect is registered only once an executor has run something.
    with paddle.static.program_guard(paddle.static.Program()):
        executor.run(fetch_list=[paddle.ones([1])])

    def run(copy):
        manager = paddle.pir.PassManager(4)
        for name in names.split(","):
            manager.add_pass(name, {})
        manager.run(copy)
        assert "onednn_op.quantize" in {op.name() for op in copy.global_block().ops}

    return seconds(run, program.clone, repeats=3)


def execute(folder):
    executor, program, _, outputs = load(folder)
    feeds = dict(np.load(f"{folder}/feeds.npz"))
    return seconds(lambda _: executor.run(program, feed=feeds, fetch_list=outputs))


if __name__ == "__main__":
    job = {"export": export, "passes": passes, "execute": execute}[sys.argv[1]]
    print(json.dumps(job(*sys.argv[2:])), flush=True)
    os._exit(0)
