"""Record the ops of detectors and decoders, and the random ops, from Paddle 3.3.1.

python -m tests.executor.record_detection_kernels
"""

import tempfile
from pathlib import Path

import paddle

from tests.executor import recordings
from tests.executor.detection_cases import CASES, RANDOM_CASES
from tests.executor.record_kernels import record

if __name__ == "__main__":
    paddle.enable_static()
    paddle.seed(0)
    files = {recordings.DETECTION_KERNELS: CASES, recordings.RANDOM_KERNELS: RANDOM_CASES}
    with tempfile.TemporaryDirectory() as folder:
        for path, cases in files.items():
            recordings.write(path, {c: record(c, [], Path(folder, "case.json")) for c in cases})
