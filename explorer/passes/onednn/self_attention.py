"""Makes one op of self-attention whose queries, keys and values come from one tensor."""

from __future__ import annotations

from explorer.ir import Op, Value
from explorer.passes.onednn.absorbing import build_in_place_of
from explorer.passes.onednn.patterns import part, written
from explorer.rewrite import Match, Pass, rule


@rule("pd_op.transpose", paddle_name="SelfAttentionFusePattern")
def fuse_self_attention(last: Op, match: Match) -> Value:
    """softmax(q · kᵀ) · v is one kernel, if q, k and v are slices of one transposed tensor.

    Paddle tests no permutation, no axis and no slice's bounds: it takes the usual ones for granted.
    """
    mix = part(match, last.inputs[0], "pd_op.matmul")
    softmax = part(match, mix.inputs[0], "pd_op.softmax")
    scores = part(match, softmax.inputs[0], "pd_op.matmul")
    keys = part(match, scores.inputs[1], "pd_op.transpose")
    q_k_v = scores.inputs[0], keys.inputs[0], mix.inputs[1]
    slices = [part(match, value, "pd_op.slice") for value in q_k_v]
    first = _sliced_transpose(slices, match)
    for op in (mix, softmax, scores, keys, *slices):
        match.require_no_other_reader(op.output)
    for op in (scores, mix):
        is_plain = not (op.attrs["transpose_x"] or op.attrs["transpose_y"])
        match.require(is_plain, f"{op.label} transposes an operand itself", op)
    x, heads = first.operand(0), _heads(first, match)
    match.explain(
        f"The ops from {first.label} to {last.label} are attention with {heads} heads, "
        "so they become one self_dp_attention."
    )
    name = "pd_op.self_dp_attention"
    return build_in_place_of(match, softmax, name, [x], alpha=1.0, head_number=heads)


def _sliced_transpose(slices: list[Op], match: Match) -> Op:
    first = part(match, slices[0].inputs[0], "pd_op.transpose")
    for op in slices:
        match.require(op.inputs[0] is first.output, f"{op.label} does not read {first.label}", op)
        written(match, op, "start", 1)
        written(match, op, "end", 2)
    match.require_no_other_reader(first.output, uses=3)
    return first


def _heads(first: Op, match: Match) -> int:
    given, moved = (list(value.shape or ()) for value in (first.operand(0), first.output))
    match.require(
        len(given) == 5 and (given[2], moved[0], moved[2]) == (3, 3, given[3]),
        f"{first.label} turns {given} into {moved}, and not [batch, length, 3, heads, size] into "
        "[3, batch, heads, length, size]",
        first,
    )
    return given[3]


PASS = Pass("self_attention_fuse_pass", [fuse_self_attention], __doc__)
