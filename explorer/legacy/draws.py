"""Random ops."""

from __future__ import annotations

from explorer.ir.attrs import CPU
from explorer.legacy.site import REQUIRED
from explorer.legacy.table import direct, dtype, ints, scalar

_SHAPE = ints("shape", "ShapeTensor", "ShapeTensorList*")

direct(
    "uniform_random",
    [_SHAPE, scalar("min", -1.0, "float32"), scalar("max", 1.0, "float32")],
    to="uniform",
    ignore="diag_step diag_val",
    only={"diag_num": 0},
    dtype=dtype(),
    seed=0,
    place=CPU,
)
direct(
    "uniform_random_batch_size_like",
    ["Input"],
    shape=REQUIRED,
    input_dim_idx=0,
    output_dim_idx=0,
    min=-1.0,
    max=1.0,
    seed=0,
    diag_num=0,
    diag_step=0,
    diag_val=1.0,
    dtype=dtype(),
)
direct(
    "gaussian_random", [_SHAPE], to="gaussian", mean=0.0, std=1.0, seed=0, dtype=dtype(), place=CPU
)
direct(
    "randint",
    [_SHAPE],
    only={"seed": 0},
    low=REQUIRED,
    high=REQUIRED,
    dtype=dtype(default="int64"),
    place=CPU,
)
direct("randperm", [], only={"seed": 0}, n=REQUIRED, dtype=dtype(default="int64"), place=CPU)
direct("bernoulli")
direct("multinomial", ["X", scalar("num_samples", 1, "int32")], replacement=False)
