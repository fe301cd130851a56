"""Traces and their steps: what a user holds after running passes on a model."""

from explorer.tracing.start import diff, trace
from explorer.tracing.step import Step
from explorer.tracing.trace import Trace

__all__ = ["Step", "Trace", "diff", "trace"]
