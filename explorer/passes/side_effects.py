"""The ops that Paddle marks as doing more than give results: input, output, chance and training."""

from __future__ import annotations

from explorer.ir import Op

_PD_OPS = """
    assert assign_out_ fetch nop nop_ print send_v2 share_var
    ap_trivial_fusion_begin ap_trivial_fusion_end
    class_center_sample dropout dropout_ gaussian randint random random_ random_routing
    random_routing_ randperm seed shuffle_batch truncated_gaussian_random uniform uniform_inplace
    uniform_inplace_ uniform_random_batch_size_like uniform_random_batch_size_like_sr
    adagrad_ adagrad_dense_param_sparse_grad_ adam_ adam_dense_param_sparse_grad_ adamax_ adamw_
    asgd_ fused_linear_param_grad_add lamb_ lamb_sr_ lars_momentum_ merged_adam_ merged_momentum_
    momentum_ momentum_dense_param_sparse_grad_ nadam_ radam_ rmsprop_
    rmsprop_dense_param_sparse_grad_ rprop_ sgd_ sgd_dense_param_sparse_grad_
    sgd_sparse_param_sparse_grad_
"""
_NAMES = frozenset(
    {"builtin.set_parameter", "builtin.shadow_output", "cf.tuple_pop", "cf.tuple_push", "cf.yield"}
    | {f"pd_op.{kind}" for kind in _PD_OPS.split()}
)


def has_side_effect(op: Op) -> bool:
    """Only the op's own name counts, not what its blocks hold."""
    return op.name in _NAMES
