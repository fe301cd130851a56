"""Joins transposes that follow each other, and removes those that move nothing."""

from __future__ import annotations

from explorer.ir import Op, Value
from explorer.passes.common import note_paddle_fails
from explorer.rewrite import Match, Pass, rule


@rule("pd_op.transpose", paddle_name="RemoveRedundantTransposePattern")
def fold_transposes(outer: Op, match: Match) -> Value:
    """Two transposes in a row are one transpose with the permutations composed."""
    inner = match.producer(outer.inputs[0], "pd_op.transpose")
    first, second = inner.attrs["perm"], outer.attrs["perm"]
    perm = [first[axis] for axis in second]
    if min(second, default=0) < 0:
        note_paddle_fails(match, f"it indexes with the axis {min(second)}, and throws")
    match.explain(f"Two transposes become one: {first} then {second} is {perm}.")
    return match.build("pd_op.transpose", inner.inputs[0], perm=perm)


@rule("pd_op.transpose", paddle_name="RemoveInvalidTransposePattern")
def drop_identity_transpose(transpose: Op, match: Match) -> Value:
    """A transpose that leaves every axis in its place changes nothing."""
    perm = transpose.attrs["perm"]
    match.require(perm == list(range(len(perm))), f"its permutation, {perm}, is not the identity")
    match.explain(f"{transpose.label} with {perm} moves no axis, so it is dropped.")
    return transpose.operand(0)


PASS = Pass("remove_redundant_transpose_pass", [fold_transposes, drop_identity_transpose], __doc__)
