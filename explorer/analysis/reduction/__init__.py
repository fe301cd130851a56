"""The search for the smallest program that still has a fault."""
