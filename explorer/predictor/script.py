"""The script that shows a fault of the predictor with Paddle alone."""

from __future__ import annotations

from collections.abc import Sequence

from explorer.passes.targets import Setup
from explorer.reduce.script import Script


def predictor_script(fault: str, setup: Setup, allowed: Sequence[float]) -> Script:
    """It compares with the executor's outputs: a faulty kernel may spoil an unoptimised run too."""
    rounded = [float(f"{min(each, 1e300):.3g}") for each in allowed]
    return Script("predictor", fault, setup.deleted, setup=setup, allowed=rounded)
