"""Steps from an installed Paddle, or from its log. Only `scripts/` imports Paddle."""
