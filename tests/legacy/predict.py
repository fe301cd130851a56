"""Runs legacy programs in the real predictor of whichever Paddle runs this file.

It shares no code with the replay, whose reference it is.
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np


def predict(python, jobs, x, folder):
    """For each (program, target): the predictor's last program, and its outputs or None.

    The target "none" runs oneDNN's kernels on the program as it is.
    """
    np.save(folder / "x.npy", x)
    (folder / "jobs.json").write_text(json.dumps([(str(path), target) for path, target in jobs]))
    command = [python, __file__]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr[-2000:]
    results = [folder / str(number) for number in range(len(jobs))]
    return [(each / "last.pdmodel", _outputs(each / "outputs.npz")) for each in results]


def _outputs(path):
    if not path.exists():
        return None
    with np.load(path) as stored:
        return list(stored.values())


def _run(program, target, folder):
    from paddle import inference

    config = inference.Config(program, str(Path(program).with_suffix(".pdiparams")))
    if target != "cpu":
        config.enable_mkldnn()
    elif config.mkldnn_enabled():
        config.disable_mkldnn()
    if target == "int8":
        config.enable_mkldnn_int8()
    if target == "none":
        config.pass_builder().set_passes([])
    names = config.pass_builder().all_passes()
    # This writes the program after each pass. `enable_save_optim_model` would drop attributes.
    config.switch_ir_debug(True)
    config.set_optim_cache_dir(str(folder))
    predictor = inference.create_predictor(config)
    if names:
        (folder / f"{names[-1]}.pdmodel").rename(folder / "last.pdmodel")
    predictor.get_input_handle("x").copy_from_cpu(np.load("x.npy"))
    try:
        predictor.run()
    except (ValueError, RuntimeError) as error:
        print(error, file=sys.stderr)
        return
    handles = map(predictor.get_output_handle, predictor.get_output_names())
    np.savez(folder / "outputs.npz", *(handle.copy_to_cpu() for handle in handles))


if __name__ == "__main__":
    for index, job in enumerate(json.loads(Path("jobs.json").read_text())):
        Path(str(index)).mkdir()
        _run(*job, Path(str(index)))
