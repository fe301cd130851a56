"""The softmax of attention scores together with their mask, as language models export it."""

from __future__ import annotations

import numpy as np

from explorer.executor.kernels.activations import softmax
from explorer.executor.kernels.operands import require
from explorer.executor.registry import kernel
from explorer.ir import Array


@kernel("fused_softmax_mask")
def masked_softmax(scores: Array, mask: Array) -> Array:
    """The scores are [batch, heads, queries, keys], and the heads share one mask."""
    fits = scores.ndim == 4 and mask.shape == (len(scores), 1, *scores.shape[2:])
    require(fits, f"a mask of shape {list(mask.shape)} does not fit scores {list(scores.shape)}")
    return softmax(scores + mask)


@kernel("fused_softmax_mask_upper_triangle")
def causal_softmax(scores: Array) -> Array:
    """Each query sees only the keys up to its own place."""
    is_square = scores.ndim == 4 and scores.shape[2] == scores.shape[3]
    require(is_square, "the scores are not [batch, heads, length, length]")
    return softmax(np.where(np.tri(scores.shape[3], dtype=bool), scores, -np.inf))
