"""Whole commands, each against a bare run of Paddle's predictor on the same model."""

import json
import os
import subprocess
import sys
import time
from statistics import median

import numpy as np

import explorer
from explorer.ir import TensorType
from tests.benchmarks.measuring import Row

ROUNDS = 3
BARE_RUN = """
import sys, numpy
from paddle import inference
config = inference.Config(sys.argv[1] + "/inference.json", sys.argv[1] + "/inference.pdiparams")
config.disable_gpu()
config.enable_mkldnn()
predictor = inference.create_predictor(config)
for name, array in numpy.load(sys.argv[2]).items():
    predictor.get_input_handle(name).copy_from_cpu(array)
predictor.run()
"""
# A child's peak memory counts its parent's at the fork, so a small process starts each.
MEASURED = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def run(*arguments):
    """The seconds and the megabytes of a Python process."""
    command = [sys.executable, "-Sc", MEASURED, sys.executable, *map(os.fspath, arguments)]
    start = time.perf_counter()
    done = subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start, json.loads(done.stdout)


def against_a_bare_run(bare, commands):
    """In turn, so that a slow minute slows both sides."""
    run("-c", BARE_RUN, *bare)
    rounds = [
        [run("-c", BARE_RUN, *bare), *(run("-m", "explorer", "check", *c) for _, c, _ in commands)]
        for _ in range(ROUNDS)
    ]
    theirs, *ours = (np.median(each, axis=0) for each in zip(*rounds, strict=True))
    for (work, _, limit), (took, memory) in zip(commands, ours, strict=True):
        measured = f"{took:.1f} s, {memory:.0f} MB; bare run {theirs[0]:.1f} s"
        yield Row(work, measured, took / theirs[0], limit, "bare runs")


def checking(models):
    models.require_paddle()
    model = models.named("ppocrv4_rec")
    feeds = model / "feeds.npz"
    real = ["--backend", "paddle", "--target", "onednn"]
    commands = [
        ("`check` on ppocrv4_rec", [model], 1.5),
        ("The same with its feeds, where it prices each op", [model, "--feeds", feeds], 1.5),
        ("`check --backend paddle --target onednn`", [model, *real], 4),
        ("`check --html`", [model, "--html", models.folder / "check.html"], 4),
    ]
    yield from against_a_bare_run((model, feeds), commands)


def detector(models):
    """Detectors are mostly exported for one size of image, and are often shared with no weights."""
    models.require_paddle()
    whole, folder = models.named("ppocr_det"), models.folder / "detector"
    graph = explorer.load(whole)
    (image,) = graph.inputs.values()
    image.type = TensorType("float32", (-1, 3, 640, 640))
    image.op.attrs = {**image.op.attrs, "shape": [-1, 3, 640, 640]}
    explorer.save(graph, folder / "inference.json")
    (folder / "inference.pdiparams").unlink()
    # Paddle 3.3.1's oneDNN predictor throws on this detector, so it has no bare run of its own.
    other = models.named("ppocrv4_rec")
    work = "`check` on ppocr_det at 640 × 640, with no weights"
    yield from against_a_bare_run((other, other / "feeds.npz"), [(work, [folder], 10)])


def starting(models):
    def took(code):
        return median(run("-c", code)[0] for _ in range(7))

    numpy, ours = took("import numpy"), took("from explorer import trace")
    measured = f"{ours:.2f} s; numpy {numpy:.2f} s"
    yield Row("Importing, up to a call of `trace`", measured, ours / numpy, None)
