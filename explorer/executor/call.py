"""What an op means: how it reads its operands, what it computes, and how it rounds."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from keyword import iskeyword
from typing import Any, TypeAlias, cast

import numpy as np

import explorer.executor.kernels  # noqa: F401  (fills the registry)
from explorer.executor.bf16 import is_placed
from explorer.executor.registry import (
    KERNELS,
    REAL,
    Arithmetic,
    CannotRun,
    Kernel,
    Misfit,
    Unsupported,
)
from explorer.ir import BOOKKEEPING, Array, Op
from explorer.ir.attrs import ADVICE, Double, Int64
from explorer.ir.legacy import LEGACY
from explorer.ir.types import is_float, type_of
from explorer.legacy import Untranslatable, translate
from explorer.threads import one_blas_thread
from explorer.words import listed

# An array, a list of arrays for a vector, or None.
Data: TypeAlias = Any

# Attributes that choose a precision or carry advice for a back end, and not a computation.
_HINTS = BOOKKEEPING | {
    "force_fp32_output",
    *ADVICE,
    "mkldnn_data_type",
    "onednn_data_type",
    # The pass that made the op.
    "source",
    "use_cudnn",
    "use_mkldnn",
    "use_onednn",
}

# oneDNN's extra attributes, at the values that make them do nothing. A kernel that does not name
# one accepts it at that value alone.
_NEUTRAL: dict[str, tuple[Any, ...]] = {
    "data_format": ("AnyLayout",),
    "fuse_activation": ("",),
    "fuse_alpha": (0.0,),
    "fuse_beta": (0.0,),
    "fuse_relu": (False,),
    "fuse_relu_before_depthwise_conv": (False,),
    "fuse_residual_connection": (False,),
    "fuse_with_relu": (False,),
    "is_test": (True, False),
    "scale_in": (1.0,),
    "scale_in_eltwise": (1.0,),
    "scale_out": (1.0,),
    "scale_weights": ([1.0],),
    "scale_x": (1.0,),
    "scale_y": (1.0, [1.0]),
    "use_addto": (False,),
    "use_quantizer": (False,),
}


class ExecutionError(CannotRun):
    """A kernel could not work on its operands, as when shapes disagree."""


@dataclass(frozen=True)
class Call:
    """An op made ready to run. Calls with one `signature` compute the same function."""

    kernel: Kernel
    attrs: dict[str, Any]
    arithmetic: Arithmetic
    rounds_output: bool

    @cached_property
    def signature(self) -> Hashable:
        # oneDNN's form of an op spells out defaults that the plain form leaves out.
        given = {**(self.kernel.function.__kwdefaults__ or {}), **self.attrs}
        attrs = [(name, [*v] if type(v) is tuple else v) for name, v in sorted(given.items())]
        return self.kernel.function, repr(attrs), self.arithmetic.wide

    def compute(self, operands: Sequence[Data]) -> tuple[Data, ...]:
        """Run the kernel. Narrow floats are computed in float32, and narrowed again."""
        narrow = self._narrow_dtype(operands)
        if narrow is not None or self.arithmetic.wide:
            dtype = np.float64 if self.arithmetic.wide else np.float32
            operands = [map_floats(operand, lambda a: a.astype(dtype)) for operand in operands]
        try:
            with np.errstate(all="ignore"), one_blas_thread:
                results = self.kernel.function(*operands, **self.attrs)
        except Misfit as error:
            raise ExecutionError(str(error)) from error
        except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError) as error:
            raise ExecutionError(_unfit(operands)) from error
        except MemoryError:
            # This says nothing about the op, so no step may be blamed for it.
            raise Unsupported("there is not enough memory") from None
        results = results if isinstance(results, tuple) else (results,)
        results = tuple([np.asarray(r) if isinstance(r, np.generic) else r for r in results])
        if narrow is None or self.arithmetic.wide:
            return results
        with np.errstate(over="ignore"):
            return tuple(map_floats(result, lambda a: a.astype(narrow)) for result in results)

    def _narrow_dtype(self, operands: Sequence[Data]) -> np.dtype[Any] | None:
        if self.kernel.takes_arithmetic:
            return None
        for index, operand in enumerate(operands):
            array = operand[0] if isinstance(operand, list) and operand else operand
            is_data = isinstance(array, np.ndarray) and index not in self.kernel.settings
            if is_data and array.itemsize == 2 and is_float(array.dtype):
                return cast("np.dtype[Any]", array.dtype)
        return None


def _unfit(operands: Sequence[Data]) -> str:
    """numpy's own message would speak of its functions, and not of the op."""
    if not operands:
        return "its attributes do not fit each other"
    shown = [
        str(each.tolist())
        if isinstance(each, np.ndarray) and each.size <= 6 and each.dtype.kind == "i"
        else str(type_of(each) or "nothing")
        for each in operands
    ]
    return f"it cannot work on {listed(shown)} with its attributes"


def find_kernel(op: Op) -> Kernel | None:
    dialect, _, kind = op.name.partition(".")
    if dialect in ("pd_op", "onednn_op"):
        return KERNELS.get(kind) or KERNELS.get(op.base_kind)
    return KERNELS.get(op.name)


def prepare(op: Op, arithmetic: Arithmetic = REAL) -> Call:
    kernel = find_kernel(op)
    if kernel is None:
        raise Unsupported(f"there is no kernel for {op.name}")
    attrs: dict[str, Any] = {}
    for name, value in op.attrs.items():
        # An attribute named like a Python keyword, such as `lambda`, is the parameter `lambda_`.
        parameter = f"{name}_" if iskeyword(name) else name
        if parameter in kernel.attrs:
            attrs[parameter] = _plain(value)
        elif name not in _HINTS and value not in _NEUTRAL.get(name, ()):
            raise Unsupported(f"{name}={value!r} is not implemented")
    if missing := kernel.required - attrs.keys():
        raise ExecutionError(f"the attribute {min(missing)} is missing")
    if kernel.takes_arithmetic:
        attrs["arithmetic"] = arithmetic
    placed = arithmetic.rounding and is_placed(op.attrs)
    return Call(kernel, attrs, arithmetic, placed and not op.attrs.get("force_fp32_output"))


def _plain(value: Any) -> Any:
    """numpy would widen a float32 array that met a `Double`, but not one that meets a float."""
    if isinstance(value, Double):
        return float(value)
    return int(value) if isinstance(value, Int64) else value


def rounds_operand(op: Op, index: int, arithmetic: Arithmetic) -> bool:
    """Whether `op` reads this operand as bfloat16, whatever type it arrives in."""
    if not (arithmetic.rounding and is_placed(op.attrs)):
        return False
    if op.name.startswith(LEGACY):
        return not _is_legacy_setting(op, index)
    return not _is_setting(op, index)


def _is_setting(op: Op, index: int) -> bool:
    kernel = find_kernel(op)
    return kernel is not None and index in kernel.settings


def _is_legacy_setting(op: Op, index: int) -> bool:
    try:
        return any(_is_setting(*use) for use in translate(op).operands[index].uses)
    except Untranslatable:
        return False


def map_floats(data: Data, function: Callable[[Array], Array]) -> Data:
    if isinstance(data, list):
        return [map_floats(item, function) for item in data]
    return function(data) if data is not None and is_float(data.dtype) else data
