"""Writes the programs of docs/paddle-faults.md, a folder each: `python assets/faults.py faults`."""

import sys
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import explorer
from explorer import ir
from explorer.building import Maker
from explorer.executor.registry import KERNELS
from explorer.formats.legacy.writer import write_legacy_program
from explorer.formats.params import write_params
from explorer.fuzz.legacy import legacy_graph
from explorer.ir import Graph, Value

LINES = Path(__file__).with_suffix(".txt").read_text(encoding="utf-8").splitlines()
PROGRAMS = dict(line.split(": ", 1) for line in LINES if line and not line.startswith("#"))


class Words:
    """What a line of faults.txt may call, besides the ops."""

    def __init__(self, name: str) -> None:
        self.builder = ir.Builder(name)
        self.maker = Maker(self.builder.graph, self.builder.add, self.builder.weight)
        self.random = np.random.default_rng(0)

    def op(self, name: str, /, *operands: Any, **attrs: Any) -> Value:
        return self.maker.make(name, operands, attrs).output

    def x(self, *shape: int, dtype: str = "float32") -> Value:
        return self.builder.input(f"x{len(self.builder.graph.inputs) or ''}", shape, dtype)

    def w(self, *shape: int, dtype: str = "float32") -> Value:
        return self.maker.weight(self.random.normal(size=shape), "w", dtype)

    def levels(self, *shape: int, dtype: str = "float32") -> Value:
        return self.maker.weight(self.random.integers(-127, 128, shape), "levels", dtype)

    def conv(self, x: Value, *filters: int, kind: str = "conv2d", **attrs: Any) -> Value:
        return self.op(kind, x, self.w(*filters, dtype=str(x.dtype)), **attrs)

    def deconv(self, x: Value, *filters: int, **attrs: Any) -> Value:
        return self.conv(x, *filters, kind="conv2d_transpose", **attrs)

    def bn(self, x: Value, channels: int, **attrs: Any) -> Value:
        return self.op("batch_norm_", x, *self.random.uniform(0.5, 2, (4, channels)), **attrs)

    def fc(self, x: Value) -> Value:
        weight, bias = (self.w(*shape, dtype=str(x.dtype)) for shape in ((4, 5), (5,)))
        return self.op("add", self.op("matmul", x, weight), bias)

    def q(self, x: Value, scale: float = 4.0, kind: str = "quantize_linear") -> Value:
        settings = (self.maker.weight([each], "scale") for each in (scale, 0.0))
        return self.op(kind, x, *settings, quant_axis=-1, qmin=-128, qmax=127)

    def dq(self, x: Value, scale: float = 4.0) -> Value:
        return self.q(x, scale, "dequantize_linear")

    def part(self, parts: Value) -> Value:
        return self.op("builtin.split", parts)

    def twice(self, x: Value, body: Callable[[Value], Value]) -> Value:
        count, limit = (self.op("full", value=n, dtype="int64") for n in (0, 2))
        types = [count.type, x.type]
        enters = self.op("less_than", count, limit)
        loop = self.builder.add("while", [enters, count, x], {}, types, [types])
        with self.builder.inside(loop.blocks[0]) as (index, value):
            result, index = body(value), self.op("increment", index, value=1.0)
            self.builder.add("cf.yield", [self.op("less_than", index, limit), index, result])
        return loop.outputs[1]


def program(name: str) -> Graph:
    words = Words(name)
    ops = {kind + end: partial(words.op, kind + end) for kind in KERNELS for end in ("", "_")}
    helpers = {word: getattr(words, word) for word in vars(Words) if not word.startswith("_")}
    outputs = eval(f"[{PROGRAMS[name]}]", ops | helpers)
    graph = words.builder.finish(*outputs)
    return legacy_graph(graph)[0] if name.startswith("legacy_") else graph


def write(name: str, folder: Path) -> None:
    graph = program(name)
    folder.mkdir(parents=True, exist_ok=True)
    if not name.startswith("legacy_"):
        # Paddle's failure on a program is the point here.
        with warnings.catch_warnings(action="ignore"):
            explorer.save(graph, folder)
        return
    (folder / "inference.pdmodel").write_bytes(write_legacy_program(graph))
    with (folder / "inference.pdiparams").open("wb") as file:
        write_params(file, graph.weights)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    for each in PROGRAMS:
        write(each, Path(sys.argv[1]) / each)
    print(f"Wrote {len(PROGRAMS)} programs to {sys.argv[1]}")
