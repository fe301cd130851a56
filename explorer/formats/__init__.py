"""Loading and saving models."""

from explorer.formats.files import load, save

__all__ = ["load", "save"]
