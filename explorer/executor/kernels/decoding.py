"""Finding the best sequence of tags from a network's scores."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from explorer.executor.kernels.operands import require
from explorer.executor.registry import Count, kernel
from explorer.ir import Array, Op, TensorType, Type


def _decoded_types(op: Op, types: Sequence[Type]) -> list[Type] | None:
    if not isinstance(emissions := types[0], TensorType):
        return None
    batch = emissions.shape[:1]
    return [TensorType(emissions.dtype, batch), TensorType("int64", (*batch, -1))]


@kernel("viterbi_decode", dynamic_types=_decoded_types)
def viterbi_decode(
    emissions: Array, transitions: Array, lengths: Count, *, include_bos_eos_tag: bool = True
) -> tuple[Array, Array]:
    """The best score of each sequence, and its tags, with zeros after its end.

    With `include_bos_eos_tag`, the last row of `transitions` scores the first tag, and the row
    before it the last tag.
    """
    batch, steps, tags = emissions.shape
    require(transitions.shape == (tags, tags), f"the transitions do not fit {tags} tags")
    require(lengths.shape == (batch,), "there must be one length for each sequence")
    longest = int(lengths.max())
    require(0 < longest <= steps, f"the longest length, {longest}, is not from 1 to {steps}")
    best = emissions[:, 0] + (transitions[-1] if include_bos_eos_tag else 0)
    sources = []
    for step in range(1, longest):
        routes = best[:, :, None] + transitions
        sources.append(routes.argmax(1))
        best = np.where((step < lengths)[:, None], routes.max(1) + emissions[:, step], best)
    if include_bos_eos_tag:
        best = np.where((lengths > 0)[:, None], best + transitions[-2], best)
    path, tag = np.zeros((batch, longest), np.int64), best.argmax(1)
    for step in reversed(range(longest)):
        path[:, step] = np.where(step < lengths, tag, 0)
        if step:
            tag = np.where(step < lengths, sources[step - 1][np.arange(batch), tag], tag)
    return best.max(1), path
