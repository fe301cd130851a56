"""The cost of checks, growth with size, memory with large weights, and the import."""

import subprocess
import sys
from pathlib import Path
from statistics import median

import explorer
from explorer.evaluate.terms import DEFAULT_BUDGET
from tests.benchmarks.against_paddle import one_run
from tests.benchmarks.measuring import Row, Skipped, in_fresh_process, seconds

# 128 layers of nine ops, each with a weight of 16 MiB.
LARGE = (128 * 9, 2048)


def checking(models):
    folder = models.named("ppocrv4_rec")
    run = one_run(folder)
    check = seconds(
        lambda trace: trace.check(), lambda: explorer.trace(folder, "bf16", folder / "feeds.npz")
    )
    measured = f"{check:.2f} s; one run {run * 1000:.0f} ms"
    yield Row('Checking `"bf16"` on ppocrv4_rec', measured, check / run, 25, "runs")


def footprint(work, folder):
    if not Path("/proc/self/status").exists():
        raise Skipped("memory is read from Linux's /proc")
    return in_fresh_process("footprint", work, folder)


def growth(models):
    runs = [[footprint("trace", models.layers(ops)) for _ in range(3)] for ops in (2000, 20000)]
    for key, what, unit in (("seconds", "time", "s"), ("added", "memory", "MB")):
        small, large = (median(run[key] for run in size) for size in runs)
        measured = f"{small:.3g} {unit}; {large:.3g} {unit}"
        yield Row(f"Load and trace, 2,000 against 20,000 ops: {what}", measured, large / small, 13)


def growth_of_views(models):
    small, large = (in_fresh_process("phases", models.layers(ops)) for ops in (2000, 20000))
    for name in small:
        measured = f"{small[name]:.2g} s; {large[name]:.3g} s"
        yield Row(f"2,000 against 20,000 ops: {name}", measured, large[name] / small[name], None)


def large_weights(models):
    folder = models.layers(*LARGE)
    size = f"{(folder / 'inference.pdiparams').stat().st_size / 1e9:.1f} GB of weights"
    stepping, checking = (footprint(work, folder) for work in ("step", "check"))
    yield Row("Private memory, drawing every tenth step", size, stepping["peak"], 500, "MB")
    # The budget is for cached arrays. One op's operands and results come on top of it.
    working_room = 8 * 16
    limit = DEFAULT_BUDGET / 2**20 + working_room
    yield Row("Private memory that checking every step adds", size, checking["added"], limit, "MB")


def importing(models):
    def took(code):
        command = [sys.executable, "-c", code]
        return seconds(lambda _: subprocess.run(command, check=True), repeats=9)

    numpy = took("import numpy")
    # The package imports each name on first use, so the second shows the cost that is put off.
    for code, limit in (("import explorer", 0.15), ("from explorer import trace", None)):
        ours = took(code)
        measured = f"{ours:.2f} s; numpy {numpy:.2f} s"
        yield Row(f"`{code}`, beyond numpy", measured, ours - numpy, limit, "s")
