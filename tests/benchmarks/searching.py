"""How soon a challenge finds a slip, and what a hunt finds in Paddle."""

import time
from statistics import median

from explorer.fuzz.challenging import Search
from explorer.fuzz.hunting import hunt
from explorer.fuzz.pipelines import Pipeline
from explorer.fuzz.subjects import Subject
from tests.benchmarks.measuring import Row
from tests.fuzz.rules import MAKERS

HUNT_SECONDS = 300


def challenging(models):
    times = []
    for wrong in (make(slip) for make, slips in MAKERS.items() for slip in slips):
        start = time.perf_counter()
        found = Search(Subject.of(wrong)).run(lambda *_: None, 60, most=1).counterexamples
        times.append(time.perf_counter() - start if found else float("inf"))
    measured = f"{len(times)} slips; median {median(times):.1f} s"
    yield Row("The slowest slip for a challenge to find", measured, max(times), 20, "s")


def hunting(models):
    models.require_paddle()
    pipeline = Pipeline.of(None, "onednn", None, "paddle", None, False)
    found = hunt(pipeline, models.folder / "faults", HUNT_SECONDS, 0)
    passes = {fault.pass_name for fault in found.faults if fault.pass_name}
    measured = f"{len(found.faults)} faults; {found.programs / HUNT_SECONDS:.1f} programs a second"
    yield Row("Five minutes of `fuzz` on the real `onednn`", measured, len(passes), None, "passes")
