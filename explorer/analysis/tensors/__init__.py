"""Looking into one tensor, or at where two differ."""
