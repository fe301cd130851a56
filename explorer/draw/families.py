"""Op families, which give nodes their colour. The first family whose pattern fits wins."""

from __future__ import annotations

import re
from functools import cache

from explorer.ir.traits import CONSTANT_KINDS, base_kind

_FAMILIES = {
    "io": r"data|feed|fetch|shadow_output",
    "constant": "|".join([*CONSTANT_KINDS, "fill_constant", "assign_value"]),
    "conversion": r"cast|.*quantize.*",
    "linear": r".*conv\dd.*|.*matmul.*|bmm|mul|fc|einsum|embedding|lookup_table.*",
    "normalisation": r".*_norm|.*pool.*|(log_)?softmax|(reduce_)?(mean|sum|max|min|prod)|argmax",
    "activation": r".*elu6?|.*sigmoid|.*swish|silu|mish|tanh|softplus|clip|dropout",
    "arithmetic": r"add(_n)?|subtract|multiply|divide|scale|pow|r?sqrt|exp|log|elementwise_.*",
    "shape": r"(reshape|transpose|flatten|(un)?squeeze|shape|expand|gather).*|concat|split.*"
    r"|.*slice|combine|stack|tile|pad.*|.*_interp|assign",
    "control": r"if|while|yield|conditional_block|select_input",
}


@cache
def family_of(kind: str) -> str:
    plain = base_kind(kind)
    return next((name for name, fits in _FAMILIES.items() if re.fullmatch(fits, plain)), "other")
