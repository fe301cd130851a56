"""Step checks, drift, and the tables of scales and placements."""
