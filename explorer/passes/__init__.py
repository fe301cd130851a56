"""Paddle 3.3.1's passes, faults included: one file for each."""

from explorer.passes.pipelines import PASSES, PIPELINES, PassChoice, choose_passes

__all__ = ["PASSES", "PIPELINES", "PassChoice", "choose_passes"]
