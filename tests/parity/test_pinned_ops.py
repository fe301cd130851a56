"""Real Paddle honours pins by the recipe in the manual."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

MANUAL = Path(__file__).parents[2] / "CONTRIBUTING.md"

BEFORE = """
import json, os, explorer
from explorer.evaluate.drift import drift_between
from explorer.evaluate.outputs import SampleOutputs
graph = explorer.example("digits_cnn")
prefix = str(graph.sample_feeds.with_name("inference"))
trace = explorer.trace(graph, pins=["conv2d #20", "add #27", "pool2d #19"])
"""
AFTER = """
ops = program.global_block().ops
found = {
    "theirs": [op.name() for op in ops if op.attrs().get("mkldnn_data_type") == "bfloat16"],
    "ours": [row.op.name for row in trace.placements if row.precision == "bfloat16"],
    "simulated": trace.accuracy().overall.sqnr_db,
}
if paddle.base.core.supports_bfloat16():
    outputs = executor.run(program, feed=trace.samples.feeds[0], fetch_list=fetches)
    found["real"] = drift_between([trace.baseline.outputs(0)], [SampleOutputs(outputs)]).sqnr_db
print(json.dumps(found), flush=True)
os._exit(0)
"""


@pytest.mark.paddle
def test_the_recipe():
    recipe = re.findall(
        r"```python\n(import itertools.*?)```", MANUAL.read_text("utf-8"), re.DOTALL
    )
    script = BEFORE + recipe[0] + AFTER
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout.splitlines()[-1])
    assert found["theirs"] == found["ours"]
    if "real" not in found:
        pytest.skip("the placement agrees, but this CPU cannot run bf16")
    assert found["real"] == pytest.approx(found["simulated"], abs=0.1)
