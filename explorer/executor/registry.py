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
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Annotated, Any, TypeAlias, TypedDict, TypeVar, Unpack

import numpy as np

from explorer.errors import ExplorerError
from explorer.ir import Array, Attrs, Op, TensorType, Type
from explorer.ir.infer import infer_types
from explorer.ir.types import is_float

Function = TypeVar("Function", bound=Callable[..., Any])
# From an op and the types of its operands to those of its results, or to None if it cannot say.
TypeRule: TypeAlias = Callable[[Op, Sequence[Type]], list[Type] | None]


class CannotRun(ExplorerError):
    def __init__(self, cause: str, subject: str | None = None) -> None:
        super().__init__(f"Cannot run {subject}: {cause}." if subject else cause)
        self.cause = cause


class Misfit(ValueError):
    """A kernel says, in the op's own terms, why its operands or attributes do not fit."""


class Unsupported(CannotRun):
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


class Role(Enum):
    INDEX = "The operand holds integers, whatever the others hold."
    SIZING = "The operand's values decide the sizes of the result."


Index: TypeAlias = Annotated[Array, Role.INDEX]
Sizing: TypeAlias = Annotated[Array, Role.SIZING]
Count: TypeAlias = Annotated[Array, Role.INDEX, Role.SIZING]
SPARE_BYTES, SPARE_FLOATS = TensorType("uint8", (-1,)), TensorType("float32", (-1,))


class Declared(TypedDict, total=False):
    """What the function's own signature cannot say. CONTRIBUTING.md has examples."""

    # The operands that configure the op. They stay float32 when the op is placed in bf16, and do
    # not decide the type of its result. A single number that is `named` is one already.
    settings: Collection[int]
    # The last operands, which may be given by Paddle's names. Each has its default, or if there
    # is none, `int`, `float` or `list`.
    named: Attrs
    # The parameters that serve only the function's other ops, or older programs.
    lacks: str
    # The defaults that differ from the function's.
    defaults: Attrs
    # The attributes that Paddle holds in 64 bits.
    wide: str
    # The attributes that Paddle always writes, although the function has defaults for them.
    always_written: str
    # The results after the function's, which only training reads. A dtype has the first's shape.
    spare: Sequence[Type | str]
    # Result types come from running the function, unless `types` gives them. If an operand that
    # decides sizes is not a constant, `dynamic_types` gives them, or else every size is dynamic.
    types: TypeRule
    dynamic_types: TypeRule
    # Whether every size of the results is dynamic, whatever the operands.
    is_dynamic: bool
    # Whether the op only rearranges, repeats or picks the elements of its operands.
    moves: bool
    # Whether each element of the result depends only on that element, so sizes cannot matter.
    pointwise: bool
    # Whether the result has a narrower range than the operand, as with relu, or keeps it.
    bounds: bool
    # Whether the op picks boxes by their scores, so that its rows have no fixed number or order.
    lists_boxes: bool


@dataclass(frozen=True, slots=True, eq=False)
class Kernel:
    function: Callable[..., Any]
    attrs: frozenset[str]
    required: frozenset[str]
    takes_arithmetic: bool
    settings: frozenset[int]
    declared: Declared


KERNELS: dict[str, Kernel] = {}


def kernel(*names: str, **declared: Unpack[Declared]) -> Callable[[Function], Function]:
    """Register a kernel. `relu` also serves `pd_op.relu_` and `onednn_op.relu`.

    Ops that share a function but differ in what is declared get a decorator each.
    """

    def register(function: Function) -> Function:
        parameters = inspect.signature(function).parameters.values()
        attrs = {p.name: p for p in parameters if p.kind is p.KEYWORD_ONLY}
        named = declared.get("named", {}).values()
        last = enumerate(named, len(parameters) - len(attrs) - len(named))
        numbers = [i for i, default in last if default is not list and type(default) is not list]
        settings = frozenset([*declared.get("settings", ()), *numbers])
        takes_arithmetic = attrs.pop("arithmetic", None) is not None
        required = frozenset(name for name, p in attrs.items() if p.default is p.empty)
        entry = Kernel(function, frozenset(attrs), required, takes_arithmetic, settings, declared)
        KERNELS.update(dict.fromkeys(names, entry))
        return function

    return register


def plain_types(op: Op, types: Sequence[Type]) -> list[Type]:
    return infer_types(op.name, types, op.attrs)


def keeps_sizes(op: Op, types: Sequence[Type]) -> list[Type] | None:
    """Unlike running the kernel, this keeps the first operand's layout, as Paddle does."""
    return plain_types(op, types) if types and isinstance(types[0], TensorType) else None


def refuse_unless(supported: bool, what: str) -> None:
    if not supported:
        raise Unsupported(f"{what} is not implemented")


def one_of(attr: str, value: Any, *supported: Any) -> None:
    refuse_unless(value in supported, f"{attr}={value!r}")
