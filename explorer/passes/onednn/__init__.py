"""oneDNN's fusion passes: one file for each family.

A rule looks for the ops of its pattern first, with `match.producer`, and tests its conditions
afterwards. So a refusal for a condition means that a fusion was within reach, and was missed.
"""
