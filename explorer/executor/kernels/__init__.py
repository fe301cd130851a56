"""Kernels by family. Importing a module registers its kernels."""

from explorer.executor.kernels import (  # noqa: F401
    activations,
    convolution,
    creation,
    elementwise,
    fused,
    gpu_attention,
    gpu_fused,
    gpu_norms,
    indexing,
    int8,
    linear,
    normalisation,
    pooling,
    quantisation,
    recurrent,
    reductions,
    resampling,
    sequences,
    shapes,
    vectors,
)
