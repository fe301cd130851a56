"""The table of quantisation scales: where each is, what became of it, and what it costs."""

from explorer.analysis.scales.report import Scales
from explorer.analysis.scales.rows import ScaleRow

__all__ = ["ScaleRow", "Scales"]
