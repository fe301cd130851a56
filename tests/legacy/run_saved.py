"""Run every PIR program in a folder in Paddle, and write the outputs beside it."""

import sys
from pathlib import Path

import numpy as np

if __name__ == "__main__":
    import paddle

    paddle.enable_static()
    folder = Path(sys.argv[1])
    feeds = dict(np.load(folder / "feeds.npz"))
    for path in sorted(folder.glob("*.json")):
        executor = paddle.static.Executor(paddle.CPUPlace())
        try:
            with paddle.static.scope_guard(paddle.static.Scope()):
                program, _, fetches = paddle.static.load_inference_model(
                    str(path.with_suffix("")), executor
                )
                tensors = executor.run(program, feeds, fetches, return_numpy=False)
                np.savez(path.with_suffix(".npz"), *map(np.array, tensors))
        except Exception as error:
            path.with_suffix(".error").write_text(str(error))
