"""A second opinion on a wrong step, where the split of a pass into steps is only a guess."""

from __future__ import annotations

from explorer.check.closeness import TOLERANCE
from explorer.evaluate.difference import compare, is_flat
from explorer.evaluate.samples import Samples
from explorer.executor.registry import UNROUNDED
from explorer.executor.seeded import SeededInterpreter
from explorer.rewrite import Cursor, PassRun


def keeps_the_outputs(run: PassRun, samples: Samples) -> bool:
    """Whether the model gives the same telling outputs before and after the pass, unrounded."""
    cursor = Cursor(samples.history)
    for feeds in samples.feeds:
        if not all(cursor.seek(at).inputs.keys() <= feeds.keys() for at in (run.start, run.stop)):
            return False
        before, after = (
            SeededInterpreter(cursor.seek(position), feeds, UNROUNDED).run()
            for position in (run.start, run.stop)
        )
        if len(before) != len(after) or all(map(is_flat, before)):
            return False
        differences = [compare(old, new) for old, new in zip(before, after, strict=True)]
        if any(each.mismatch or each.relative > TOLERANCE for each in differences):
            return False
    return True
