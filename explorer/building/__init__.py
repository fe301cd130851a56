"""New ops from few words: Paddle's defaults, Python values as operands, and inferred types."""

from explorer.building.builder import Builder
from explorer.building.constants import constant_of
from explorer.building.maker import Maker, Operand

__all__ = ["Builder", "Maker", "Operand", "constant_of"]
