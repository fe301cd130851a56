"""Builds and runs a predictor. A request has the model's `files` and the fields of a `Setup`."""

from __future__ import annotations

import time
from pathlib import Path
from typing import Any

import numpy as np


def configure(request: dict[str, Any]) -> Any:
    from paddle import inference

    config = inference.Config(*request["files"])
    config.disable_gpu()
    target, listed = request["target"], request["listed"]
    if target not in ("cpu", "gpu"):
        config.enable_mkldnn()
    elif config.mkldnn_enabled():
        config.disable_mkldnn()
    if target == "bf16":
        config.enable_mkldnn_bfloat16()
    if target == "int8":
        config.enable_mkldnn_int8()
    if request["onednn_ops"]:
        config.set_mkldnn_op(set(request["onednn_ops"]))
    if request["bf16_ops"]:
        config.set_bfloat16_op(set(request["bf16_ops"]))
    if listed is not None:
        kept = [name for name in listed if name not in request["deleted"]]
        if any(name.endswith(".json") for name in request["files"]):
            config.enable_custom_passes(kept, True)
        else:
            config.pass_builder().set_passes(kept)
    for name in request["deleted"]:
        config.delete_pass(name)
        # Paddle 3 takes it off the legacy list only when a predictor is built.
        config.pass_builder().delete_pass(name)
    return config


def read_feeds(request: dict[str, Any], folder: Path, index: int) -> dict[str, Any]:
    with np.load(folder / f"feeds_{index}.npz") as stored:
        return {name: stored[f"arr_{i}"] for i, name in enumerate(request["inputs"])}


def run(predictor: Any, feeds: dict[str, Any]) -> float:
    """Gives the seconds that the run took. Feeds are copied each time: ops may overwrite them."""
    for name in predictor.get_input_names():
        predictor.get_input_handle(name).copy_from_cpu(feeds[name])
    start = time.perf_counter()
    predictor.run()
    return time.perf_counter() - start


def save_outputs(predictor: Any, request: dict[str, Any], path: Path) -> None:
    names = request["outputs"]
    if not set(names) <= set(predictor.get_output_names()):
        names = predictor.get_output_names()
    # Not `copy_out`: an output is judged as the user gets it.
    np.savez(path, *(predictor.get_output_handle(name).copy_to_cpu() for name in names))


def copy_out(predictor: Any, variable: str) -> Any:
    """Paddle 3 packs bfloat16 into the first half of a float32 array. It comes back as uint16."""
    handle = predictor.get_output_handle(variable)
    array = handle.copy_to_cpu()
    if handle.type().name == "BFLOAT16":
        return array.reshape(-1).view(np.uint16)[: array.size].reshape(array.shape)
    return array
