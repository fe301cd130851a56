"""The built-in passes by name, and the pipelines that group them."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TypeAlias

from explorer.errors import ExplorerError
from explorer.ir.legacy import LEGACY
from explorer.passes import (
    add_shadow_output_after_dead_parameter,
    bf16_insertion,
    bf16_placement,
    bf16_special_ops,
    bf16_squash,
    bf16_type_placement,
    common_subexpression_elimination,
    constant_folding,
    conv2d_bn_fuse,
    dead_code_elimination,
    delete_quant_dequant_linear,
    delete_weight_dequant_linear,
    identity_op_clean,
    inplace,
    matmul_scale_fuse,
    onednn_placement,
    remove_redundant_transpose,
    remove_shadow_feed,
    replace_fetch_with_shadow_output,
    transfer_layout,
    translate_to_pir,
    trt_delete_weight_dequant_linear,
)
from explorer.passes.legacy import matmul_scale_fuse as legacy_fuse
from explorer.passes.onednn import (
    conv_activation,
    conv_add,
    conv_norm,
    depthwise_conv,
    elementwise_activation,
    fc,
    matmul_operands,
    matmul_results,
    operator_fuse,
    self_attention,
    shuffle_channel,
)
from explorer.rewrite import Pass, Rule
from explorer.rewrite.rule import not_a_rule

PassChoice: TypeAlias = str | Pass | Rule | Iterable[str | Pass | Rule] | None

# The predictor's pipeline, which only Paddle itself can run.
ONEDNN = "onednn"

PIPELINES = {
    "quant": [delete_quant_dequant_linear.PASS, delete_weight_dequant_linear.PASS],
    "clean": [identity_op_clean.PASS, matmul_scale_fuse.PASS, remove_redundant_transpose.PASS],
    "bf16": [
        onednn_placement.PASS,
        bf16_placement.PASS,
        bf16_insertion.PASS,
        bf16_type_placement.PASS,
        bf16_special_ops.PASS,
        bf16_squash.PASS,
    ],
}
DEFAULT_PASSES = {pass_.name: pass_ for pipeline in PIPELINES.values() for pass_ in pipeline}
OTHER_PASSES = [
    conv2d_bn_fuse.PASS,
    constant_folding.PASS,
    common_subexpression_elimination.PASS,
    dead_code_elimination.PASS,
    trt_delete_weight_dequant_linear.PASS,
]
# The rest of what the targets run. Their order is in targets.py.
TARGET_PASSES: list[Pass] = [
    depthwise_conv.PASS,
    *conv_norm.PASSES,
    *conv_add.PASSES,
    *conv_activation.PASSES,
    *elementwise_activation.PASSES,
    *matmul_operands.PASSES,
    *matmul_results.PASSES,
    *fc.PASSES,
    *operator_fuse.PASSES,
    self_attention.PASS,
    shuffle_channel.PASS,
    add_shadow_output_after_dead_parameter.PASS,
    transfer_layout.PASS,
    replace_fetch_with_shadow_output.PASS,
    remove_shadow_feed.PASS,
    inplace.PASS,
]
PASSES = DEFAULT_PASSES | {pass_.name: pass_ for pass_ in (*OTHER_PASSES, *TARGET_PASSES)}

_LEGACY_CLEAN = [legacy_fuse.MATMUL, legacy_fuse.MATMUL_V2]
_TRANSLATE = translate_to_pir.PASS
LEGACY_PASSES = {pass_.name: pass_ for pass_ in (*_LEGACY_CLEAN, _TRANSLATE)}


def choose_passes(choice: PassChoice, legacy: bool = False) -> list[Pass]:
    """Passes from their names, pipeline names, passes and rules. A string may list several.

    On a `legacy` graph, the translation goes in before the first pass that needs PIR. A name that
    both dialects use means the pass for the dialect that the graph has by then.
    """
    items = list(flatten(PIPELINES if choice is None else choice))
    # Nothing legacy can run after the translation, so "clean" brings its legacy part forward.
    chosen = list(_LEGACY_CLEAN) if legacy and "clean" in map(plain_name, items) else []
    for item in items:
        for pass_ in _named(item, legacy) if isinstance(item, str) else [item]:
            if legacy and not _reads_legacy(pass_):
                chosen.append(_TRANSLATE)
                legacy = False
            chosen.append(pass_)
            legacy = legacy and pass_ is not _TRANSLATE
    return chosen


def flatten(choice: object) -> Iterator[str | Pass]:
    if isinstance(choice, str):
        yield from filter(str.strip, choice.split(","))
    elif isinstance(choice, Pass):
        yield choice
    elif isinstance(choice, Rule):
        yield Pass(choice.name, [choice], choice.doc)
    elif isinstance(choice, Iterable):
        for item in choice:
            yield from flatten(item)
    elif callable(choice):
        raise not_a_rule(choice)
    else:
        raise ExplorerError(
            f"{choice!r} is not a pass. Give a pass's name, a pipeline's, or a rule made by @rule."
        )


def _reads_legacy(pass_: Pass) -> bool:
    return any(root.startswith(LEGACY) for rule in pass_.rules for root in rule.roots)


def plain_name(given: str | Pass) -> str:
    return re.sub(r"[\s_-]+", "_", given.strip().lower()) if isinstance(given, str) else ""


def _named(given: str, legacy: bool) -> list[Pass]:
    name = plain_name(given)
    if name in PIPELINES:
        return PIPELINES[name]
    passes = PASSES | LEGACY_PASSES if legacy else LEGACY_PASSES | PASSES
    if found := passes.get(name) or passes.get(f"{name}_pass"):
        return [found]
    if name == ONEDNN:
        raise ExplorerError(
            f"passes={ONEDNN!r} needs backend='paddle' (--backend paddle). For the predictor's "
            f"passes without Paddle, use target={ONEDNN!r} (--target {ONEDNN})."
        )
    nearest = difflib.get_close_matches(name, [*PIPELINES, *passes], n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    raise ExplorerError(
        f"There is no built-in pass {given.strip()!r}.{hint} `pir-explorer passes` lists them, "
        "and backend='paddle' runs any other of Paddle's."
    )


def known_by_name(name: str) -> Pass:
    """A pass that Paddle ran. It has no rules here, but is described as its built-in twin is."""
    return replace(PASSES[name], rules=()) if name in PASSES else Pass(name, ())
