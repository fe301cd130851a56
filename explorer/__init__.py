"""Step through a PaddlePaddle model's compiler passes, drawn and checked."""

from explorer.errors import ExplorerError
from explorer.executor import run
from explorer.formats import load, save

__all__ = ["ExplorerError", "load", "run", "save"]
