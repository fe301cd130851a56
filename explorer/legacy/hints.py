"""Legacy attributes that a translation may leave behind, because they change no result."""

from __future__ import annotations

import re
from typing import Any

from explorer.ir import BOOKKEEPING
from explorer.ir.legacy import INPUT_SLOTS, OUTPUT_SLOTS

# Advice on devices and training, and what quantisation tools note for an int8 back end.
_ADVICE = re.compile(
    r"op_role_var|is_test|use_(cudnn|mkldnn|onednn|quantizer|addto)|force_cpu|place_type|inplace"
    r"|exhaustive_search|workspace_size_MB|force_fp32_output|[xy]_data_format"
    r"|with_quant_attr|skip_quant|quantization_type|(activation|weight)_(bits|quantize_type)"
    r"|bit_length|out_threshold|[A-Za-z]+\d+_threshold|.*_quant_scale|@.*@"
)

# Fusion attributes, at the values that make them do nothing.
_NEUTRAL: list[tuple[re.Pattern[str], tuple[Any, ...]]] = [
    (re.compile(pattern), values)
    for pattern, values in {
        "Scale_(in|in_eltwise|out|weights|x|y)": (1.0, [1.0]),
        # An op that is placed in int8 computes in whatever type its operands have.
        "(mkl|one)dnn_data_type": ("float32", "int8", ""),
        "data_format": ("AnyLayout",),
        "fuse_brelu_threshold": (6.0,),
        "fused?_.*": (False, "", []),
        "head_number": (1,),
    }.items()
]


def is_inert(name: str, value: Any) -> bool:
    if name in BOOKKEEPING or name in (INPUT_SLOTS, OUTPUT_SLOTS) or _ADVICE.fullmatch(name):
        return True
    return any(pattern.fullmatch(name) and value in values for pattern, values in _NEUTRAL)
