"""The built-in passes by name, and the pipelines that group them."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable
from typing import TypeAlias

from explorer.errors import ExplorerError
from explorer.passes import (
    bf16_insertion,
    bf16_placement,
    bf16_special_ops,
    bf16_squash,
    bf16_type_placement,
    delete_quant_dequant_linear,
    delete_weight_dequant_linear,
    identity_op_clean,
    matmul_scale_fuse,
    onednn_placement,
    remove_redundant_transpose,
)
from explorer.rewrite import Pass, Rule

PassChoice: TypeAlias = str | Pass | Rule | Iterable[str | Pass | Rule] | None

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
DEFAULT = ("quant", "clean", "bf16")
PASSES = {pass_.name: pass_ for pipeline in PIPELINES.values() for pass_ in pipeline}


def choose_passes(choice: PassChoice) -> list[Pass]:
    """Passes from their names, pipeline names, passes and rules. A string may list several."""
    if choice is None:
        choice = DEFAULT
    if isinstance(choice, Pass):
        return [choice]
    if isinstance(choice, Rule):
        return [Pass(choice.name, [choice], choice.doc)]
    if isinstance(choice, str):
        return [pass_ for name in choice.split(",") if name.strip() for pass_ in _named(name)]
    if not isinstance(choice, Iterable):
        raise ExplorerError(
            f"{choice!r} is not a pass. Give a pass's name, a pipeline's, or a rule made by @rule."
        )
    return [pass_ for item in choice for pass_ in choose_passes(item)]


def _named(given: str) -> list[Pass]:
    name = re.sub(r"[\s_-]+", "_", given.strip().lower())
    if name in PIPELINES:
        return PIPELINES[name]
    if found := PASSES.get(name) or PASSES.get(f"{name}_pass"):
        return [found]
    nearest = difflib.get_close_matches(name, [*PIPELINES, *PASSES], n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    raise ExplorerError(
        f"There is no built-in pass {given.strip()!r}.{hint} `pir-explorer passes` lists them."
    )
