"""Record the GPU ops that Paddle 3.3.1 can also run on a CPU. The norms need AVX-512.

python -m tests.executor.record_gpu_kernels
"""

import tempfile
from pathlib import Path

import paddle

from tests.executor import recordings
from tests.executor.record_kernels import record

LAYER_NORM = "C.fused_bias_residual_layernorm(x, {}, v, wb, 0.01, 2.0, 2, -1.0, 0, 0.0, 0.0)[:{}]"
RMS_NORM = "C.fused_rms_norm_quant(x, {}, v, {}, 0.01, 2, -1.0, 0, 0.0, 0.0)[:{}]"
CASES = [
    *(LAYER_NORM.format(operands, 2) for operands in ("None, y", "wvar, y")),
    *(LAYER_NORM.format(operands, 1) for operands in ("None, None", "wvar, None")),
    RMS_NORM.format("None, None", "None", 1),
    RMS_NORM.format("wvar, None", "wb", 1),
    RMS_NORM.format("wvar, y", "wb", 2),
    "C.swiglu(x, y)",
    "C.swiglu(x, None)",
    "C.linear_v2(x, wm, wb, False)",
    "C.linear_v2(x, wm, wb, True)",
    "C.linear_v2(x, wm, wb[:1], False)",
]

if __name__ == "__main__":
    paddle.enable_static()
    with tempfile.TemporaryDirectory() as folder:
        recording = {case: record(case, [], Path(folder, "case.json")) for case in CASES}
    recordings.write(recordings.GPU_KERNELS, recording)
