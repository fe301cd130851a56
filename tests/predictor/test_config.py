"""A caller's `Config`. Paddle stays out of the tests' process, so a child holds each one."""

import json
import subprocess
import sys

import pytest

import explorer

pytestmark = pytest.mark.paddle

SCRIPT = """
import json, sys, explorer
from paddle.inference import Config
from explorer.predictor.config import read_config

class WithTensorRT(Config):
    def tensorrt_engine_enabled(self):
        return True

def made(files, *calls, kind=Config):
    config = kind(*files)
    for name, *arguments in calls:
        getattr(config, name)(*arguments)
    return config

def refusal(config):
    try:
        read_config(config)
    except explorer.ExplorerError as error:
        return str(error)

pir, legacy = json.loads(sys.argv[1])
deleting = made(pir, ["enable_mkldnn"], ["delete_pass", "conv2d_bn_onednn_fuse_pass"])
before = deleting.summary()
trace = explorer.trace(deleting)
engine = explorer.trace(made(pir, ["disable_mkldnn"], kind=WithTensorRT))
setups = [
    made(legacy, ["disable_glog_info"], ["enable_mkldnn"], ["delete_pass", "fc_fuse_pass"]),
    made(legacy, ["enable_mkldnn"], ["enable_mkldnn_int8"]),
    made(pir, ["enable_custom_passes", ["identity_op_clean_pass"], True]),
]
print(json.dumps({
    "passes": [run.name for run in trace.history.runs],
    "is_unchanged": deleting.summary() == before,
    "engine": [engine.outcome, engine.notes, len(engine.steps)],
    "setups": [read_config(each).setup[:3] for each in setups],
    "refusals": [refusal(Config()), refusal(made(pir, ["enable_memory_optim"]))],
}))
"""


@pytest.fixture(scope="module")
def seen():
    files = [[*map(str, explorer.example(n).sources)] for n in ("digits_cnn", "digits_int8_legacy")]
    command = [sys.executable, "-c", SCRIPT, json.dumps(files)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    assert done.returncode == 0, done.stderr[-2000:]
    return json.loads(done.stdout.splitlines()[-1])


def test_a_config_gives_its_files_and_its_deleted_passes_and_is_left_alone(seen):
    assert "onednn_placement_pass" in seen["passes"]
    assert "conv2d_bn_onednn_fuse_pass" not in seen["passes"]
    assert seen["is_unchanged"]


def test_each_set_up_is_read(seen):
    assert seen["setups"] == [
        ["onednn", ["fc_fuse_pass"], None],
        ["int8", [], None],
        ["onednn", [], ["identity_op_clean_pass"]],
    ]


def test_another_engine_is_named_and_the_passes_still_run(seen):
    outcome, notes, steps = seen["engine"]
    assert (outcome, steps > 0) == ("warn", True)
    assert any("TensorRT" in note for note in notes)


def test_a_config_that_cannot_work_is_refused_with_the_cause(seen):
    empty, broken = seen["refusals"]
    assert "has no model" in empty
    assert "memory_optimize_pass" in broken
