"""Gives one stored scale another value."""

from __future__ import annotations

import difflib
from collections.abc import Sequence
from reprlib import repr as brief

import numpy as np

from explorer.analysis.scales.calibration import Spread, best_scales
from explorer.analysis.scales.measuring import Measurer
from explorer.analysis.scales.sites import ScaleSite, find_sites
from explorer.errors import ExplorerError
from explorer.executor.interpreter import Feeds
from explorer.ir import Array, Graph
from explorer.progress import Progress


def parameters_of(site: ScaleSite) -> list[str]:
    """A quantiser and its dequantiser may each have a copy of the scale."""
    return list(dict.fromkeys(filter(None, [site.grid.parameter, site.back.parameter])))


def why_fixed(site: ScaleSite) -> str | None:
    """Why the site's scale cannot be given another value."""
    if site.owner is not None:
        return (
            "Paddle's int8 passes work this scale out. Mend the model's own scale for that "
            "tensor, which trace.scales_at(0) lists"
        )
    if not site.ops:
        return "a pass has deleted its quantiser. Mend the model as it was before that pass"
    if site.grid.dynamic:
        return "it is not stored: it is the tensor's largest magnitude, taken on each run"
    if not (site.grid.parameter and site.back.parameter):
        return "it is not a parameter of the model. Quantise the model again"
    if not (site.grid.values and site.back.values):
        return "its values were not loaded. Load the model with its weights"
    return None


class StoredScale:
    """A scale's `parameters`, and the `sites` that read them, which must all change together."""

    def __init__(self, graph: Graph, name: str) -> None:
        self.graph = graph
        self._every = list(find_sites(graph, 0))
        first = _named(self._every, name)
        self.sites, self.parameters = [first], parameters_of(first)
        for parameter in self.parameters:
            for site in self._every:
                if site not in self.sites and parameter in parameters_of(site):
                    self.sites.append(site)
                    self.parameters += [p for p in parameters_of(site) if p not in self.parameters]
        self.name = self.parameters[0] if self.parameters else name
        if reason := next(filter(None, map(why_fixed, self.sites)), None):
            raise self._refusal(reason)
        self.values: Array = np.array(first.grid.values)
        grids = (grid for site in self.sites for grid in (site.grid, site.back))
        if any(len(grid.values) != self.values.size for grid in grids):
            raise self._refusal("its ops differ in their channels. Quantise the model again")

    @property
    def restores_integers(self) -> bool:
        """Such a scale is a part of the tensor's value, where any other only sets its rounding."""
        return any(site.into is None for site in self.sites)

    def calibrated(self, samples: Sequence[Feeds], report: Progress) -> list[Array]:
        """The values with the best SQNR, and any others that are about as good."""
        if self.restores_integers:
            raise self._refusal(
                "its tensor is stored as integers, so there is no float original to calibrate on. "
                "Give a value: the largest magnitude of the float tensor"
            )
        spreads = [Spread(site) for site in self.sites]
        measurer = Measurer(self.graph.copy(), self._every, spreads)
        for index, feeds in enumerate(samples):
            report(index / len(samples), "Calibrating")
            measurer.add(feeds)
        for spread in spreads:
            if len(spread.channels) != self.values.size:
                cause = spread.problem or "it is never computed on these feeds"
                raise self._refusal(f"its tensor cannot be measured, as {cause}. Give a value")
        best, *ties = best_scales(spreads, self.values)
        if not best.any():
            raise self._refusal("its tensor is all zero on these feeds. Give others, or a value")
        # Any usable scale is right for a channel of zeros.
        spare = np.where(_is_usable(self.values), self.values, best.max())
        return [np.where(best > 0, best, spare), *ties]

    def given(self, value: object) -> Array:
        """One number is the largest scale, and the channels keep their proportions."""
        try:
            values = np.asarray(value)
        except ValueError:
            values = np.asarray(None)
        if values.dtype.kind not in "iuf" or not values.size or not _is_usable(values).all():
            raise self._refusal(f"a scale is a finite number above 0, not {brief(value)}")
        values, channels = values.astype(float).ravel(), self.values.size
        if values.size == channels:
            return values
        if values.size == 1 and self.values.min() >= 0 and _is_usable(self.values.max()):
            return np.asarray(self.values / self.values.max() * values)
        wanted = "one number" if channels == 1 else f"{channels} numbers, one for each channel"
        raise self._refusal(f"it takes {wanted}, not {values.size}")

    def applied(self, values: Array) -> Graph:
        """A copy of the graph. Each parameter keeps its shape and dtype."""
        graph = self.graph.copy()
        for name in self.parameters:
            old = graph.weights[name]
            with np.errstate(all="ignore"):
                new = np.resize(values, old.shape).astype(old.dtype)
            if not _is_usable(new[np.resize(values, old.shape) > 0]).all():
                raise self._refusal(f"its {old.dtype} cannot hold {values.max():g}. Give another")
            new.flags.writeable = False
            graph.weights[name] = new
        return graph

    def _refusal(self, reason: str) -> ExplorerError:
        return cannot_mend(self.name, reason)


def cannot_mend(name: str, reason: str) -> ExplorerError:
    return ExplorerError(f"Cannot mend the scale of {name!r}: {reason}.")


def _named(sites: Sequence[ScaleSite], name: str) -> ScaleSite:
    found = [site for site in sites if name in parameters_of(site)][:1]
    found = found or [site for site in sites if name == site.tensor]
    if len(names := dict.fromkeys(site.grid.parameter for site in found)) > 1:
        raise cannot_mend(name, f"that tensor has several. Name one of {', '.join(names)}")
    if found:
        return found[0]
    if not sites:
        raise cannot_mend(name, "the model has no quantisers. Give the model as it was quantised")
    known = [each for site in sites for each in parameters_of(site)]
    nearest = difflib.get_close_matches(name, known, n=1)
    hint = f"Did you mean {nearest[0]!r}?" if nearest else "Give a row of trace.scales."
    raise ExplorerError(f"The model has no scale {name!r}. {hint}")


def _is_usable(values: Array) -> Array:
    return np.asarray(np.isfinite(values) & (values > 0))
