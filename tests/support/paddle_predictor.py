"""Runs saved models in Paddle's predictor, in a child process, with a log of constant folding."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np


def predict(folders):
    """Each folder has `model.json` and `feeds.npz`. It gains `run.log`, and then `outputs.npz`."""
    command = [sys.executable, __file__, *map(str, folders)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr[-2000:]


def _predict(inference, folder):
    os.dup2(os.open(folder / "run.log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 1)
    os.dup2(os.open(folder / "errors.txt", os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 2)
    config = inference.Config(str(folder / "model.json"), str(folder / "model.pdiparams"))
    config.disable_gpu()
    config.disable_mkldnn()
    config.enable_custom_passes([], True)
    config.delete_pass("common_subexpression_elimination_pass")
    config.switch_ir_debug(True, ["constant_folding_pass"])
    predictor = inference.create_predictor(config)
    with np.load(folder / "feeds.npz") as feeds:
        for name in predictor.get_input_names():
            predictor.get_input_handle(name).copy_from_cpu(feeds[name])
    predictor.run()
    handles = map(predictor.get_output_handle, predictor.get_output_names())
    np.savez(folder / "outputs.npz", *(handle.copy_to_cpu() for handle in handles))


def _main():
    from paddle import inference

    for name in sys.argv[1:]:
        # A fork takes the crash, which saves importing Paddle again.
        if child := os.fork():
            os.waitpid(child, 0)
            continue
        try:
            _predict(inference, Path(name))
        except Exception as error:
            print(error, file=sys.stderr, flush=True)
        finally:
            os._exit(0)


if __name__ == "__main__":
    _main()
