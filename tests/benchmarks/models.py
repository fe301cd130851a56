"""The models that are measured, each made when it is first asked for."""

import importlib.util

import numpy as np

import explorer
from explorer.ir import Builder
from tests.benchmarks.measuring import Skipped, in_fresh_process
from tests.support.environment import corpus_path


class Models:
    def __init__(self, folder):
        self.folder = folder

    def named(self, name):
        """The folder of a public model, or of a `paddle.vision` one with random weights."""
        if name.startswith("ppocr"):
            if corpus_path() is None:
                raise Skipped("EXPLORER_CORPUS is not set")
            return corpus_path() / "models" / name
        if not (self.folder / name).exists():
            self.with_paddle("export", name, self.folder / name)
        return self.folder / name

    def require_paddle(self):
        if importlib.util.find_spec("paddle") is None:
            raise Skipped("Paddle is not installed")

    def with_paddle(self, *arguments):
        self.require_paddle()
        return in_fresh_process("paddle_side", *arguments)

    def layers(self, ops, width=16):
        """A stack of residual layers with about `ops` ops, on which most passes fire."""
        folder = self.folder / f"layers_{ops}_{width}"
        if not folder.exists():
            explorer.save(_layers(ops, width), folder / "inference.json")
        return folder


def _layers(ops, width):
    b, random = Builder(), np.random.default_rng(0)
    x = b.input("x", (4, width))
    values = random.standard_normal((width, width), np.float32) / np.float32(width**0.5)
    while len(b.graph) < ops:
        layer = {"struct_name": f"/Stage_{len(b.graph) // 200}/Layer_{len(b.graph)}/"}
        hidden = b.op("matmul", x, b.weight(f"w{len(b.graph)}", values), **layer)
        hidden = b.op("scale", hidden, b.op("full", value=0.9), **layer)
        bias = b.weight(f"b{len(b.graph)}", random.standard_normal(width, np.float32))
        hidden = b.op("relu", b.op("add", hidden, bias, **layer), **layer)
        x = b.op("tanh", b.op("subtract", x, hidden, **layer), **layer)
    return b.finish(x)
