"""Tracing against Paddle's pass manager, and the executor against Paddle's."""

import subprocess
import sys
from statistics import geometric_mean

import numpy as np

import explorer
from explorer.passes import PIPELINES
from tests.benchmarks.measuring import Row, seconds


def tracing(models):
    names = ",".join(pass_.name for pass_ in PIPELINES["bf16"])
    subjects = [(models.named(name), 0.5) for name in ("ppocrv4_rec", "densenet121")]
    for folder, limit in [*subjects, (models.layers(2600), 0.5)]:
        graph = explorer.load(folder)
        ours = seconds(lambda graph: explorer.trace(graph, "bf16"), graph.copy)
        theirs = models.with_paddle("passes", folder, names)
        work = f'Tracing `"bf16"`: {graph.name}, {len(graph):,} ops'
        yield Row(work, f"{ours:.2f} s; Paddle {theirs:.2f} s", ours / theirs, limit)


def executor(models):
    ratios = []
    for name in ("ppocrv4_rec", "ppocr_det", "resnet18", "densenet121"):
        ours = one_run(folder := models.named(name))
        theirs = models.with_paddle("execute", folder)
        ratios.append(ours / theirs)
        measured = f"{ours * 1000:.0f} ms; Paddle {theirs * 1000:.0f} ms"
        yield Row(f"One run of {name}", measured, ratios[-1], 2)
    yield Row("One run, the geometric mean", "", geometric_mean(ratios), 1)


def beside_a_busy_core(models):
    folder = models.named("ppocrv4_rec")
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as other:
        try:
            ours, theirs = one_run(folder), models.with_paddle("execute", folder)
        finally:
            other.kill()
    measured = f"{ours * 1000:.0f} ms; Paddle {theirs * 1000:.0f} ms"
    yield Row("One run of ppocrv4_rec beside a busy core", measured, ours / theirs, 1)


def one_run(folder):
    graph, feeds = explorer.load(folder), dict(np.load(folder / "feeds.npz"))
    return seconds(lambda _: explorer.run(graph, feeds))
