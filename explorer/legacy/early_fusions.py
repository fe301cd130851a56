"""Plain ops that carry oneDNN's fusions and int8 scales, as programs from before Paddle 2.5 do.

Later versions moved that work to ops whose names start with `fused_`, and these run as those.
"""

from __future__ import annotations

from explorer.legacy.arithmetic import SCALABLE, elementwise
from explorer.legacy.fused import fused_convolution
from explorer.legacy.layers import convolution
from explorer.legacy.site import ONEDNN, Site, read_attrs
from explorer.legacy.table import entry

_PLAIN_CONVOLUTION = {"fuse_activation": "", "Scale_in": 1.0, "Scale_weights": [1.0]}
_OTHERS = {
    "axis": -1,
    "fuse_activation": "",
    "fuse_alpha": 0.0,
    "fuse_beta": 0.0,
    "fused_output_scale": 1.0,
}
_UNSCALED = {"Scale_x": 1.0, "Scale_y": 1.0, "Scale_out": 1.0}


def _is_onednn(site: Site) -> bool:
    return any(site.attr(flag, False) for flag in ("use_mkldnn", "use_onednn"))


@entry("conv2d", "depthwise_conv2d")
def convolution_2d(site: Site) -> None:
    """Paddle 2.6.2 and 3.3.1 drop the bias of a oneDNN convolution, which is a fault of theirs."""
    # No version reads the bias without oneDNN.
    has_bias = bool(site.inputs("Bias"))
    if _is_onednn(site):
        is_fused = has_bias or bool(site.inputs("ResidualData"))
        if is_fused or read_attrs(site, _PLAIN_CONVOLUTION) != _PLAIN_CONVOLUTION:
            site.kind = "fused_conv2d"
            fused_convolution(site)
            return
    operands = [site.input("Input"), site.input("Filter")]
    site.finish(site.kind, operands, "Output", **read_attrs(site, convolution(2)))


@entry(*SCALABLE)
def scaled_elementwise(site: Site) -> None:
    scales = read_attrs(site, _UNSCALED) if _is_onednn(site) else _UNSCALED
    if scales == _UNSCALED:
        elementwise(site)
        return
    attrs = {name.lower(): value for name, value in scales.items()} | read_attrs(site, _OTHERS)
    operands = [site.input("X"), site.input("Y")]
    site.finish(f"{ONEDNN}int8_{site.kind}", operands, **attrs)
