"""Folds a scale into the legacy matmul before it."""

from __future__ import annotations

import numpy as np

from explorer.ir import Op
from explorer.ir.attrs import as_float32
from explorer.ir.legacy import inputs_in
from explorer.passes.legacy.contracts import Contract
from explorer.rewrite import Match, Pass, rule

_SCALE = Contract(
    inputs=("X",),
    optional_inputs=("ScaleTensor",),
    attrs={"scale": float, "bias": float, "bias_after_scale": bool},
    equal={"bias": 0.0},
)
_MATMUL = Contract(
    inputs=("X", "Y"),
    attrs={"transpose_X": bool, "transpose_Y": bool, "alpha": float},
    newest_version=1,
)
_MATMUL_V2 = Contract(inputs=("X", "Y"), attrs={"trans_x": bool, "trans_y": bool})


@rule("legacy.matmul", paddle_name="MatmulScale")
def fold_into_alpha(matmul: Op, match: Match) -> None:
    """A legacy matmul multiplies by `alpha`, which can take in the scale after it."""
    scale, factor = _scale_after(matmul, _MATMUL, match)
    alpha = as_float32(matmul.attrs["alpha"] * factor)
    match.explain(
        f"The ×{factor:g} after {matmul.label} is folded into its alpha: "
        f"{matmul.attrs['alpha']:g} becomes {alpha:g}."
    )
    _absorb(matmul, scale, match)
    match.update(matmul, attrs={**matmul.attrs, "alpha": alpha})
    _MATMUL.require(matmul, match)


@rule("legacy.matmul_v2", paddle_name="MatmulV2Scale")
def fold_into_weight(matmul: Op, match: Match) -> None:
    """`matmul_v2` has no `alpha`, so its weight is multiplied in place."""
    scale, factor = _scale_after(matmul, _MATMUL_V2, match)
    (weight,) = inputs_in(matmul, "Y")
    values = match.weight(weight)
    match.require(values.dtype == np.float32, f"{weight.label} is {values.dtype}, not float32")
    match.explain(f"The ×{factor:g} after {matmul.label} is multiplied into {weight.label}.")
    # Paddle does not ask who else reads the weight. The check does.
    match.set_weight(str(weight.parameter_name), values * np.float32(factor))
    _absorb(matmul, scale, match)
    match.update(matmul)
    _MATMUL_V2.require(matmul, match)


def _scale_after(matmul: Op, contract: Contract, match: Match) -> tuple[Op, float]:
    result = matmul.output
    scales = (u for u in result.users if u.name == "legacy.scale" and result in inputs_in(u, "X"))
    scale = next(scales, None)
    if scale is None:
        user = next(iter(result.users), None)
        match.refuse(
            f"its result goes to {user.label if user else 'nothing'}, not to a scale", user
        )
    match.matched.append(scale)
    contract.require(matmul, match)
    _SCALE.require(scale, match)
    match.require(
        matmul.inputs[0] is not matmul.inputs[1], "Paddle's pattern needs two different operands"
    )
    for tensor in inputs_in(scale, "ScaleTensor"):
        return scale, float(match.weight(tensor).flat[0])
    return scale, scale.attrs["scale"]


def _absorb(matmul: Op, scale: Op, match: Match) -> None:
    if other := next((user for user in matmul.output.users if user is not scale), None):
        match.note(
            f"{other.label} also reads {matmul.output.label}. Paddle deletes that variable all "
            "the same, so the program that it leaves cannot run."
        )
    match.rename(matmul.output, scale.output.name)
    match.replace(scale.output, matmul.output)
    match.erase(scale)


# A legacy pass finds its matches once, so a second scale stays.
MATMUL = Pass("matmul_scale_fuse_pass", [fold_into_alpha], __doc__, scans=1)
MATMUL_V2 = Pass(
    "matmul_v2_scale_fuse_pass",
    [fold_into_weight],
    "Multiplies a scale into the weight of the legacy matmul_v2 before it.",
    scans=1,
)
