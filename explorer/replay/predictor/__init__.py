"""Runs Paddle's real predictor, finds the op on which it fails, and the setting that avoids it."""

from explorer.replay.predictor.avoidance import Avoidance
from explorer.replay.predictor.inquiry import Inquiry, Traced
from explorer.replay.predictor.report import PredictorReport

__all__ = ["Avoidance", "Inquiry", "PredictorReport", "Traced"]
