"""Loading and saving models."""

from explorer.formats.files import save
from explorer.formats.models import load

__all__ = ["load", "save"]
