"""Scripts for a child interpreter. They need Paddle and numpy, and never import `explorer`."""
