"""Legacy `.pdmodel` programs."""
