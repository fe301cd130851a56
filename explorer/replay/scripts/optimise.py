"""Builds a predictor that prints its program around some passes, and keeps what it folded."""

from __future__ import annotations

import contextlib
import json
import os
import re
from pathlib import Path
from typing import Any

import numpy as np
from paddle import inference

from .configure import configure, copy_out, read_feeds, run, save_outputs
from .launch import OUTPUT
from .saving import newest_version

_LAYOUT = "pd_op.onednn_to_paddle_layout"


def main(job: dict[str, Any]) -> dict[str, Any]:
    if job["version"] > (newest := newest_version()):
        return {"reads": newest}
    config = configure(job)
    config.switch_ir_debug(True, job["printed"])
    predictor = inference.create_predictor(config)
    os.write(2, b"\npredictor created\n")
    _save_folded(predictor)
    if not job["samples"]:
        return {}
    copies = _watch_layouts(predictor)
    run(predictor, read_feeds(job, Path(), 0))
    save_outputs(predictor, job, Path("outputs_0.npz"))
    return {"copying": [number for number, copied in copies.items() if copied]}


def _save_folded(predictor: Any) -> None:
    """The pass drops a constant that it folded again, so those have no values."""
    printed = Path(OUTPUT).read_bytes()
    arrays = {}
    for name in map(bytes.decode, set(re.findall(rb"constant_folding@_\d+", printed))):
        with contextlib.suppress(Exception):
            arrays[name] = copy_out(predictor, name)
    np.savez("folded.npz", *arrays.values())
    Path("folded.json").write_text(json.dumps(list(arrays)))


def _watch_layouts(predictor: Any) -> dict[int, bool]:
    """For each layout op, by its number in its block: whether it always gave a copy."""
    read: dict[str, int] = {}
    copies: dict[int, bool] = {}

    def before(op: str, _: str, tensor: Any) -> None:
        if op.startswith(_LAYOUT):
            read[op] = tensor.data_ptr()

    def after(op: str, _: str, tensor: Any) -> None:
        if op in read:
            number = int(op.rpartition(":")[2])
            copies[number] = copies.get(number, True) and tensor.data_ptr() != read[op]

    predictor.register_input_hook(before)
    predictor.register_output_hook(after)
    return copies
