"""Names a what-if by all the ways in which it differs from the original."""

from __future__ import annotations

from collections.abc import Sequence

from explorer.analysis.precision.pins import find_pinned
from explorer.progress import Progress
from explorer.tracing import Trace
from explorer.tracing.switching import describe
from explorer.widget.session import Session


def propose_changed(session: Session, trace: Trace, progress: Progress) -> Session:
    # The last chance for a cancelled job to leave the what-ifs as they are.
    progress(1.0, "Done")
    original = session.original.trace
    mends = trace.mends[len(original.mends) :]
    added = (pin for pin in trace.request.pins if pin not in original.request.pins)
    pins = tuple(pin_in_full(pin, trace) for pin in added)
    changes = [
        f"scale changed: {', '.join(mend.change for mend in mends)}" if mends else "",
        f"switched off: {describe(trace.switched_off)}" if trace.switched_off else "",
        describe_pins(pins) if pins else "",
    ]
    off = frozenset((switch.kind, switch.key) for switch in trace.switched_off)
    recipe = off, pins, tuple((mend.parameter, mend.new) for mend in mends)
    return session.propose(trace, "; ".join(filter(None, changes)), recipe)


def describe_pins(pins: Sequence[str]) -> str:
    return f"pinned to float32: {', '.join(pins)}"


def pin_in_full(pin: int | str, trace: Trace) -> str:
    """An op's number becomes its label: "242" is "add #242"."""
    number = str(pin).strip().removeprefix("#")
    if number.isdecimal():
        # A layer may have a number for its name.
        first, *others = find_pinned(trace.baseline.graph, [pin])
        if not others and first.id == int(number):
            return str(first)
    return str(pin)
