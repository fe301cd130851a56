"""Runs a model on its samples: recorded activations, differences and drift."""
