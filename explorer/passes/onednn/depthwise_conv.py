"""Makes each depthwise convolution an ordinary one, so that the later fusions see it."""

from __future__ import annotations

from explorer.ir import Op
from explorer.ir.attrs import ADVICE
from explorer.rewrite import Match, Pass, rule


@rule("pd_op.depthwise_conv2d", paddle_name="DepthwiseConvPattern")
def depthwise_to_conv(conv: Op, match: Match) -> None:
    """To oneDNN, a depthwise convolution is a convolution with a group for each channel."""
    match.explain(
        f"{conv.label} becomes a conv2d with groups={conv.attrs['groups']}, "
        "the op that the fusions look for."
    )
    attrs = {name: value for name, value in conv.attrs.items() if name not in ADVICE}
    match.update(conv, name="pd_op.conv2d", attrs=attrs)


PASS = Pass("depthwise_conv_onednn_pass", [depthwise_to_conv], __doc__)
