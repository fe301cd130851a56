"""Builds a oneDNN predictor for a tiny model, so that Paddle logs the passes that it runs."""

from __future__ import annotations

import paddle


def main(_: None) -> None:
    paddle.enable_static()
    with paddle.static.program_guard(paddle.static.Program(), paddle.static.Program()):
        x = paddle.static.data("x", [1, 2])
        y = x + paddle.static.create_parameter([2], "float32")
        executor = paddle.static.Executor(paddle.CPUPlace())
        executor.run(paddle.static.default_startup_program())
        paddle.static.save_inference_model("./tiny", [x], [y], executor)
    config = paddle.inference.Config("tiny.json", "tiny.pdiparams")
    config.enable_mkldnn()
    paddle.inference.create_predictor(config)
