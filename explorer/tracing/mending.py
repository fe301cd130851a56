"""A model with one scale mended, and what that does to its outputs."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from explorer.analysis.scales import ScaleRow, Scales
from explorer.analysis.scales.mending import StoredScale, cannot_mend, why_fixed
from explorer.analysis.table import html_paragraph, html_table
from explorer.errors import ExplorerError
from explorer.evaluate.drift import Drift, DriftMeter
from explorer.evaluate.outputs import SampleOutputs, read_outputs
from explorer.evaluate.samples import Samples
from explorer.executor.registry import UNROUNDED
from explorer.ir import Array, Graph
from explorer.progress import Progress

_TIE_SAMPLES = 8
_EXPECTED = "the expected outputs"
_UNROUNDED = "the model with its rounding switched off"


@dataclass(frozen=True, slots=True, repr=False)
class Mend:
    """The scale `parameter` went from the `old` values to the `new`, one for each channel.

    `before` and `after` are the drift from the `reference` of the model itself, before any pass.
    """

    parameter: str
    old: tuple[float, ...]
    new: tuple[float, ...]
    before: Drift
    after: Drift
    reference: str
    remarks: tuple[str, ...] = ()
    # The call that made it, such as `with_scale('x@scale')`.
    call: str = ""

    @property
    def change(self) -> str:
        largest = f" (the largest of {len(self.new)})" * (len(self.new) > 1)
        return f"{self.parameter} from {np.max(self.old):.4g} to {max(self.new):.4g}{largest}"

    @property
    def summary(self) -> str:
        return " ".join(
            [
                f"Changed the scale {self.change}. The outputs' error against {self.reference}:",
                f"before, {self.before}; after, {self.after}.",
                *self.remarks,
            ]
        )

    def __repr__(self) -> str:
        sqnr = f"{self.before.sqnr_db:z.0f} → {self.after.sqnr_db:z.0f} dB"
        return f"<Mend: {self.change}, the outputs' SQNR {sqnr}>"

    def _repr_html_(self) -> str:
        text = " ".join([f"Changed the scale {self.change}.", *self.remarks])
        drifts = [("before", self.before), ("after", self.after)]
        table = html_table(["", f"drift from {self.reference}"], drifts)
        return html_paragraph(text) + table


def mend_scale(
    graph: Graph, scales: Scales, which: object, value: object, report: Progress
) -> tuple[Graph, Mend]:
    samples = scales.samples
    scale = StoredScale(graph, _name_of(which, scales))
    values = _recalibrated(scale, samples, report) if value is None else scale.given(value)
    mended = scale.applied(values)
    # A mismatched pair spoils even the unrounded run, so the mended model is the reference.
    earlier = graph if scale.restores_integers else mended
    every = len(samples.feeds)
    before = _drift(samples, graph, earlier, every, report)
    after = _drift(samples, mended, mended, every, report)
    remarks = []
    if value is None and samples.seeded and any(s.kind == "activation" for s in scale.sites):
        remarks.append("It was calibrated on random inputs. Give real feeds before you use it.")
    if len(scale.sites) > 1:
        remarks.append(f"{len(scale.sites)} rows share this scale, and all of them change.")
    if all(site.observes for site in scale.sites):
        remarks.append("It only observes, so only a back end that reads it will see the change.")
    if scale.restores_integers and samples.expected is None:
        remarks.append(
            "This scale sets the size of the weight itself, so the figures show only what the "
            "later quantisers lose. Give expected outputs to judge it."
        )
    elif value is None and after.least_sqnr_db < before.least_sqnr_db:
        remarks.append(
            "The tensor is rounded as well as it can be, yet the outputs are further off. So this "
            "scale is not what harms them: keep the old one."
        )
    stored = mended.weights[scale.name].astype(float).ravel()[: values.size]
    reference = _UNROUNDED if samples.expected is None else _EXPECTED
    old, new = tuple(scale.values.tolist()), tuple(stored.tolist())
    given = "" if value is None else f", {np.squeeze(np.asarray(value)).tolist()}"
    call = f"with_scale({scale.name!r}{given})"
    return mended, Mend(scale.name, old, new, before, after, reference, tuple(remarks), call)


def _name_of(which: object, scales: Scales) -> str:
    if isinstance(which, str):
        return which
    if not isinstance(which, ScaleRow):
        raise ExplorerError(
            "with_scale takes a row of trace.scales, or the name of a scale's parameter, not "
            f"{type(which).__name__}."
        )
    if which.parameter:
        return which.parameter
    own = (
        e for e in scales.entries if (e.value, e.reader.id) == (which.value_id, which.consumer_id)
    )
    reason = next(filter(None, (why_fixed(entry.site) for entry in own)), None)
    raise cannot_mend(which.tensor, reason or "the row is of another model. Use one of this trace")


def _recalibrated(scale: StoredScale, samples: Samples, report: Progress) -> Array:
    """A model may amplify small differences, so the outputs decide between scales that tie."""
    ties = scale.calibrated(samples.feeds, report)
    if len(ties) == 1 or all(site.observes for site in scale.sites):
        return ties[0]
    best, some = scale.applied(ties[0]), min(len(samples.feeds), _TIE_SAMPLES)

    def at_the_outputs(values: Array) -> float:
        return _drift(samples, scale.applied(values), best, some, report).least_sqnr_db

    return max(ties, key=at_the_outputs)


def _drift(samples: Samples, graph: Graph, unrounded: Graph, count: int, report: Progress) -> Drift:
    """On the first `count` samples, from the expected outputs or else from those of `unrounded`."""
    meter = DriftMeter()
    for index in range(count):
        report(index / count, "Measuring the outputs")
        if samples.expected is None:
            reference = read_outputs(samples.record_one(unrounded, index, UNROUNDED))
        else:
            reference = SampleOutputs.of(graph, samples.expected[index])
        meter += DriftMeter.of(reference, read_outputs(samples.record_one(graph, index)))
    return meter.drift(simulated=True)
