"""The whole model as connected regions of one precision."""

from __future__ import annotations

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape

from explorer.analysis.precision.conversions import CONVERSIONS, bytes_converted
from explorer.analysis.precision.decisions import is_compute, precision_of
from explorer.analysis.precision.workload import Workload
from explorer.analysis.table import Table
from explorer.ir import Graph, Op

COLUMNS = ("index", "precision", "ops", "layer", "multiply_adds")


@dataclass(frozen=True, slots=True)
class PrecisionRegion:
    """Compute ops of one precision that feed each other. `layer` is the one that holds them all."""

    index: int
    precision: str
    ops: int
    layer: str
    multiply_adds: int
    op_ids: tuple[int, ...]


@dataclass(frozen=True, repr=False)
class PrecisionMap:
    """`ops` and `multiply_adds` are totals by precision, on the first sample."""

    regions: Table[PrecisionRegion]
    ops: dict[str, int]
    multiply_adds: dict[str, int]
    conversions: int
    bytes_converted: int
    order: tuple[int, ...]
    region_of: dict[int, int]

    def __repr__(self) -> str:
        return (
            f"<{self.ops.get('bfloat16', 0)} of {len(self.order)} ops in bf16, "
            f"{len(self.regions)} regions, {self.conversions} conversions>"
        )

    def _repr_html_(self) -> str:
        share = self.multiply_adds.get("bfloat16", 0) / max(sum(self.multiply_adds.values()), 1)
        totals = f"{share:.0%} of the multiply-adds are in bf16; {self.bytes_converted:,} bytes"
        heading = f"<b>{escape(repr(self)[1:-1])}.</b> {totals} are converted."
        return heading + self.regions._repr_html_()


def map_precision(graph: Graph, workload: Workload) -> PrecisionMap:
    conversions = [op for op in graph if op.name in CONVERSIONS]
    ops = [op for op in graph if is_compute(op)]
    regions = [_region(index, group, workload) for index, group in enumerate(_components(ops))]
    multiply_adds: Counter[str] = Counter()
    for region in regions:
        multiply_adds[region.precision] += region.multiply_adds
    return PrecisionMap(
        regions=Table(regions, "regions", COLUMNS),
        ops=dict(Counter(map(precision_of, ops))),
        multiply_adds=dict(multiply_adds),
        conversions=len(conversions),
        bytes_converted=sum(bytes_converted(op, workload) or 0 for op in conversions),
        order=tuple(op.id for op in ops),
        region_of={op: region.index for region in regions for op in region.op_ids},
    )


def _components(ops: list[Op]) -> list[list[Op]]:
    leaders = {op: op for op in ops}

    def leader(op: Op) -> Op:
        while leaders[op] is not op:
            leaders[op] = leaders[leaders[op]]
            op = leaders[op]
        return op

    for op in ops:
        for source in _compute_sources(op):
            if precision_of(source) == precision_of(op):
                leaders[leader(op)] = leader(source)
    groups = defaultdict(list)
    for op in ops:
        groups[leader(op)].append(op)
    return list(groups.values())


def _compute_sources(op: Op) -> Iterator[Op]:
    """The compute ops that feed `op`, through any conversions and packing."""
    for value in op.inputs:
        if value is not None and value.op is not None and not value.op.blocks:
            yield from [value.op] if is_compute(value.op) else _compute_sources(value.op)


def _region(index: int, ops: list[Op], workload: Workload) -> PrecisionRegion:
    layers = [op.layer for op in ops if op.layer]
    layer = posixpath.commonpath(layers) if layers else ""
    multiply_adds = sum(workload.multiply_adds[op.id] for op in ops)
    ids = tuple(op.id for op in ops)
    return PrecisionRegion(index, precision_of(ops[0]), len(ops), layer, multiply_adds, ids)
