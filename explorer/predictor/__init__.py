"""Runs Paddle's real predictor, finds the op on which it fails, and the setting that avoids it."""

from explorer.predictor.avoidance import Avoidance
from explorer.predictor.inquiry import Inquiry, Traced
from explorer.predictor.report import PredictorReport

__all__ = ["Avoidance", "Inquiry", "PredictorReport", "Traced"]
