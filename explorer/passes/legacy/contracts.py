"""`OpCompat` contracts: what a legacy pass demands of an op before it touches it, and after."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

from explorer.ir import Op
from explorer.ir.legacy import INPUT_SLOTS, OUTPUT_SLOTS
from explorer.rewrite import Match


@dataclass(frozen=True)
class Contract:
    """Each slot holds one tensor. `attrs` gives each attribute's type, and `equal` its value."""

    inputs: tuple[str, ...]
    attrs: dict[str, type]
    newest_version: int = 0
    optional_inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ("Out",)
    equal: dict[str, float] = field(default_factory=dict)

    def require(self, op: Op, match: Match) -> None:
        def demand(holds: bool, breach: str) -> None:
            match.require(holds, f"{op.label} breaks the pass's contract: {breach}", op)

        version = match.graph.op_versions.get(op.kind, 0)
        demand(
            version <= self.newest_version,
            f"the model has version {version} of {op.kind}, newer than {self.newest_version}",
        )
        for name, kind in self.attrs.items():
            demand(name in op.attrs, f"it has no attribute {name}")
            value = op.attrs[name]
            demand(isinstance(value, kind), f"{name} is {value!r}, not a {kind.__name__}")
        for name, wanted in self.equal.items():
            demand(op.attrs[name] == wanted, f"{name} is {op.attrs[name]:g}, not {wanted:g}")
        for key, needed, optional in (
            (INPUT_SLOTS, self.inputs, self.optional_inputs),
            (OUTPUT_SLOTS, self.outputs, ()),
        ):
            counts: Counter[str] = Counter(op.attrs[key])
            for slot in dict.fromkeys([*needed, *counts]):
                demand(slot in needed or slot in optional, f"the slot {slot} is not expected")
                demand(counts[slot] == 1, f"the slot {slot} holds {counts[slot]} tensors, not one")
