"""The table of the scales that the quantisation passes recorded."""

from __future__ import annotations

from dataclasses import dataclass

from explorer.analysis.table import Table
from explorer.ir import Graph
from explorer.rewrite import Cursor, History
from explorer.rewrite.facts import ScaleFact

COLUMNS = ("tensor", "layer", "consumer", "operand", "kind", "bits", "scale", "step", "note")


@dataclass(frozen=True, slots=True)
class ScaleRow:
    """`scale` is the largest of `values`, which has one for each channel. `step` recorded it."""

    tensor: str
    layer: str
    consumer: str
    operand: int | None
    kind: str
    bits: int
    scale: float
    values: tuple[float, ...]
    step: int
    note: str
    value_id: int
    consumer_id: int | None


def scale_rows(history: History) -> list[ScaleRow]:
    cursor = Cursor(history)
    return [
        _row(fact, index, cursor.seek(index))
        for index, rewrite in enumerate(history.rewrites)
        for fact in rewrite.facts
        if isinstance(fact, ScaleFact)
    ]


def scale_table(rows: list[ScaleRow], position: int) -> Table[ScaleRow]:
    return Table((row for row in rows if row.step < position), "scales", COLUMNS)


def _row(fact: ScaleFact, step: int, graph: Graph) -> ScaleRow:
    reader, operand = fact.readers[0] if fact.readers else (None, None)
    consumer = None if reader is None else graph.ops_by_id[reader]
    note = "only observed" if fact.only_observer else "" if fact.recorded else "never recorded"
    return ScaleRow(
        tensor=graph.values_by_id[fact.value].label,
        layer=consumer.layer if consumer else "",
        consumer=consumer.label if consumer else "",
        operand=operand,
        kind=fact.scale.kind,
        bits=fact.scale.bits,
        scale=max(fact.scale.values),
        values=fact.scale.values,
        step=step,
        note=note,
        value_id=fact.value,
        consumer_id=reader,
    )
