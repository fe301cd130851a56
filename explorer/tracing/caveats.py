"""What limits the checks of a whole trace."""

from __future__ import annotations

from collections.abc import Iterator

from explorer.evaluate.samples import Samples
from explorer.passes.targets import PADDLE_VERSION
from explorer.replay.backend import Replay
from explorer.tracing.request import Request
from explorer.tracing.switching import describe
from explorer.words import listed

BUILT_IN = (
    f"The passes are built-in copies of Paddle {PADDLE_VERSION}'s, checked in numpy. To run its "
    "real kernels too, add backend='paddle' (--backend paddle)."
)


def caveats(request: Request, samples: Samples) -> Iterator[str]:
    history, first = samples.history, samples.history.first
    if isinstance(history, Replay) and history.translator:
        yield f"The first graph is Paddle {history.translator}'s own translation."
    if request.setup and request.paddle is None:
        yield BUILT_IN
    if request.setup and not request.setup.runs_kernels:
        yield "No GPU kernel was run: a CPU build applied the GPU passes, and numpy checked them."
    if request.unfollowed:
        yield f"Not followed: {listed(request.unfollowed)}. The real predictor may differ."
    if request.setup and (deleted := set(request.setup.deleted) - {s.key for s in request.off}):
        yield f"Deleted from the predictor: {listed(sorted(deleted))}."
    if request.paddle and history.pins:
        yield "From the bf16 placement on, built-in passes make the steps: Paddle's takes no pins."
    if request.skipped:
        yield f"These passes of the predictor were not replayed: {', '.join(request.skipped)}."
    if samples.seeded and first.inputs:
        yield "No feeds were given, so the inputs are seeded and random."
    if not first.fetches:
        yield "The program has no outputs, so all of it counts as unused."
    missing = set(first.missing_weights)
    if missing & first.seedable:
        yield "The text holds no weights, so the checks use seeded ones."
    if missing := missing - first.seedable:
        yield (
            f"{len(missing)} weights were not loaded. Steps that read one are unchecked, and "
            "the others are checked on seeded values."
        )
    if missing and first.origin.weights_problem:
        yield first.origin.weights_problem
    yield from samples.notes
    for mend in request.mends:
        yield " ".join([f"Changed the scale {mend.change}.", *mend.remarks])
    if request.off:
        yield f"Switched off: {describe(request.off)}."
