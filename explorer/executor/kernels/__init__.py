"""Kernels by family. Importing a module registers its kernels."""

from explorer.executor.kernels import (
    activations,
    convolution,
    creation,
    elementwise,
    fused,
    indexing,
    linear,
    normalisation,
    pooling,
    quantisation,
    recurrent,
    reductions,
    resampling,
    shapes,
    vectors,
)

__all__ = [
    "activations",
    "convolution",
    "creation",
    "elementwise",
    "fused",
    "indexing",
    "linear",
    "normalisation",
    "pooling",
    "quantisation",
    "recurrent",
    "reductions",
    "resampling",
    "shapes",
    "vectors",
]
