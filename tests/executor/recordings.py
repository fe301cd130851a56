"""Results recorded from Paddle: compressed JSON, with arrays held exactly."""

import base64
import json
import lzma
from pathlib import Path

import numpy as np

FOLDER = Path(__file__).parent / "recorded"
KERNELS = FOLDER / "kernels.json.xz"
GPU_KERNELS = FOLDER / "gpu_kernels.json.xz"
DETECTION_KERNELS = FOLDER / "detection_kernels.json.xz"
RANDOM_KERNELS = FOLDER / "random_kernels.json.xz"
QUANTISERS = FOLDER / "quantisers.json.xz"
ONEDNN_QUANTISERS = FOLDER / "onednn_quantisers.json.xz"


def _encode(array):
    data = base64.b64encode(array.tobytes()).decode()
    return {"array": data, "dtype": array.dtype.name, "shape": array.shape}


def _decode(node):
    if "array" not in node:
        return node
    return np.frombuffer(base64.b64decode(node["array"]), node["dtype"]).reshape(node["shape"])


def write(path, recording):
    Path(path).write_bytes(lzma.compress(json.dumps(recording, default=_encode).encode()))


def read(path):
    return json.loads(lzma.decompress(Path(path).read_bytes()), object_hook=_decode)


def assert_close(actual, expected, tolerance):
    """Same type and shape. Floats may differ by `tolerance` times the largest finite value."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if expected.dtype.kind == "f":
        largest = float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
        np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * largest)
    else:
        np.testing.assert_array_equal(actual, expected)
