"""Kernels by family. Importing a module registers its kernels."""

from explorer.executor.kernels import vectors

__all__ = ["vectors"]
