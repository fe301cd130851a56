"""Runs programs in Paddle's predictor, one for each folder `0`, `1`, ... that gains a request."""

from __future__ import annotations

import itertools
import json
import statistics
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

_POLL_SECONDS = 0.002
_TIMING_SECONDS = 0.5
_FEWEST_TIMINGS, _MOST_TIMINGS = 5, 200


def main(job: None) -> None:
    """Never returns: the parent ends the process."""
    for number in itertools.count():
        folder = Path(str(number))
        while not (folder / "request.json").exists():
            time.sleep(_POLL_SECONDS)
        try:
            answer = _predict(json.loads((folder / "request.json").read_text()), folder)
        except Exception as error:
            answer = {"error": str(error) or type(error).__name__}
        sys.stderr.flush()
        (folder / "answer.part").write_text(json.dumps(answer))
        (folder / "answer.part").replace(folder / "answer.json")


def _predict(request: dict[str, Any], folder: Path) -> dict[str, Any]:
    predictor = _create(request)
    print("predictor created", file=sys.stderr, flush=True)
    names = request["outputs"]
    if not set(names) <= set(predictor.get_output_names()):
        names = predictor.get_output_names()
    for index in range(request["samples"]):
        with np.load(folder / f"feeds_{index}.npz") as stored:
            feeds = {name: stored[f"arr_{i}"] for i, name in enumerate(request["inputs"])}
        _run(predictor, feeds)
        outputs = [predictor.get_output_handle(name).copy_to_cpu() for name in names]
        np.savez(folder / f"outputs_{index}.npz", *outputs)
    return {"latency_ms": _latency_ms(predictor, feeds) if request["timed"] else None}


def _create(request: dict[str, Any]) -> Any:
    from paddle import inference

    config = inference.Config(*request["files"])
    config.disable_gpu()
    config.enable_mkldnn()
    if request["bf16"]:
        config.enable_mkldnn_bfloat16()
    for name in request["deleted"]:
        config.delete_pass(name)
    return inference.create_predictor(config)


def _run(predictor: Any, feeds: dict[str, Any]) -> float:
    """Gives the seconds that the run took. Feeds are copied each time: ops may overwrite them."""
    for name in predictor.get_input_names():
        predictor.get_input_handle(name).copy_from_cpu(feeds[name])
    start = time.perf_counter()
    predictor.run()
    return time.perf_counter() - start


def _latency_ms(predictor: Any, feeds: dict[str, Any]) -> float:
    times = [_run(predictor, feeds) for _ in range(_FEWEST_TIMINGS)]
    while sum(times) < _TIMING_SECONDS and len(times) < _MOST_TIMINGS:
        times.append(_run(predictor, feeds))
    return statistics.median(times) * 1000
