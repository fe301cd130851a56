"""Presents the comparison behind a verdict: on which inputs it ran, and where it differs."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from explorer.analysis.tensors.elements import full_text
from explorer.analysis.tensors.gaps import Gaps
from explorer.analysis.tensors.layout import channel_axis, usual_axis
from explorer.check.comparison import Comparison, Pair
from explorer.check.verdict import EXACT, WRONG
from explorer.evaluate.difference import compare
from explorer.progress import Progress
from explorer.tracing import Step
from explorer.widget.session import Json, Session
from explorer.widget.tabs.tensor_sources import can_pair, comparison_of, gaps_of, sides_of

_MOST_BARS = 128
_MOST_CELLS = (64, 128)
_WORST = 20


def comparison(session: Session, step: int) -> Json:
    """What is known without computing anything. With no `pairs`, `absence` says why."""
    shown = session.step(step)
    verdict = shown.known_verdict
    answer = {"verdict": verdict and {"name": verdict, "reason": verdict.reason}}
    if verdict is None or verdict.comparison is None:
        return {**answer, "absence": _absence(shown)}
    return {
        **answer,
        "inputs": _inputs(session, verdict.comparison),
        "hasCounterexample": verdict.counterexample is not None,
        "pairs": [_place(session, step, pair) for pair in verdict.comparison.pairs],
    }


def _absence(step: Step) -> str:
    if (verdict := step.known_verdict) is None:
        return "The checks have not got to this step yet."
    if step.rewrite.failure:
        return "The rule failed, so there are no values after the step to compare."
    if verdict == EXACT:
        return "No value differs, so there is no difference to show."
    if verdict == WRONG:
        return "The fault is in the program itself. The check found it without values that differ."
    return "The check has no values that differ to show."


def _inputs(session: Session, compared: Comparison) -> Json:
    samples = session.trace.samples
    feeds = compared.feeds.items()
    return {
        "sample": samples.index_of(compared.feeds),
        "samples": len(samples.feeds),
        "shapes": [(name, np.shape(term.given)) for name, term in feeds],
        "areFeedsSeeded": samples.seeded,
        "iteration": compared.iteration,
        "isProbed": compared.is_probed,
        "seeded": compared.seeded,
        "skipsOverflow": compared.skips_overflow,
    }


def _place(session: Session, step: int, pair: Pair) -> Json:
    axis = pair.axis
    for position in (step, step + 1):
        place = pair.watch.locate(session.graph_at(position))
        assert place is not None
        op, value = place
        if axis is None and value is not None:
            axis = channel_axis(value)
    return {
        "op": op.id,
        "opLabel": op.label,
        "isResult": pair.watch.kind == "result",
        "label": value.label if value else "nothing",
        "isWide": pair.is_wide,
        "channelAxis": axis,
    }


def difference(
    session: Session,
    progress: Progress,
    step: int,
    pair: int = 0,
    axis: int | None = None,
    channel: int | None = None,
    axes: Sequence[int] | None = None,
    cell: Json | None = None,
) -> Json:
    """Channels lie along `axis`. The heat map over `axes`, and the worst elements, keep to one
    `channel` if it is given. With a `cell` of the map, the worst elements are that cell's."""

    def pause(share: float) -> None:
        progress(share, "Comparing the tensors")

    progress(0, "Computing the tensors")
    compared, sides = comparison_of(session, step).pairs[pair], sides_of(session, step, pair)
    found = compare(sides.before, sides.after, dtypes=not compared.is_wide)
    answer: Json = {"part": sides.part, "mismatch": found.mismatch, "canPair": can_pair(sides)}
    if not can_pair(sides):
        return answer
    gaps = gaps_of(session, step, pair, pause)
    shape = gaps.sizes.shape
    answer |= {"shape": shape, "differing": np.count_nonzero(gaps.sizes)}
    if not answer["differing"]:
        return answer
    axis = _axis_within(shape, axis)
    axes = _map_axes(shape, axis) if axes is None else axes
    box = gaps.box(axis, channel)
    searched = list(box)
    for along, first, span in zip(axes, cell["first"], cell["spans"], strict=True) if cell else ():
        if channel is None or along != axis:
            searched[along] = slice(first, first + span)
    named = compared.element if sides.part is None else None
    return answer | {
        "maxAbs": found.max_abs,
        "peak": found.peak,
        "error": found.relative,
        "sqnrDb": found.sqnr_db,
        "axis": axis,
        "channels": None if axis is None else gaps.by_channel(axis, _MOST_BARS),
        "map": gaps.heat_map(box, axes, _MOST_CELLS),
        "worst": [_element(gaps, index) for index in gaps.worst(tuple(searched), _WORST, pause)],
        "named": None if named is None else _element(gaps, named),
    }


def _axis_within(shape: Sequence[int], axis: int | None) -> int | None:
    if not (rank := len(shape)):
        return None
    return axis % rank if axis is not None and -rank <= axis < rank else usual_axis(rank)


def _map_axes(shape: Sequence[int], channels: int | None) -> list[int]:
    """An image's height and width. With fewer axes to choose from, the channels are one."""
    long = [axis for axis, length in enumerate(shape) if length > 1]
    spatial = [axis for axis in long if axis not in (0, channels)]
    return (spatial if len(spatial) >= 2 else long)[-2:]


def _element(gaps: Gaps, index: tuple[int, ...]) -> Json:
    before, after = (full_text(side[index]) for side in (gaps.before, gaps.after))
    return {"index": index, "before": before, "after": after, "gap": gaps.sizes[index]}
