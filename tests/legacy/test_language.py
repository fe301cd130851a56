"""Legacy language ops that Paddle 2.6.2 cannot run on a CPU, against their definitions."""

import numpy as np
import pytest

from explorer import run, trace
from explorer.ir import Builder
from explorer.ir.types import type_of
from tests.executor.gpu_cases import DEFINITIONS

NORM = "x bias residual norm_weight norm_bias", "out residual_out"
ROTARY = "q k v sin cos position_ids", "out_q out_k out_v"
# The slots are those that Paddle's own description of each op gives.
SLOTS = {
    "swiglu": ("x y", "out"),
    "rms_norm": ("x scale", "y"),
    "rms_norm: Paddle 3.0": NORM,
    "fused_rms_norm_quant": NORM,
    "flash_attn": ("q k v fixed_seed_offset attn_mask", "out"),
    "flash_attn: causal": ("q k v", "out"),
    "fused_rotary_position_embedding": ROTARY,
    "fused_rotary_position_embedding: time first": ROTARY,
    "fused_softmax_mask_upper_triangle": ("X", "Out"),
}


def filled(slots, arrays):
    pairs = zip(slots.split(), arrays, strict=False)
    return {slot: array for slot, array in pairs if array is not None}


@pytest.mark.parametrize("name", SLOTS)
def test_both_dialects_give_the_definition(name):
    case = DEFINITIONS[name]
    feeds, results = map(filled, SLOTS[name], (case.operands, case.expected))
    b = Builder()
    operands = [b.input(slot, array.shape, array.dtype.name) for slot, array in feeds.items()]
    attrs = {"epsilon": 1e-5} if "norm" in name else {}
    attrs |= {**case.attrs, "input_slots": list(feeds), "output_slots": list(results)}
    types = [type_of(array) for array in results.values()]
    graph = b.finish(*b.add(f"legacy.{name.partition(':')[0]}", operands, attrs, types).outputs)
    translated = trace(graph, ["translate_to_pir"], feeds).result
    assert not any(op.name.startswith("legacy.") for op in translated)
    for each in (graph, translated):
        for actual, expected in zip(run(each, feeds), results.values(), strict=True):
            # The attributes are held in float32.
            np.testing.assert_allclose(actual, expected, rtol=1e-7, atol=1e-9)
