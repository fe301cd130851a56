"""Chooses the attributes that a step is about, when it replaces ops with others."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from keyword import iskeyword

from explorer.draw.wording import attr_text
from explorer.executor.call import find_kernel
from explorer.ir import Op, OpState
from explorer.ir.attrs import as_float32
from explorer.rewrite import Effect


def attributes_at_stake(effect: Effect) -> list[str]:
    """Those that are not at their default in a removed or added op, and are not carried over."""
    removed, added = list(effect.removed.values()), list(effect.added.values())
    removed += [old for old, _ in effect.changed.values()]
    added += [new for _, new in effect.changed.values()]
    return list(dict.fromkeys([*_only_in(added, removed), *_only_in(removed, added)]))


def _only_in(states: Collection[OpState], others: Collection[OpState]) -> Iterator[str]:
    """An attribute that the kernel does not read, such as a hint to oneDNN, is left out."""
    carried = {(name, _text(value)) for other in others for name, value in other.attrs.items()}
    names = {name for name, _ in carried}
    for state in states:
        if (kernel := find_kernel(Op(state.id, state.name, {}))) is None:
            continue
        defaults = kernel.function.__kwdefaults__ or {}
        for name, value in state.attrs.items():
            parameter = f"{name}_" if iskeyword(name) else name
            if parameter not in kernel.attrs or (name, _text(value)) in carried:
                continue
            # None stands for a default that the kernel works out, so any value may be that.
            usual = [_text(defaults[parameter])] if parameter in defaults else []
            if usual == [_text(None)]:
                yield from [name] * (name in names)
            elif _text(value) not in usual and value not in ("", []):
                yield name


def _text(value: object) -> str:
    """Equal for a tuple and its list, and for a float in either width."""
    if isinstance(value, tuple):
        value = list(value)
    return attr_text(as_float32(value) if isinstance(value, float) else value)
