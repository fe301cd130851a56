"""The ways of setting up Paddle's predictor, and the passes that 3.3.1 runs on a PIR model."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from explorer.errors import ExplorerError
from explorer.ir import Graph
from explorer.passes.lowering import PASS as LOWERING
from explorer.passes.pipelines import PASSES, plain_name
from explorer.rewrite import Pass
from explorer.words import listed

PADDLE_VERSION = "3.3.1"
TARGETS = {
    "cpu": "oneDNN off",
    "onednn": "oneDNN",
    "bf16": "oneDNN and bf16",
    "int8": "oneDNN and int8",
    "gpu": "the GPU passes",
}

_FIRST = (
    "add_shadow_output_after_dead_parameter_pass",
    "delete_quant_dequant_linear_op_pass",
    "delete_weight_dequant_linear_op_pass",
)
# Paddle passes over this one on a CPU without AVX-512.
NEEDS_AVX512 = "self_attention_fuse_pass"
_ONEDNN = (
    "depthwise_conv_onednn_pass",
    "squeeze_transpose_onednn_fuse_pass",
    "conv2d_bn_onednn_fuse_pass",
    "conv2d_bias_bn_onednn_fuse_pass",
    "conv2d_bias_fuse_pass",
    "conv2d_transpose_bn_fuse_pass",
    "conv2d_transpose_bias_bn_fuse_pass",
    "conv2d_transpose_bias_fuse_pass",
    "conv3d_bias_fuse_pass",
    "conv_elementwise_add_onednn_fuse_pass",
    "conv_activation_onednn_fuse_pass",
    "conv_concat_activation_onednn_fuse_pass",
    "matmul_scale_fuse_pass",
    "scale_matmul_fuse_pass",
    "reshape_transpose_matmul_fuse_pass",
    "matmul_transpose_reshape_fuse_pass",
    "matmul_add_act_fuse_pass",
    "matmul_reshape_add_fuse_pass",
    "fc_onednn_enable_pass",
    "matmul_elementwise_add_fuse_pass",
    "matmul_activation_fuse_pass",
    "matmul_add_act_fuse_pass",
    "fc_onednn_enable_pass",
    "fc_activation_fuse_pass",
    NEEDS_AVX512,
    "batch_norm_act_fuse_pass",
    "softplus_activation_fuse_pass",
    "shuffle_channel_detect_pass",
    "elementwise_act_onednn_fuse_pass",
    "operator_scale_onednn_fuse_pass",
    "operator_unsqueeze_onednn_fuse_pass",
    "operator_reshape_onednn_fuse_pass",
    "onednn_placement_pass",
)
_BF16 = (
    "add_shadow_output_after_dead_parameter_pass",
    "cpu_bfloat16_placement_pass",
    "cpu_bfloat16_pass",
    "cpu_bfloat16_type_placement_pass",
    "cpu_special_ops_bf16_pass",
    "cpu_bf16_quantize_squash_pass",
)
# Every list ends with these. The last two work on a program whose kernels have been chosen.
GENERAL_PASSES = (
    "transfer_layout_pass",
    "common_subexpression_elimination_pass",
    "constant_folding_pass",
    "dead_code_elimination_pass",
    "replace_fetch_with_shadow_output_pass",
    "remove_shadow_feed_pass",
    "inplace_pass",
)
AFTER_LOWERING = GENERAL_PASSES[-2:]
PASS_LISTS = {
    "cpu": (*_FIRST, *GENERAL_PASSES),
    "onednn": (*_FIRST, *_ONEDNN, *GENERAL_PASSES),
    "bf16": (*_FIRST, *_ONEDNN, *_BF16, *GENERAL_PASSES),
}


class Setup(NamedTuple):
    """A target, less the `deleted` passes.

    `listed` replaces the target's passes, for a `Config` that has a list of its own. If there are
    `onednn_ops` or `bf16_ops`, only those types of legacy op are handed to oneDNN or to bf16.
    """

    target: str = "onednn"
    deleted: tuple[str, ...] = ()
    listed: tuple[str, ...] | None = None
    onednn_ops: tuple[str, ...] = ()
    bf16_ops: tuple[str, ...] = ()

    @property
    def runs_kernels(self) -> bool:
        return self.target != "gpu"

    def without(self, *passes: str) -> Setup:
        return self._replace(deleted=tuple(dict.fromkeys((*self.deleted, *passes))))

    def __str__(self) -> str:
        without = f", without {listed(self.deleted)}" if self.deleted else ""
        return TARGETS[self.target] + without


def choose_target(given: object) -> str:
    name = plain_name(given).replace("mkldnn", "onednn") if isinstance(given, str) else ""
    if name not in TARGETS:
        nearest = difflib.get_close_matches(name, TARGETS, n=1)
        hint = f"Did you mean {nearest[0]!r}?" if nearest else f"Use {listed([*TARGETS], 'or')}."
        raise ExplorerError(f"There is no target {given!r}. {hint}")
    return name


def has_avx512() -> bool:
    features = np._core._multiarray_umath.__cpu_features__  # type: ignore[attr-defined]
    return bool(features.get("AVX512F"))


def names_run(setup: Setup) -> list[str]:
    """As on this CPU, except that bf16 is as on one that can run it, which has AVX-512."""
    unfit = () if setup.target == "bf16" or has_avx512() else (NEEDS_AVX512,)
    return [name for name in PASS_LISTS[setup.target] if name not in (*setup.deleted, *unfit)]


def builtin_passes(setup: Setup, graph: Graph) -> list[Pass]:
    """Paddle fuses and places the whole top block before it enters a loop or a branch."""
    passes = [PASSES[name] for name in names_run(setup)]
    names = [pass_.name for pass_ in passes]
    fused = max((at + 1 for at, name in enumerate(names) if name in _ONEDNN), default=0)
    lowered = sum(name not in AFTER_LOWERING for name in names)
    fusions = passes[:fused]
    if deepest := max(block.depth for block in graph.blocks_by_id.values()):
        fusions = [replace(each, depth=depth) for depth in range(deepest + 1) for each in fusions]
    return [*fusions, *passes[fused:lowered], LOWERING, *passes[lowered:]]


def spellings(name: str) -> list[str]:
    """Some passes print one name and are registered under another."""
    forms = [name, name.replace("mkldnn", "onednn"), name.replace("onednn", "mkldnn")]
    return list(dict.fromkeys([*forms, *(f"{form}_pass" for form in forms)]))


def with_known_deletions(setup: Setup, every: Sequence[str], version: str) -> Setup:
    """Paddle ignores the deletion of a pass that it lacks, so a slip would look like a result."""
    names = []
    for given in setup.deleted:
        if not (found := [name for name in spellings(given) if name in every]):
            nearest = difflib.get_close_matches(given, every, n=1)
            hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
            raise ExplorerError(
                f"Cannot delete {given!r}: with the target {setup.target!r}, Paddle "
                f"{version} runs no such pass on this model.{hint}"
            )
        names.append(found[0])
    return setup._replace(deleted=tuple(dict.fromkeys(names)))


def pass_names(given: str | Iterable[str]) -> tuple[str, ...]:
    """One name or several. A string may list them with commas between."""
    items = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if stray := [item for item in items if not isinstance(item, str)]:
        raise ExplorerError(f"delete_passes takes the names of passes, not {stray[0]!r:.60}.")
    return tuple(plain_name(name) for item in items for name in item.split(",") if name.strip())
