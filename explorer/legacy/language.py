"""The fused ops and the decoder of language models."""

from __future__ import annotations

from typing import Any

from explorer.legacy.site import REQUIRED, Site, read_attrs
from explorer.legacy.table import direct, double, entry, longs

_RMS_NORM: dict[str, Any] = {
    "epsilon": REQUIRED,
    "begin_norm_axis": REQUIRED,
    "quant_scale": -1.0,
    "quant_round_type": 0,
    "quant_max_bound": 0.0,
    "quant_min_bound": 0.0,
}

direct("swiglu", ["x", "y?"], "out")
direct("fused_softmax_mask", ["X", "Mask"])
direct("fused_softmax_mask_upper_triangle")
direct(
    "flash_attn",
    ["q", "k", "v", "fixed_seed_offset?", "attn_mask?"],
    "out softmax softmax_lse seed_offset",
    dropout=0.0,
    causal=False,
    return_softmax=False,
    is_test=False,
    rng_name="",
)
direct(
    "fused_rotary_position_embedding",
    ["q", "k?", "v?", "sin?", "cos?", "position_ids?"],
    "out_q out_k? out_v?",
    use_neox_rotary_style=True,
    time_major=False,
    rotary_emb_base=10000.0,
)
direct("viterbi_decode", ["Input", "Transition", "Length"], "Scores Path", include_bos_eos_tag=True)


@entry("rms_norm", "fused_rms_norm_quant")
def rms_norm(site: Site) -> None:
    """Paddle 3.3 gave the fused op a new name, and its old name to a plain norm."""
    x, weight = site.input("x"), site.optional("norm_weight")
    if weight is None:
        attrs = {"normalized_shape": longs("normalized_shape"), "epsilon": double("epsilon", 1e-5)}
        site.finish("rms_norm", [x, site.optional("scale")], "y invvar", **read_attrs(site, attrs))
        return
    before = [site.optional("bias"), site.optional("residual")]
    operands = [x, *before, weight, site.optional("norm_bias")]
    results = "out residual_out? inv_var"
    site.finish("fused_rms_norm_quant", operands, results, **read_attrs(site, _RMS_NORM))
