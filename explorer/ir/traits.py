"""What an op's name says about its place in a program. What it computes is with its kernel."""

from __future__ import annotations

from functools import lru_cache

PARAMETER = "builtin.parameter"
COMBINE = "builtin.combine"
YIELD = "cf.yield"
INPUT_OPS = frozenset({"pd_op.data", "pd_op.feed"})
SHADOW_OUTPUT = "builtin.shadow_output"
OUTPUT_OPS = frozenset({"pd_op.fetch", SHADOW_OUTPUT})
LAYOUT = "pd_op.onednn_to_paddle_layout"
TERMINATORS = OUTPUT_OPS | {YIELD}
# These put tensors into a vector, or take them out again.
PACKING_OPS = frozenset({COMBINE, "builtin.split", "builtin.slice"})
CONSTANT_KINDS = ("parameter", "constant", "full", "full_int_array")


@lru_cache(maxsize=4096)
def kind_of(name: str) -> str:
    """The name without its dialect: `conv2d` for `onednn_op.conv2d`."""
    return name.rpartition(".")[2]


def base_kind(name: str) -> str:
    """The kind, whether or not the op works in place: `relu` for `pd_op.relu_`."""
    return kind_of(name).removesuffix("_")


def is_in_place(name: str) -> bool:
    return name.endswith("_")


def is_constant(name: str) -> bool:
    """Whether the op is a weight or a literal."""
    return kind_of(name) in CONSTANT_KINDS


def is_plumbing(name: str) -> bool:
    """Whether the op only hands other ops their operands."""
    return name == COMBINE or is_constant(name)
