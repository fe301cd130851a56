"""Loading and saving models."""

from explorer.formats.models import load, save

__all__ = ["load", "save"]
