"""The PIR passes that Paddle 3.3.1's predictor runs on a GPU, before its general passes.

A CPU build registers them all, but its predictor never chooses them, so it cannot be asked for
the list.
"""

GPU_PASSES: tuple[str, ...] = (
    "add_shadow_output_after_dead_parameter_pass",
    "delete_quant_dequant_linear_op_pass",
    "delete_weight_dequant_linear_op_pass",
    "map_op_to_another_pass",
    "identity_op_clean_pass",
    "silu_fuse_pass",
    "conv2d_bn_fuse_pass",
    "conv2d_add_act_fuse_pass",
    "conv2d_add_fuse_pass",
    "embedding_eltwise_layernorm_fuse_pass",
    "fused_rotary_position_embedding_pass",
    "fused_flash_attn_pass",
    "multihead_matmul_fuse_pass",
    "fused_weight_only_linear_pass",
    "matmul_add_act_fuse_pass",
    "fc_elementwise_layernorm_fuse_pass",
    "add_norm_fuse_pass",
    "group_norm_silu_fuse_pass",
    "matmul_scale_fuse_pass",
    "matmul_transpose_fuse_pass",
    "transpose_flatten_concat_fuse_pass",
    "remove_redundant_transpose_pass",
    "horizontal_fuse_pass",
)
