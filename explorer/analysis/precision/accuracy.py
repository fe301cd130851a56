"""What bf16 costs at a model's outputs."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from numbers import Real
from reprlib import repr as brief
from typing import Any, TypeAlias

import numpy as np

from explorer.analysis.precision.baseline import Baseline, run_sample
from explorer.analysis.table import html_paragraph, html_table
from explorer.errors import ExplorerError
from explorer.evaluate.drift import Drift, DriftMeter
from explorer.evaluate.outputs import SampleOutputs
from explorer.executor.call import Data
from explorer.ir import Array, Graph
from explorer.progress import Progress

Metric: TypeAlias = Callable[[list[Array], list[Array]], Any]

_NOTICEABLE_DB = 0.1
_CONTRACT = (
    "A metric takes one sample's float32 outputs and its bf16 outputs, each a list of arrays, "
    "and returns a number where lower is better."
)


@dataclass(frozen=True, slots=True, repr=False)
class Accuracy:
    """The outputs against the float32 run. `worst` is the sample with the lowest SQNR.

    `metric` is the mean of the user's metric over the samples, and `worst_metric` its highest.
    `seeded` says why the outputs rest on made-up values, if they do. `note` tells of pins that
    make matters worse.
    """

    overall: Drift
    worst: Drift
    worst_sample: int
    samples: int
    metric: float | None = None
    worst_metric: float | None = None
    seeded: str | None = None
    note: str = ""

    def __repr__(self) -> str:
        metric = "" if self.metric is None else f", metric {self.metric:.3g}"
        seeded = ", on seeded values" if self.seeded else ""
        note = f". {self.note}" if self.note else ""
        return f"<Accuracy: SQNR {self.overall.sqnr_db:z.0f} dB{metric}{seeded}{note}>"

    def _repr_html_(self) -> str:
        rows: list[list[object]] = [[f"all samples ({self.samples})", self.overall, self.metric]]
        if self.samples > 1:
            rows.append([f"lowest SQNR (sample {self.worst_sample})", self.worst, None])
            if self.metric is not None:
                rows.append(["highest metric", None, self.worst_metric])
        columns = ["", "drift from the float32 run", "" if self.metric is None else "metric"]
        return html_table(columns, rows) + (html_paragraph(self.note) if self.note else "")


def is_worse(before: Drift, after: Drift) -> bool:
    return after.sqnr_db < before.sqnr_db - _NOTICEABLE_DB


def worsening(before: Drift, after: Drift, pins: str = "The pins make") -> str:
    """A remark on pins that lower the SQNR, or nothing."""
    if not is_worse(before, after):
        return ""
    change = f"from {before.sqnr_db:z.1f} to {after.sqnr_db:z.1f} dB".replace("inf", "∞")
    return (
        f"{pins} the SQNR worse, {change}. The model amplifies small differences, so a pin can "
        "hurt by chance. Leave a margin, and confirm on other samples."
    )


def measure_accuracy(
    baseline: Baseline,
    graph: Graph,
    metric: Metric | None = None,
    report: Progress = lambda done, text: None,
) -> Accuracy:
    """Run `graph` one sample at a time."""

    def pairs() -> Iterator[tuple[SampleOutputs, SampleOutputs]]:
        for index in range(len(baseline.samples.feeds)):
            report(index / len(baseline.samples.feeds), "Measuring the drift")
            yield baseline.outputs(index), run_sample(baseline.samples, graph, index)

    return accuracy_of(pairs(), metric)


def accuracy_of(
    pairs: Iterable[tuple[SampleOutputs, SampleOutputs]],
    metric: Metric | None = None,
    simulated: bool = True,
) -> Accuracy:
    """Each pair is one sample's reference and its outputs."""
    if metric is not None and not callable(metric):
        raise ExplorerError(f"The metric {brief(metric)} is not a function. {_CONTRACT}")
    total, drifts, scores = DriftMeter(), [], []
    for index, (reference, outputs) in enumerate(pairs):
        meter = DriftMeter.of(reference, outputs)
        total += meter
        drifts.append(meter.drift(simulated))
        if metric is not None:
            scores.append(_score(metric, reference.arrays, outputs.arrays, index))
    worst = min(range(len(drifts)), key=lambda index: drifts[index].sqnr_db)
    mean = sum(scores) / len(scores) if scores else None
    overall, highest = total.drift(simulated), max(scores, default=None)
    return Accuracy(overall, drifts[worst], worst, len(drifts), mean, highest, total.seeded)


def _score(metric: Metric, reference: list[Data], outputs: list[Data], index: int) -> float:
    try:
        # The arrays are cached, so a metric that works in place must get its own.
        score = metric(deepcopy(reference), deepcopy(outputs))
    except Exception as error:
        problem = f"{type(error).__name__}: {error}"
        raise ExplorerError(
            f"On sample {index}, the metric raised {problem}. {_CONTRACT}"
        ) from error
    if isinstance(score, np.ndarray | np.generic) and score.size == 1:
        score = score.item()
    if not isinstance(score, Real) or math.isnan(score):
        raise ExplorerError(f"On sample {index}, the metric gave {brief(score)}. {_CONTRACT}")
    return float(score)
