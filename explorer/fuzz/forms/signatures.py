"""Operands and attributes that follow from a kernel's signature alone."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import Any

from explorer.executor.registry import Role
from explorer.executor.signature import Signature, signature_of
from explorer.fuzz.site import Site
from explorer.ir import VectorType
from explorer.ir.attrs import as_float32
from explorer.ir.builder import full_name

# These choose training, or leave the result to the back end.
_NEVER_VARIED = frozenset(
    {"is_test", "trainable_statistics", "momentum", "moving_rate", "fix_seed", "sparse"}
    | {"sorted", "stable", "reduce_all", "only_observer"}
)
# These may be any number. Other floats, such as an epsilon, are kept above 0.
_SIGNED = frozenset({"bias", "negative_slope", "offset", "value", "pad_value"})
_WORDS = (("max", "avg"), ("upscale_in_train", "downgrade_in_infer"))


def by_signature(site: Site) -> None:
    """For an op with no form: every operand that it needs has the shape of the result."""
    signature = _signature(site)
    for slot in signature.slots:
        if slot.is_optional or slot.setting_dtype:
            break
        if VectorType in slot.types and not slot.holds_sizes:
            site.operands.append([site.tensor().value for _ in range(2)])
        elif Role.INDEX in slot.roles:
            site.operand(dtype="int64", values=0.0, is_fixed=True)
        else:
            site.operand()


def vary_the_rest(site: Site, usual: Mapping[str, Any] | None = None) -> None:
    """Choose each flag and number that the form has not, starting from its default or `usual`."""
    for name, value in (_signature(site).defaults if usual is None else usual).items():
        if (
            name not in site.attrs
            and name not in _NEVER_VARIED
            and (others := _others(name, value))
        ):
            site.attr(name, [value, *others], is_open=name in _SIGNED)


def _others(name: str, value: Any) -> list[Hashable]:
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, float):
        numbers = (0.5, 2.0, -1.5, 0.0, 1.0) if name in _SIGNED else (0.5, 2.0, 0.001, 0.25)
        return [each for each in numbers if as_float32(each) != value]
    return [word for words in _WORDS if value in words for word in words]


def _signature(site: Site) -> Signature:
    signature = signature_of(full_name(site.kind))
    site.require(signature)
    assert signature is not None
    return signature
