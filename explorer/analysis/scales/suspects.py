"""Finds the weight whose wrong scale makes the activations after it miss their own scales."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping

from explorer.analysis.scales.figures import Figures
from explorer.analysis.scales.rows import HEAVY_CLIPPING, LEAST_RANGE_USED
from explorer.analysis.scales.sites import ScaleSite
from explorer.ir import Graph, Value

# Calibration leaves out a few outliers on purpose. Values this far out are more than that.
_FAR_OUT = 1.5

TOO_LARGE, TOO_SMALL = "large", "small"

Onward = Callable[[Value], Iterable[Value | None]]


class Neighbourhood:
    """The scales of one graph, and how they follow each other.

    Each is measured with the quantisers off, so a wrong activation scale spoils no other row. When
    two rows in turn miss alike, the tensor itself is of the wrong size.
    """

    def __init__(self, graph: Graph, figures: Mapping[ScaleSite, Figures]) -> None:
        self._graph = graph
        self._figures = figures
        self._activations: dict[int, list[ScaleSite]] = {}
        self._weights: dict[int | None, ScaleSite] = {}
        for site in figures:
            if site.kind == "activation":
                self._activations.setdefault(site.value, []).append(site)
            elif site.owner is None:
                # An int8 op keeps its float weight, whose size no scale of its own can change.
                self._weights[site.reader.id] = site

    def miss(self, site: ScaleSite) -> str | None:
        """Whether the values are too large for the site's scale, or too small."""
        figures = self._figures[site]
        used = figures.range_used if figures.is_measured else None
        if used is not None and used > _FAR_OUT and figures.outside > HEAVY_CLIPPING:
            return TOO_LARGE
        return TOO_SMALL if used is not None and used < LEAST_RANGE_USED else None

    def weight_before(self, site: ScaleSite) -> ScaleSite | None:
        """The quantised weight of the nearest layer that the site's tensor comes from."""
        found: list[ScaleSite] = []

        def sources(value: Value) -> Iterable[Value | None]:
            if value.op and value.op.id in self._weights:
                found.append(self._weights[value.op.id])
            return value.op.inputs if value.op and not found else ()

        _walk(self._graph.values_by_id[site.value], sources)
        return next(iter(found), None)

    def suspect(self, site: ScaleSite) -> ScaleSite | None:
        """The weight before the first two sites in a row that miss as this one does."""
        miss, chain = self.miss(site), [site]
        if miss is None:
            return None

        def is_in_the_way(other: ScaleSite) -> bool:
            # After a relu, too few values may be large for every scale on the way to be flagged.
            return miss == TOO_SMALL or self.miss(other) == miss

        for each in chain:
            earlier = self._nearest(each, _operands, is_in_the_way)
            chain += [other for other in earlier if self.miss(other) == miss and other not in chain]
        for first in sorted(chain, key=self._place):
            if any(self.miss(each) == miss for each in self._nearest(first, _results)):
                return self.weight_before(first)
        return None

    def _place(self, site: ScaleSite) -> tuple[float, ...]:
        op = self._graph.values_by_id[site.value].op
        return op.position if op else ()

    def _nearest(
        self, site: ScaleSite, onward: Onward, counts: Callable[[ScaleSite], bool] = lambda _: True
    ) -> list[ScaleSite]:
        found: list[ScaleSite] = []

        def until_a_site(value: Value) -> Iterable[Value | None]:
            here = () if value.id == site.value else self._activations.get(value.id, ())
            stops = list(filter(counts, here))
            found.extend(stops)
            return () if stops else onward(value)

        _walk(self._graph.values_by_id[site.value], until_a_site)
        return found


def _operands(value: Value) -> Iterable[Value | None]:
    return value.op.inputs if value.op else ()


def _results(value: Value) -> Iterable[Value | None]:
    return (result for op in value.users for result in op.outputs)


def _walk(start: Value, onward: Onward) -> None:
    """The nearest first."""
    queue, seen = [start], {start}
    for value in queue:
        fresh = [each for each in dict.fromkeys(onward(value)) if each and each not in seen]
        seen.update(fresh)
        queue += fresh
