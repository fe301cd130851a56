"""The cost of checks, growth with size, and memory with large weights."""

from pathlib import Path
from statistics import median

import explorer
from explorer.evaluate.terms import DEFAULT_BUDGET
from explorer.ir import Builder
from tests.benchmarks.against_paddle import one_run
from tests.benchmarks.measuring import Row, Skipped, in_fresh_process, seconds

# 128 layers of nine ops, each with a weight of 16 MiB.
LARGE = (128 * 9, 2048)
CSE = "common_subexpression_elimination_pass"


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
        yield Row(f"2,000 against 20,000 ops: {name}", measured, large[name] / small[name], 12)


def repeating(ops):
    """Every other op repeats an earlier one, and one constant comes to have thousands of users."""
    b = Builder()
    x = b.input("x", (4, 16))
    while len(b.graph) < ops:
        x = b.op("add", *(b.op("tanh", b.op("scale", x, b.op("full", value=0.9))) for _ in "ab"))
    return b.finish(x)


def growth_of_checks(models):
    def took(model, passes):
        return seconds(lambda trace: trace.check(), lambda: explorer.trace(model, passes), 3)

    for work, make, passes, ops in (
        ("common-subexpression elimination", repeating, CSE, 1000),
        ("the default passes", models.layers, None, 500),
    ):
        small, large = (took(make(size), passes) for size in (ops, 10 * ops))
        work = f"{ops:,} against {10 * ops:,} ops: checking {work}"
        yield Row(work, f"{small:.2g} s; {large:.3g} s", large / small, 12)


def large_weights(models):
    folder = models.layers(*LARGE)
    size = f"{(folder / 'inference.pdiparams').stat().st_size / 1e9:.1f} GB of weights"
    stepping, checking = (footprint(work, folder) for work in ("step", "check"))
    yield Row("Private memory, drawing every tenth step", size, stepping["peak"], 500, "MB")
    # The budget is for cached arrays. One op's operands and results come on top of it.
    working_room = 8 * 16
    limit = DEFAULT_BUDGET / 2**20 + working_room
    yield Row("Private memory that checking every step adds", size, checking["added"], limit, "MB")
