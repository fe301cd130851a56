"""Turns a wrong value into a sentence: who gets it, and through what."""

from __future__ import annotations

from collections.abc import Iterator

from explorer.check.region import Region, Sides, Watch
from explorer.check.verdict import WRONG, Verdict
from explorer.ir import Graph, Op, Value
from explorer.ir.op import buffer_of


def explain(verdict: Verdict, culprit: Watch | None, region: Region, sides: Sides) -> Verdict:
    if verdict != WRONG or culprit is None:
        return verdict
    place = culprit.locate(sides(True))
    assert place is not None
    verb = "gives" if culprit.kind == "result" else "now gets"
    parts = [(f"{place[0].label} {verb} {verdict.reason}.", place[0].id)]
    parts += _causes(culprit, region, sides)
    reason = " ".join(sentence for sentence, _ in parts)
    return verdict.but(reason=reason, involved=tuple(op for _, op in parts))


def _causes(culprit: Watch, region: Region, sides: Sides) -> Iterator[tuple[str, int]]:
    """Each sentence comes with the id of the op that it points at."""
    was_dequantised = False
    for after, tense in ((False, "Before, it read"), (True, "It now reads")):
        graph = sides(after)
        reader, value = culprit.locate(graph) or (None, None)
        if reader is None or value is None or value.op is None:
            continue
        writer = _last_writer(reader, value, region, graph)
        if writer is not None and writer is not value.op:
            yield f"{tense} {value.label} as overwritten in place by {writer.label}.", writer.id
        if not after:
            was_dequantised = value.op.kind == "dequantize_linear"
        elif value.op.id in region.readers:
            weight = region.readers[value.op.id]
            yield f"{value.op.label} also reads {weight}, which the step changed.", value.op.id
        elif was_dequantised and value.parameter_name and value.id not in graph.scales:
            yield f"The scale of {value.label} was lost, so its integers are read raw.", value.op.id


def _last_writer(reader: Op, value: Value, region: Region, graph: Graph) -> Op | None:
    earlier = [
        inner
        for op in region.members(graph)
        for inner in op.walk()
        if inner.overwritten
        and buffer_of(inner.output) is buffer_of(value)
        and inner.position < reader.position
    ]
    return earlier[-1] if earlier else None
