"""Recurrent ops on LoD tensors, and their fusions. A dense tensor is taken as one sequence."""

from __future__ import annotations

from typing import Any

from explorer.ir import TensorType, Value
from explorer.legacy.site import Site, Untranslatable, read_attrs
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


def _projected(site: Site) -> Value:
    # `use_seq` picks between two ways to order the same work.
    site.ignore("use_seq")
    site.only("Scale_data", 1.0)
    site.only("Shift_data", 0.0)
    return site.build("matmul", [site.input(), site.input("WeightX")], _ROWS)


@entry("fusion_gru")
def fusion_gru(site: Site) -> None:
    rest = [site.optional("H0"), site.input("WeightH"), site.optional("Bias")]
    site.finish("gru", [_projected(site), *rest], _GRU_RESULTS, **read_attrs(site, _GRU))


@entry("fusion_lstm")
def fusion_lstm(site: Site) -> None:
    rest = [site.optional("H0"), site.optional("C0"), site.input("WeightH"), site.input("Bias")]
    site.finish("lstm", [_projected(site), *rest], "Hidden Cell", **read_attrs(site, _LSTM))


@entry("multi_gru")
def multi_gru(site: Site) -> None:
    """Each layer runs forwards and backwards, and joins the two results."""
    site.only("Scale_data", 1.0)
    site.only("Shift_data", 0.0)
    site.ignore("use_seq")
    attrs = read_attrs(site, _GRU)
    inner, recurrent, biases = map(site.inputs, ("WeightX", "WeightH", "Bias"))

    def sweep(x: Value, index: int) -> Value:
        projected = site.build("matmul", [x, inner[index]], _ROWS)
        operands = [projected, None, recurrent[index], biases[index] if biases else None]
        given = {**attrs, "is_reverse": bool(index % 2)}
        return site.builder.add("gru", operands, given, [None, None, None, _ROWS]).outputs[-1]

    x = site.input()
    for layer in range(site.attr("layers", 1)):
        both = site.combine([sweep(x, 2 * layer), sweep(x, 2 * layer + 1)])
        x = site.build("concat", [both, site.constant(1, "int32")], _ROWS)
    site.finish("assign", [x], "Hidden")
