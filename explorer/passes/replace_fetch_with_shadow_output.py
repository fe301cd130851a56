"""Hands back each output under a name, without the copy that a fetch makes."""

from __future__ import annotations

from explorer.ir import Op
from explorer.ir.traits import SHADOW_OUTPUT
from explorer.rewrite import Match, Pass, rule


@rule("pd_op.fetch", paddle_name="ReplaceFetchWithShadowOutputPattern")
def name_the_output(fetch: Op, match: Match) -> None:
    """A shadow output gives a value the output's name, so the caller reads it where it lies."""
    value, name = fetch.operand(0), fetch.attrs["name"]
    match.require(fetch.is_unused, "another op reads its result")
    how = "without a copy"
    if value.op is not None and "name" in value.op.attrs:
        how = f"as a copy, since {value.label} has a name already"
        value = match.build("scale", value, 1.0)
    match.explain(f"{fetch.label} becomes a shadow_output, which hands back {name} {how}.")
    attrs = {"output_name": name, "col": fetch.attrs.get("col", 0)}
    match.insert(SHADOW_OUTPUT, [value], attrs, [], fetch.block, before=fetch)
    match.erase(fetch)


PASS = Pass("replace_fetch_with_shadow_output_pass", [name_the_output], __doc__)
