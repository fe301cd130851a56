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
from paddle import inference

from .configure import configure, copy_out, read_feeds, run, save_outputs

_POLL_SECONDS = 0.002
_TIMING_SECONDS = 0.25
_FEWEST_TIMINGS, _MOST_TIMINGS = 5, 200


def main(job: None) -> None:
    """Never returns: the parent ends the process."""
    for number in itertools.count():
        folder = Path(str(number))
        while not (folder / "request.json").exists():
            time.sleep(_POLL_SECONDS)
        try:
            answer = _predict(json.loads((folder / "request.json").read_text()), folder)
        except (OSError, MemoryError):
            raise
        except Exception as error:
            answer = {"error": str(error) or type(error).__name__}
        sys.stderr.flush()
        (folder / "answer.part").write_text(json.dumps(answer))
        (folder / "answer.part").replace(folder / "answer.json")


def _predict(request: dict[str, Any], folder: Path) -> dict[str, Any]:
    config = configure(request)
    keeps_program = request["watched"] and request["files"][0].endswith(".pdmodel")
    predictor = (
        _create_keeping_program(config, folder)
        if keeps_program
        else inference.create_predictor(config)
    )
    print("predictor created", file=sys.stderr, flush=True)
    # Paddle 2 cannot hand over bfloat16, and the op after an unseen one would get its error.
    is_readable = request["target"] != "bf16" or hasattr(inference.DataType, "BFLOAT16")
    results = _record_results(predictor, folder) if request["watched"] and is_readable else []
    for index in range(request["samples"]):
        feeds = read_feeds(request, folder, index)
        run(predictor, feeds)
        save_outputs(predictor, request, folder / f"outputs_{index}.npz")
    latency = _latency_ms(predictor, feeds) if request["timed"] else None
    return {"latency_ms": latency, "results": results}


def _create_keeping_program(config: Any, folder: Path) -> Any:
    """Leaves the program after the last legacy pass in `watched.pdmodel`."""
    names = config.pass_builder().all_passes()
    config.switch_ir_debug(True)
    config.set_optim_cache_dir(str(folder))
    predictor = inference.create_predictor(config)
    if names:
        (folder / f"{names[-1]}.pdmodel").rename(folder / "watched.pdmodel")
    return predictor


def _record_results(predictor: Any, folder: Path) -> list[tuple[str, str]]:
    """The op and the variable of each `result_N.npy`, in the order in which they are made."""
    results: list[tuple[str, str]] = []

    def keep(op: str, variable: str, _: Any) -> None:
        # The hook's own tensor is in oneDNN's layout. A nested block's variables have no handle.
        try:
            array = copy_out(predictor, variable)
        except Exception:
            return
        np.save(folder / f"result_{len(results)}.npy", array)
        results.append((op, variable))

    predictor.register_output_hook(keep)
    return results


def _latency_ms(predictor: Any, feeds: dict[str, Any]) -> float:
    times = [run(predictor, feeds) for _ in range(_FEWEST_TIMINGS)]
    while sum(times) < _TIMING_SECONDS and len(times) < _MOST_TIMINGS:
        times.append(run(predictor, feeds))
    return statistics.median(times) * 1000
