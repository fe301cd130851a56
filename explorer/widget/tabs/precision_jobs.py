"""The Precision tab's long jobs: prices, the what-if and the repair. They run the model."""

from __future__ import annotations

from collections.abc import Sequence

from explorer.analysis.precision.accuracy import measure_accuracy
from explorer.progress import Progress
from explorer.tracing import Trace
from explorer.widget.session import Json, Presenter, Session
from explorer.widget.tabs.precision_map import outline

_KEPT = "pinned"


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
    """Make the what-if the original with `pins`. With none, there is no what-if."""
    original = session.original
    if not pins:
        original.what_if = None
        return pinned(session)
    progress(0, "Running the passes again")
    trace = original.trace.pin(*pins)
    before, after = _side(original.trace, progress), _side(trace, progress)
    # The last chance for a cancelled job to leave the what-if as it is.
    progress(1.0, "Done")
    what_if = session.propose(trace, f"pinned to float32: {', '.join(pins)}")
    what_if.kept[_KEPT] = {
        "pins": pins,
        "before": before,
        "after": after,
        "code": f"trace.pin({', '.join(map(repr, pins))})",
    }
    return pinned(session)


def pinned(session: Session) -> Json:
    """The what-if beside the original, if pins made it."""
    what_if = session.original.what_if
    comparison = what_if.kept.get(_KEPT) if what_if else None
    return {**comparison, "isOnShow": session is what_if} if comparison else {"pins": []}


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
        "pins": [{"op": op, "layer": layer} for op, layer in pins],
        "before": found.before,
        "after": found.after,
        "summary": [text for text in (found.outcome, found.advice) if text],
        "code": f"trace.repair({limit}, seconds={seconds!r})",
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
