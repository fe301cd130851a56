"""The Precision tab's long jobs: prices, the what-if and the repair. They run the model."""

from __future__ import annotations

from collections.abc import Sequence

from explorer.analysis.precision.accuracy import measure_accuracy, worsening
from explorer.progress import Progress
from explorer.tracing import Trace
from explorer.widget.session import PINNED, Json, Presenter, Session
from explorer.widget.tabs.changes import describe_pins, pin_in_full
from explorer.widget.tabs.precision_map import outline


def workload(session: Session, progress: Progress) -> Json:
    """A trace's first map runs the model. After this job, maps and conversions are quick."""
    progress(0, "Counting the work of each op")
    session.trace.precision_map()
    return {}


def prices(session: Session, progress: Progress) -> Json:
    trace = session.trace
    table = trace.pricer.table(progress)
    rows = [
        {
            "op": row.op,
            "op_id": row.op_id,
            "layer": row.layer,
            "precision": row.precision,
            "own_error": _short(row.own_error),
            "own_sqnr_db": _short(row.own_sqnr_db),
            "accumulated_error": _short(row.accumulated_error),
            "accumulated_sqnr_db": _short(row.accumulated_sqnr_db),
            "output_sqnr_db": _short(row.output_sqnr_db),
            "rank": row.rank,
        }
        for row in table
    ]
    return {"rows": rows, "accuracy": _accuracy(trace, progress)}


def pin(session: Session, progress: Progress, pins: Sequence[str]) -> Json:
    """Add a what-if: the original with `pins`. The what-ifs of earlier pins stay in the list."""
    family, original = session.family, session.original.trace
    if not pins:
        if family.what_if is family.pinned:
            family.what_if = family.shown if family.shown.number else None
        family.pinned = None
        return pinned(session)
    progress(0, "Running the passes again")
    trace = original.pin(*pins)
    pins = list(dict.fromkeys(pin_in_full(pin, trace) for pin in pins))
    before, after = _side(original, progress), _side(trace, progress)
    # The last chance for a cancelled job to leave the what-if as it is.
    progress(1.0, "Done")
    what_if = session.propose(trace, describe_pins(pins), frozenset(pins))
    what_if.kept[PINNED] = {
        "number": what_if.number,
        "pins": pins,
        "before": before,
        "after": after,
        "note": worsening(before["overall"], after["overall"]),
        "code": f"trace.pin({', '.join(map(repr, pins))})",
    }
    family.pinned = what_if
    return pinned(session)


def pinned(session: Session) -> Json:
    """The pins that were `given` in Python, and the widget's, with what they change."""
    what_if, original = session.family.pinned, session.original.trace
    given = dict.fromkeys(pin_in_full(pin, original) for pin in original.request.pins)
    return {
        **(what_if.kept[PINNED] if what_if else {"pins": []}),
        "given": list(given),
        "givenOps": [label.id for label in original.pins],
    }


def repair(
    session: Session,
    progress: Progress,
    sqnr_db: float | None = None,
    max_abs: float | None = None,
    seconds: float = 60,
) -> Json:
    """It starts from the original, so that its pins make a what-if by themselves."""
    trace = session.original.trace
    found = trace.repair(sqnr_db, max_abs=max_abs, seconds=seconds, progress=progress)
    pins = zip(found.pins, found.layers, strict=True)
    limit = f"sqnr_db={sqnr_db!r}" if max_abs is None else f"max_abs={max_abs!r}"
    return {
        "met": found.met,
        "onlyWithoutBf16": found.only_without_bf16,
        "headline": found.headline,
        "pins": [{"op": op, "layer": layer} for op, layer in pins],
        "before": found.before,
        "after": found.after,
        "latency": found.latency_ms,
        "summary": [text for text in (found.outcome, found.advice) if text],
        "code": f"repair = trace.repair({limit}, seconds={seconds!r})",
    }


def drift(session: Session, progress: Progress) -> Json:
    """The original's, which a repair starts from."""
    return _accuracy(session.original.trace, progress)


def _side(trace: Trace, progress: Progress) -> Json:
    return {**_accuracy(trace, progress), "map": outline(trace, trace.result, len(trace.steps))}


def _accuracy(trace: Trace, progress: Progress) -> Json:
    accuracy = measure_accuracy(trace.baseline, trace.result, report=progress)
    return {
        "overall": accuracy.overall,
        "worst": accuracy.worst,
        "worstSample": accuracy.worst_sample,
        "samples": accuracy.samples,
    }


def _short(figure: float | None) -> float | None:
    return None if figure is None else float(f"{figure:.4g}")


JOBS: dict[str, Presenter] = {
    "workload": workload,
    "prices": prices,
    "pin": pin,
    "repair": repair,
    "drift": drift,
}
