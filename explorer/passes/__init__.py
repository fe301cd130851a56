"""Paddle's passes, faults included: one file for each."""

from explorer.passes.pipelines import (
    DEFAULT_PASSES,
    LEGACY_PASSES,
    OTHER_PASSES,
    PASSES,
    PIPELINES,
    PassChoice,
    choose_passes,
)

__all__ = [
    "DEFAULT_PASSES",
    "LEGACY_PASSES",
    "OTHER_PASSES",
    "PASSES",
    "PIPELINES",
    "PassChoice",
    "choose_passes",
]
