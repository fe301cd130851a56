"""The ops that have an in-place form in Paddle 3.3.1, and the operands that it overwrites."""

from __future__ import annotations

from explorer.ir import Op, Value

# Each pair is an operand, and the result that takes its memory.
_FORMS = {
    """abs acos acosh add addmm affine_channel asin asinh assign atan atanh baddbmm bce_loss
    bitwise_and bitwise_left_shift bitwise_not bitwise_or bitwise_right_shift bitwise_xor cast ceil
    clip copysign cos cosh cross_entropy_with_softmax cumprod cumsum digamma divide dropout elu
    equal erf erfinv exp expm1 fill fill_diagonal fill_diagonal_tensor flatten floor floor_divide
    gammaincc gammaln gaussian_inplace greater_equal greater_than hardtanh i0 identity_loss
    increment index_add index_elementwise_put index_elementwise_put_with_tensor index_put l1_norm
    leaky_relu legacy_reshape lerp less_equal less_than lgamma lod_reset log log10 log1p log2
    logical_and logical_not logical_or logical_xor logit lu masked_fill multiply not_equal
    polygamma pow put_along_axis reciprocal relu remainder renorm reshape rint round rsqrt scale
    scatter set set_value set_value_with_tensor share_data sigmoid
    sigmoid_cross_entropy_with_logits silu sin sinh softmax sqrt square squeeze subtract tan tanh
    thresholded_relu tril triu trunc trunc_divide uniform_inplace unsqueeze""": [(0, 0)],
    "where": [(1, 0)],
    "dequantize_linear quantize_linear": [(1, 3), (3, 2), (4, 1)],
    """fake_quantize_dequantize_moving_average_abs_max fake_quantize_moving_average_abs_max
    fake_quantize_range_abs_max""": [(1, 1)],
    "moving_average_abs_max_scale": [(1, 3), (2, 2)],
    # Their in-place forms share no memory.
    "add_n batch_norm rnn": [],
}
IN_PLACE_FORMS = {kind: pairs for kinds, pairs in _FORMS.items() for kind in kinds.split()}

# These move no element, so their sizes need not be known.
VIEWS = ("reshape", "squeeze", "unsqueeze")
_READS_ONLY_SIZES = ("pd_op.numel", "pd_op.shape", "pd_op.shape64")


def readers(value: Value) -> list[Op]:
    """The ops that need the elements of `value`."""
    return [user for user in value.users if user.name not in _READS_ONLY_SIZES]


def is_kept(value: Value) -> bool:
    """Whether `value` is marked persistable, so that it outlasts a run."""
    if value.op is None:
        return False
    flags = value.op.attrs.get("persistable") or [value.parameter_name is not None]
    return bool(dict(zip(value.op.outputs, flags, strict=False)).get(value))
