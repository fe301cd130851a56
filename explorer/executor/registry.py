"""The table of kernels.

A kernel is a function from arrays to arrays. Its positional parameters are the op's operands: an
array, a list of arrays for a vector, or None for an absent one. Its keyword-only parameters are
the op's attributes, and an attribute that it does not name is refused, so none is ever ignored.

It returns one result, or a tuple for several; unused trailing results may be left out. It never
writes to an operand, and keeps the float type it is given: narrow floats arrive as float32, and
a check may pass float64. A kernel that chooses its result's dtype, or rounds on purpose, names
`arithmetic`: it is told the mode, and gets narrow floats as they are.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from explorer.errors import ExplorerError
from explorer.ir.types import is_float

Function = TypeVar("Function", bound=Callable[..., Any])


class Unsupported(ExplorerError):
    """The executor has no kernel for an op, or for one of its attribute values."""


@dataclass(frozen=True, slots=True)
class Arithmetic:
    """How faithfully floats behave. A check reruns a region in the other modes.

    Without `rounding`, there is no bf16 placement, no narrowing between float types, and a
    quantiser neither rounds nor clips. With `wide`, every float is a float64.
    """

    rounding: bool = True
    wide: bool = False

    def dtype(self, name: str) -> np.dtype[Any]:
        """The dtype to give a result that the program declares as `name`."""
        dtype = np.dtype(name)
        if self.wide and is_float(dtype):
            return np.dtype(np.float64)
        if not self.rounding and is_float(dtype) and dtype.itemsize < 4:
            return np.dtype(np.float32)
        return dtype


REAL = Arithmetic()
UNROUNDED = Arithmetic(rounding=False)
WIDE = Arithmetic(rounding=False, wide=True)


@dataclass(frozen=True, slots=True)
class Kernel:
    function: Callable[..., Any]
    attrs: frozenset[str]
    required: frozenset[str]
    takes_arithmetic: bool
    settings: frozenset[int]


KERNELS: dict[str, Kernel] = {}


def kernel(*names: str, settings: Collection[int] = ()) -> Callable[[Function], Function]:
    """Register a kernel. `relu` also serves `pd_op.relu_` and `onednn_op.relu`.

    `settings` are the float operands that configure the op, such as `scale`'s factor. They stay
    float32 when the op is placed in bf16, and they do not decide the type of its result.
    """

    def register(function: Function) -> Function:
        parameters = inspect.signature(function).parameters.values()
        attrs = {p.name: p for p in parameters if p.kind is p.KEYWORD_ONLY}
        takes_arithmetic = attrs.pop("arithmetic", None) is not None
        required = frozenset(name for name, p in attrs.items() if p.default is p.empty)
        entry = Kernel(function, frozenset(attrs), required, takes_arithmetic, frozenset(settings))
        KERNELS.update(dict.fromkeys(names, entry))
        return function

    return register


def refuse_unless(supported: bool, what: str) -> None:
    if not supported:
        raise Unsupported(f"{what} is not implemented")


def one_of(attr: str, value: Any, *supported: Any) -> None:
    refuse_unless(value in supported, f"{attr}={value!r}")
