"""The measurements of whole runs that findings are made from."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Callable
from functools import cached_property

import numpy as np

from explorer.check.checker import Checker
from explorer.check.verdict import LARGE_LOSS_DB, WRONG
from explorer.evaluate.difference import is_flat
from explorer.evaluate.drift import Drift, DriftMeter
from explorer.evaluate.outputs import SampleOutputs
from explorer.executor.call import Data
from explorer.executor.registry import REAL, UNROUNDED
from explorer.ir.op import OpLabel
from explorer.ir.types import is_float
from explorer.rewrite import PassRun

# Each costs a run or two of the model, so the harm is measured for this many findings of a kind.
MEASURED = 8


class Evidence:
    """Make it once every step has been checked."""

    def __init__(self, checker: Checker) -> None:
        self.samples = checker.samples
        self.history = checker.history
        self.verdicts = checker.verdicts
        self.end = len(self.history.rewrites)

    @cached_property
    def given(self) -> list[SampleOutputs]:
        return self.samples.outputs_at(0)

    @cached_property
    def final(self) -> list[SampleOutputs]:
        return self.samples.outputs_at(self.end)

    @cached_property
    def rounds(self) -> bool:
        """Whether the model as given has quantisers or narrow floats."""
        graph = self.history.first
        is_narrow = any(v.dtype in ("float16", "bfloat16") for v in graph.values_by_id.values())
        return is_narrow or any("quantize" in op.kind for op in graph)

    @cached_property
    def unrounded(self) -> list[SampleOutputs]:
        """The outputs of the model as given, with rounding switched off."""
        return self.samples.outputs_at(0, arithmetic=UNROUNDED if self.rounds else REAL)

    @cached_property
    def made_up(self) -> str | None:
        """Why the outputs rest on made-up values. What a wrong step breaks is that step's fault."""
        runs = self.given if WRONG in self.verdicts else (*self.given, *self.final)
        return next((each.seeded for each in runs if each.seeded), None)

    @cached_property
    def blindness(self) -> str | None:
        """Why the samples can show nothing."""
        if not self.history.first.fetches:
            return "the program has no outputs"
        fed = [array for feeds in self.samples.feeds for array in feeds.values()]
        if fed and all(map(_shows_nothing, fed)):
            return f"the feeds are {_what_they_are(fed)}"
        arrays = [array for each in self.given for array in each.arrays]
        logits = [inner.logits for each in self.given for inner in each.squashed.values()]
        logits += [tensor for each in self.given for tensor in each.entering]
        if all(map(_shows_nothing, [*arrays, *logits])):
            return f"on these feeds the outputs are {_what_they_are(arrays)}"
        return None

    @cached_property
    def own_loss(self) -> DriftMeter:
        """What the model as given loses to its own rounding."""
        return DriftMeter.over(self.unrounded, self.given)

    def step_harm(self, index: int) -> Drift:
        """How far one step moves the outputs."""
        before, after = (self.samples.outputs_at(each) for each in (index, index + 1))
        return DriftMeter.over(before, after).drift(simulated=False)

    def first_step(self, run: PassRun, holds: Callable[[int], bool]) -> int:
        """A step of `run` with which `holds(position)` begins. It must hold at the run's end."""
        return run.start + bisect_left(range(run.start + 1, run.stop), True, key=holds)

    def op_of(self, index: int) -> OpLabel | None:
        """The op that a step started from."""
        matched = self.history.rewrites[index].matched
        life = self.history.lives.get(matched[0]) if matched else None
        return (life.label_at(index) or life.label_at(index + 1)) if life else None


def loss_in(meter: DriftMeter) -> str | None:
    """Describes a large loss at any output. A small output counts as much as a large one."""
    if changed := [index for index, output in enumerate(meter.outputs) if output.integral]:
        return f"output {changed[0]} holds other integers (simulated)"
    if (drift := meter.drift(simulated=True)).least_sqnr_db < LARGE_LOSS_DB:
        return str(drift)
    if drift.boxes and drift.boxes.is_large:
        return str(drift)
    for index, output in enumerate(meter.outputs):
        if output.sqnr_db < LARGE_LOSS_DB:
            return f"SQNR {output.sqnr_db:z.1f} dB at output {index} (simulated)"
    return None


def least_sqnr_db(meter: DriftMeter) -> float:
    least = min((output.sqnr_db for output in meter.outputs), default=math.inf)
    return min(least, meter.drift(simulated=True).least_sqnr_db)


def _shows_nothing(data: Data) -> bool:
    """One number, or a row of equal class numbers, is still an answer."""
    if isinstance(data, np.ndarray) and data.size and np.isfinite(data).all():
        return data.size > 1 and is_float(data.dtype) and is_flat(data)
    return is_flat(data)


def _what_they_are(data: list[Data]) -> str:
    arrays = [each for each in data if isinstance(each, np.ndarray) and each.size]
    if not arrays:
        return "empty"
    return "constant" if any(np.isfinite(each).any() for each in arrays) else "all NaN or infinite"
