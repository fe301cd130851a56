"""Kernels by family. Importing a module registers its kernels."""

from explorer.executor.kernels import (  # noqa: F401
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
