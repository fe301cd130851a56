"""The verdict on a step."""
