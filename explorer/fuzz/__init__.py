"""Generated programs: the challenge to a rule, and the hunt for Paddle's faults."""
