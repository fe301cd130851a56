"""The script that shows a fault of the predictor with Paddle alone."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from importlib.resources import files
from string import Template

from explorer.replay.predictor.answer import Settings
from explorer.replay.script import Script

_BODY = """\
import numpy as np
from paddle import __version__, inference

FAULT = (
$fault)
DELETED_PASSES = $deleted
BF16 = $bf16
ALLOWED = $allowed  # the error that rounding explains, for each output in expected.npz
HERE = Path(__file__).resolve().parent


def run():
    weights = HERE / "inference.pdiparams"
    weights = str(weights) if weights.stat().st_size else ""
    config = inference.Config(str(HERE / "inference.json"), weights)
    config.disable_glog_info()
    config.disable_gpu()
    config.enable_mkldnn()
    if BF16:
        config.enable_mkldnn_bfloat16()
    for name in DELETED_PASSES:
        config.delete_pass(name)
    predictor = inference.create_predictor(config)
    for name, array in np.load(HERE / "feeds.npz").items():
        predictor.get_input_handle(name).copy_from_cpu(array)
    predictor.run()
    names = np.load(HERE / "expected.npz").files
    return [predictor.get_output_handle(name).copy_to_cpu() for name in names]


def main():
    print(f"Paddle {__version__}. {FAULT}\\nOptimising and running.", flush=True)
    try:
        outputs = run()
    except Exception as problem:
        if "serialize_deserialize" in str(problem):
            print(f"Cannot tell: this Paddle does not load the program. {problem}")
            return 2
        print(f"Fault: the predictor throws. {problem}")
        return 1
    for found, wanted, allowed in zip(outputs, np.load(HERE / "expected.npz").values(), ALLOWED):
        if found.shape != wanted.shape:
            print(f"Fault: an output has the shape {found.shape} in place of {wanted.shape}.")
            return 1
        if not np.allclose(found, wanted, rtol=0, atol=allowed, equal_nan=True):
            error = np.abs(found.astype("float64") - wanted).max()
            print(f"Fault: an output is off by {error:.3g}, where rounding explains {allowed}.")
            return 1
    print("No fault: the predictor gives the expected outputs.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
"""


def predictor_script(fault: str, settings: Settings, allowed: Sequence[float]) -> Script:
    """It compares with the executor's outputs: a faulty kernel may spoil an unoptimised run too."""
    # Names reach the script only as string literals, so none can become code.
    lines = textwrap.wrap(fault, 84, drop_whitespace=False, break_on_hyphens=False)
    head = (files("explorer.replay") / "templates" / "head.txt").read_text(encoding="utf-8")
    body = Template(_BODY).substitute(
        fault="".join(f"    {line!a}\n" for line in lines),
        deleted=ascii(list(map(str, settings.deleted))),
        bf16=settings.bf16,
        allowed=[float(f"{min(each, 1e300):.3g}") for each in allowed],
    )

    class Written(Script):
        @property
        def text(self) -> str:
            return head + body

    return Written("predictor", fault)
