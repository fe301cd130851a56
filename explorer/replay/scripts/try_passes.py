"""Applies passes to one program after another, until a given pass fails on one of them."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import paddle


def main(job: dict[str, Any]) -> None:
    """`place.json` says how far it got, since a crash leaves no result."""
    paddle.enable_static()
    executor = paddle.static.Executor(paddle.CPUPlace())
    # The oneDNN dialect is registered only once an executor has run something.
    executor.run(fetch_list=[paddle.ones([1])])
    for number in range(job["first"], job["count"]):
        name = None
        try:
            _note(number, None)
            program, _, _ = paddle.static.load_inference_model(f"./{number}", executor)
            for name in job["passes"]:
                _note(number, name)
                manager = paddle.pir.PassManager(4)
                manager.add_pass(name, {"__param_scope__": paddle.static.global_scope()})
                manager.run(program)
        except Exception:
            if name == job["passes"][-1]:
                raise


def _note(number: int, name: str | None) -> None:
    Path("partial").write_text(json.dumps([number, name]))
    Path("partial").replace("place.json")
