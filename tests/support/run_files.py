"""Runs model files in Paddle's predictor, as a user would, with nothing of the explorer's."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np


def run_files(programs, feeds, python=sys.executable):
    """For each program, its outputs as lists, or else Paddle's error."""
    command = [str(python), __file__, str(feeds), *map(str, programs)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr[-2000:]
    return json.loads(done.stdout.splitlines()[-1])


def _outputs(inference, program, feeds):
    config = inference.Config(program, str(Path(program).with_suffix(".pdiparams")))
    config.disable_glog_info()
    try:
        predictor = inference.create_predictor(config)
        for name in predictor.get_input_names():
            predictor.get_input_handle(name).copy_from_cpu(feeds[name])
        predictor.run()
    except Exception as error:
        return str(error)
    handles = map(predictor.get_output_handle, predictor.get_output_names())
    return [handle.copy_to_cpu().tolist() for handle in handles]


if __name__ == "__main__":
    # Once Paddle 2 is imported, reading a compressed file crashes.
    given = dict(np.load(sys.argv[1]))
    from paddle import inference

    print(json.dumps([_outputs(inference, program, given) for program in sys.argv[2:]]))
