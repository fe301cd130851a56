"""Recognises ShuffleNet's channel shuffle in a reshape, a transpose and a reshape."""

from __future__ import annotations

import math

from explorer.ir import Op, Value
from explorer.passes.common import note_paddle_fails
from explorer.passes.onednn.absorbing import build_in_place_of
from explorer.passes.onednn.patterns import chain, written
from explorer.rewrite import Match, Pass, rule

_SWAP = [0, 2, 1, 3, 4]
_KEEP = [0, 1, 2, 3, 4]


@rule("pd_op.reshape", paddle_name="ShuffleChannelDetectPattern")
def detect_channel_shuffle(join: Op, match: Match) -> Value:
    """[N, G×C, H, W] to [N, G, C, H, W], G and C swapped, and back: the channels are shuffled.

    Paddle does not test that the reshapes keep N, H and W, so it also takes other ops for this.
    """
    transpose, split = chain(match, join.inputs[0], "pd_op.transpose", "pd_op.reshape")
    ranks = [len(value.shape or ()) for value in (split.operand(0), split.output, join.output)]
    match.require_work(ranks == [4, 5, 4], f"the tensors have {ranks} axes, not [4, 5, 4]")
    (_, groups, size, *_), (_, channels, *_) = _sizes(split, match), _sizes(join, match)
    perm = transpose.attrs["perm"]
    is_swap = perm == _SWAP or (perm == _KEEP and 1 in (groups, size))
    match.require_work(is_swap, f"{transpose.label} has {perm}, not {_SWAP}")
    match.require(channels == groups * size, f"it gives {channels} channels, not {groups}×{size}")
    match.explain(
        f"{split.label}, {transpose.label} and {join.label} interleave {groups} groups of "
        f"{size} channels, so they become one shuffle_channel."
    )
    x = split.operand(0)
    return build_in_place_of(match, transpose, "onednn_op.shuffle_channel", [x], group=groups)


def _sizes(reshape: Op, match: Match) -> list[int]:
    """The shape that `reshape` asks for, with its 0 and -1 worked out, apart from the batch."""
    shape, given = written(match, reshape, "shape"), reshape.operand(0).shape or ()
    match.require(
        -1 not in shape[1:] or min(given) > 0,
        f"the shape {shape} of {reshape.label} has a -1 after the batch, and a size is dynamic",
        reshape,
    )
    sizes = [size or given[axis] for axis, size in enumerate(shape[: len(given)])]
    sizes += shape[len(given) :]
    if -1 in shape[1:]:
        if 0 in shape[shape.index(-1) :]:
            note_paddle_fails(match, f"it divides by the 0 after the -1 in the shape {shape}")
        sizes[shape.index(-1)] = math.prod(given) // -math.prod(sizes)
    return sizes


PASS = Pass("shuffle_channel_detect_pass", [detect_channel_shuffle], __doc__)
