"""Run saved programs in Paddle, in a process of its own because Paddle can crash one."""

import subprocess
import sys
from pathlib import Path

import numpy as np


def run_in_paddle(program, feeds, passes=()):
    """The outputs of `program` after Paddle's own `passes`. Writes beside the program."""
    np.savez(program.with_suffix(".feeds.npz"), **feeds)
    command = [sys.executable, __file__, program, *passes]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr[-2000:]
    with np.load(program.with_suffix(".outputs.npz")) as outputs:
        return list(outputs.values())


def main(path, passes):
    import paddle

    paddle.enable_static()
    executor = paddle.static.Executor(paddle.CPUPlace())
    program, _, fetches = paddle.static.load_inference_model(str(path.with_suffix("")), executor)
    for name in passes:
        manager = paddle.pir.PassManager(4)
        manager.add_pass(name, {"__param_scope__": paddle.static.global_scope()})
        manager.run(program)
    outputs = executor.run(program, dict(np.load(path.with_suffix(".feeds.npz"))), fetches)
    np.savez(path.with_suffix(".outputs.npz"), *outputs)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
