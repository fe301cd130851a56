"""Timing, and a row of the results."""

import json
import subprocess
import sys
import time
from statistics import median
from typing import NamedTuple

REPEATS = 5


class Skipped(Exception):
    pass


class Row(NamedTuple):
    work: str
    measured: str
    figure: float
    limit: float | None
    unit: str = "×"

    def __str__(self):
        figure, target = f"{float(f'{self.figure:.3g}'):g} {self.unit}", ""
        if self.limit is not None:
            target = f"≤ {self.limit:g} {self.unit}"
            figure = figure if self.figure <= self.limit else f"**{figure}**"
        return f"| {self.work} | {self.measured} | {figure} | {target} |"


def seconds(work, prepare=lambda: None, repeats=REPEATS):
    """The median wall time of `work(prepare())`, after one run to warm up."""
    times = []
    for _ in range(repeats + 1):
        argument = prepare()
        start = time.perf_counter()
        work(argument)
        times.append(time.perf_counter() - start)
    return median(times[1:])


def in_fresh_process(module, *arguments):
    """What a module of this package prints last, as JSON."""
    command = [sys.executable, "-m", f"tests.benchmarks.{module}", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr[-2000:])
    return json.loads(done.stdout.splitlines()[-1])
