"""Recurrent ops on LoD tensors, and their fusions. A dense tensor is taken as one sequence."""

from __future__ import annotations

from typing import Any

from explorer.ir import TensorType, Value
from explorer.legacy.site import ONEDNN, Site, Untranslatable, read_attrs
from explorer.legacy.table import direct, entry

_ROWS = TensorType("float32", (-1, -1))
_GRU: dict[str, Any] = {
    "activation": "tanh",
    "gate_activation": "sigmoid",
    "is_reverse": False,
    "origin_mode": False,
}
_LSTM: dict[str, Any] = {
    "use_peepholes": True,
    "is_reverse": False,
    "gate_activation": "sigmoid",
    "cell_activation": "tanh",
    "candidate_activation": "tanh",
}
# The first three results serve training, and have no slot here.
_GRU_RESULTS = "Gates? Reset? States? Hidden"

direct("gru", ["Input", "H0?", "Weight", "Bias?"], _GRU_RESULTS, **_GRU)
direct("lstm", ["Input", "H0?", "C0?", "Weight", "Bias"], "Hidden Cell", **_LSTM)


@entry("lod_reset")
def lod_reset(site: Site) -> None:
    site.only("append", False)
    if len(site.attr("target_lod", [])) != 2:
        raise Untranslatable("only a tensor that is one sequence has a translation")
    site.finish("assign", [site.input()])


def _int8_grid(site: Site) -> dict[str, float] | None:
    # `use_seq` picks between two ways to order the same work.
    site.ignore("use_seq")
    scale, shift = site.attr("Scale_data", 1.0), site.attr("Shift_data", 0.0)
    if (scale, shift) == (1, 0):
        return None
    if not site.attr("force_fp32_output", False):
        raise Untranslatable("an int8 result has no translation")
    return {"scale_data": scale, "shift_data": shift}


def _fused(site: Site, kind: str, states: list[str], results: str, attrs: dict[str, Any]) -> None:
    x, first = site.input(), [*map(site.optional, states)]
    inner, rest = site.input("WeightX"), [site.input("WeightH"), site.optional("Bias")]
    if grid := _int8_grid(site):
        values = site.attr("Scale_weights")
        scales = site.build(
            "assign_value", [], _ROWS, shape=[1, len(values)], dtype="float32", values=values
        )
        operands, results = [x, *first, inner, *rest, scales], results.rpartition("? ")[2]
        site.finish(f"{ONEDNN}int8_{kind}", operands, results, **attrs, **grid)
    else:
        projected = site.build("matmul", [x, inner], _ROWS)
        site.finish(kind, [projected, *first, *rest], results, **attrs)


@entry("fusion_gru")
def fusion_gru(site: Site) -> None:
    _fused(site, "gru", ["H0"], _GRU_RESULTS, read_attrs(site, _GRU))


@entry("fusion_lstm")
def fusion_lstm(site: Site) -> None:
    _fused(site, "lstm", ["H0", "C0"], "Hidden Cell", read_attrs(site, _LSTM))


@entry("multi_gru")
def multi_gru(site: Site) -> None:
    """Each layer runs forwards and backwards, and joins the two results."""
    grid, attrs = _int8_grid(site), read_attrs(site, _GRU)
    inner, recurrent, biases = map(site.inputs, ("WeightX", "WeightH", "Bias"))

    def sweep(x: Value, index: int) -> Value:
        rest = [recurrent[index], biases[index] if biases else None]
        given = {**attrs, "is_reverse": bool(index % 2)}
        if grid:
            operands = [x, None, inner[index], *rest, site.inputs("Scale_weights")[index]]
            return site.build(f"{ONEDNN}int8_gru", operands, _ROWS, **given, **grid)
        operands = [site.build("matmul", [x, inner[index]], _ROWS), None, *rest]
        return site.builder.add("gru", operands, given, [None, None, None, _ROWS]).outputs[-1]

    x = site.input()
    for layer in range(site.attr("layers", 1)):
        if layer and grid:
            scale, shift = grid.values()
            x = site.build(f"{ONEDNN}quantize", [x], _ROWS, scale=scale, shift=shift)
        both = site.combine([sweep(x, 2 * layer), sweep(x, 2 * layer + 1)])
        x = site.build("concat", [both, site.constant(1, "int32")], _ROWS)
    site.finish("assign", [x], "Hidden")
