"""What a trace can tell beyond its verdicts: scales, precision, why not, statistics."""
