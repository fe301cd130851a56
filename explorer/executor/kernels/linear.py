"""Matrix products."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from explorer.executor.kernels.operands import require, require_room
from explorer.executor.registry import Misfit, kernel
from explorer.ir import Array, Op, TensorType, Type


def _require_fit(op: Op, types: Sequence[Type]) -> None:
    """The commonest mistake, in plainer words than numpy's."""
    match types:
        case [TensorType(shape=x), TensorType(shape=y)] if x and y:
            columns = x[-2 if op.attrs.get("transpose_x") and len(x) > 1 else -1]
            rows = y[-1 if op.attrs.get("transpose_y") or len(y) == 1 else -2]
            if columns != rows and -1 not in (columns, rows):
                raise Misfit(f"the first has {columns} columns, but the second has {rows} rows")


@kernel("matmul", types=_require_fit)
@kernel("bmm", lacks="transpose_x transpose_y")
def matmul(x: Array, y: Array, *, transpose_x: bool = False, transpose_y: bool = False) -> Array:
    x = x.mT if transpose_x and x.ndim > 1 else x
    y = y.mT if transpose_y and y.ndim > 1 else y
    if x.dtype.kind != y.dtype.kind:
        # A quantised weight with no recorded scale is read raw.
        dtype = x.dtype if x.dtype.kind == "f" else y.dtype
        x, y = x.astype(dtype, copy=False), y.astype(dtype, copy=False)
    if x.ndim > 1 and y.ndim > 1:
        batch = np.broadcast_shapes(x.shape[:-2], y.shape[:-2])
        require_room((*batch, x.shape[-2], y.shape[-1]), x.dtype)
    if x.ndim > 2 and y.ndim == 2:
        # One large product is much quicker than one for each batch entry.
        return matmul_with_flatten(x, y, x_num_col_dims=x.ndim - 1)
    return np.asarray(np.matmul(x, y))


@kernel("legacy_matmul")
def legacy_matmul(
    x: Array, y: Array, *, transpose_x: bool = False, transpose_y: bool = False, alpha: float = 1.0
) -> Array:
    product = matmul(x, y, transpose_x=transpose_x, transpose_y=transpose_y)
    return product if alpha == 1 else (product * alpha).astype(product.dtype, copy=False)


def _as_matrix(x: Array, row_axes: int) -> Array:
    require(0 < row_axes < x.ndim, f"{x.ndim} dimensions cannot be split after {row_axes}")
    return x.reshape(math.prod(x.shape[:row_axes]), math.prod(x.shape[row_axes:]))


@kernel("matmul_with_flatten")
def matmul_with_flatten(
    x: Array, y: Array, *, x_num_col_dims: int = 1, y_num_col_dims: int = 1
) -> Array:
    product = matmul(_as_matrix(x, x_num_col_dims), _as_matrix(y, y_num_col_dims))
    return product.reshape(*x.shape[:x_num_col_dims], *y.shape[y_num_col_dims:])


@kernel("linear_v2")
def linear(x: Array, weight: Array, bias: Array, *, transpose_weight: bool = False) -> Array:
    """What a CUDA build of Paddle 3.3 exports for `nn.Linear`."""
    require(weight.ndim == 2, "the weight is not a matrix")
    out = matmul(x, weight, transpose_y=transpose_weight)
    require(bias.size in (1, out.shape[-1]), f"{bias.size} biases do not fit the product")
    return np.asarray(out + bias.ravel())


@kernel("addmm")
def addmm(addend: Array, x: Array, y: Array, *, beta: float = 1.0, alpha: float = 1.0) -> Array:
    return np.asarray(beta * addend + alpha * matmul(x, y))


@kernel("dot")
def dot(x: Array, y: Array) -> Array:
    require(x.shape == y.shape, "the operands' shapes differ")
    return np.asarray((x * y).sum(-1, x.dtype))


@kernel("einsum")
def einsum(items: list[Array], *, equation: str) -> tuple[Array, list[Array], list[Array]]:
    """The other two results are caches for the gradient, which programs unpack and never read."""
    return np.asarray(np.einsum(equation, *items, optimize=True)), [], []
