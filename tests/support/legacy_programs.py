"""The legacy programs that were recorded in tests/legacy, and the outputs of Paddle 2.6.2."""

from pathlib import Path

import numpy as np

_RECORDED = {}
for _name in ("recorded.npz", "recorded_detection.npz"):
    with np.load(Path(__file__).parents[1] / "legacy" / _name) as _file:
        _RECORDED |= _file

FEEDS = {"x": _RECORDED.pop("x")}
# The outputs of "random" can only be compared by their distribution.
NAMES = sorted({key.partition("/")[0] for key in _RECORDED} - {"random"})


def write_case(name, folder):
    """Write the program and its weights, and give the program's path."""
    for suffix in (".pdmodel", ".pdiparams"):
        if (content := _RECORDED.get(f"{name}/{suffix}")) is not None:
            (folder / f"{name}{suffix}").write_bytes(content.tobytes())
    return folder / f"{name}.pdmodel"


def recorded_outputs(name):
    return [_RECORDED[key] for key in sorted(_RECORDED) if key.startswith(f"{name}/out")]


def assert_as_recorded(name, outputs):
    expected = recorded_outputs(name)
    for index, (ours, theirs) in enumerate(zip(outputs, expected, strict=True)):
        where = f"output {index} of {name}"
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape), where
        if theirs.dtype.kind == "f":
            np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-5, err_msg=where)
        else:
            np.testing.assert_array_equal(ours, theirs, err_msg=where)
