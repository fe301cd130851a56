"""The forms of convolutions, pools, norms and the other layers of a network."""

from __future__ import annotations

import math

from explorer.fuzz.site import POSITIVE, WEIGHT, Shape, Site, form, resized


class _Window:
    """The choices of an op that slides a window over an image or a volume."""

    def __init__(self, site: Site, is_dilated: bool = True) -> None:
        self.axes = axes = 3 if "3d" in site.kind else 2
        site.require(site.rank == axes + 2)
        self.channel_axis = site.channel_axis()
        self.channels = site.shape[self.channel_axis]
        self.batch, *self.sizes = resized(site.shape, self.channel_axis)
        name, usual = ("kernel", 3) if is_dilated else ("kernel_size", 2)
        self.kernel = site.choose(name, self._evenly_or_not(usual, 1, 2, 3))
        self.strides = site.attr("strides", self._evenly_or_not(1, 2))
        paddings = site.attr("paddings", self._evenly_or_not(0, 1) + [(1, 0) * axes] * is_dilated)
        self.algorithm = site.attr("padding_algorithm", ("EXPLICIT", "SAME", "VALID"))
        dilations = (1,) * axes
        if is_dilated:
            dilations = site.attr("dilations", self._evenly_or_not(1, 2))
        else:
            site.require(all(2 * pad <= k for pad, k in zip(paddings, self.kernel, strict=True)))
        ends = paddings if len(paddings) > axes else [pad for pad in paddings for _ in "ab"]
        padded = [
            sum(ends[2 * i : 2 * i + 2]) * (self.algorithm == "EXPLICIT") for i in range(axes)
        ]
        # How much larger the operand is than the result, at a stride of 1.
        self.margins = [
            0 if self.algorithm == "SAME" else dilation * (size - 1) - pad
            for size, dilation, pad in zip(self.kernel, dilations, padded, strict=True)
        ]

    def _evenly_or_not(self, *numbers: int) -> list[Shape]:
        uneven = (*numbers[:1] * (self.axes - 1), numbers[-1] if len(numbers) == 2 else 1)
        return [*((number,) * self.axes for number in numbers), uneven]

    def operand_shape(self, channels: int, is_transposed: bool = False) -> Shape:
        """With a stride, the last window does not end at the edge, so that rounding matters."""
        sizes = [
            max(1, (size - margin - 1) // stride + 1) if is_transposed else size * stride + margin
            for size, stride, margin in zip(self.sizes, self.strides, self.margins, strict=True)
        ]
        is_first = self.channel_axis == 1
        return (self.batch, channels, *sizes) if is_first else (self.batch, *sizes, channels)


@form("conv2d depthwise_conv2d conv3d conv2d_transpose depthwise_conv2d_transpose conv3d_transpose")
def convolution(site: Site) -> None:
    window = _Window(site)
    out, is_transposed = window.channels, site.kind.endswith("transpose")
    if site.kind.startswith("depthwise"):
        halves = {"one": out} | ({"two": out // 2} if out % 2 == 0 and not is_transposed else {})
        groups = channels = site.pick("multiplier", halves, "{op} makes {} of each channel")
        site.attrs["groups"] = groups
    else:
        groups = site.attr("groups", [count for count in (1, 2, 3, out) if out % count == 0])
        sizes = {"other": 3 * groups, "as many": out}
        channels = site.pick("channels", sizes, "{op} reads {} channels as it makes")
    site.operand(window.operand_shape(channels, is_transposed))
    first, second = (channels, out) if is_transposed else (out, channels)
    site.weight((first, second // groups, *window.kernel))
    if is_transposed and window.algorithm == "EXPLICIT":
        site.attr("output_padding", [(), tuple(stride - 1 for stride in window.strides)])


@form("pool2d pool3d")
def pool(site: Site) -> None:
    site.attr("pooling_type", ("max", "avg"))
    window = _Window(site, is_dilated=False)
    site.attrs["kernel_size"] = window.kernel
    # No exporter sets both, and Paddle's kernels and shapes then disagree.
    site.attr("adaptive", (False, True)[: 2 - site.attr("global_pooling", (False, True))])
    site.operand(window.operand_shape(window.channels))


@form("batch_norm")
def batch_norm(site: Site) -> None:
    channels = (site.shape[site.channel_axis()],)
    site.operand()
    site.weight(channels)
    site.weight(channels, values=POSITIVE, is_fixed=True)
    site.weight(channels)
    site.weight(channels)


@form("layer_norm")
def layer_norm(site: Site) -> None:
    site.require(site.rank > 1)
    # Paddle refuses a larger one.
    site.attr("epsilon", (1e-5, 1e-3))
    first = site.attr("begin_norm_axis", range(site.rank - 1, 0, -1))
    _scale_and_bias(site, math.prod(site.operand().shape[first:]))


@form("group_norm")
def group_norm(site: Site) -> None:
    site.require(site.rank == 4)
    channels = site.shape[site.channel_axis()]
    site.attr("groups", [count for count in (2, 1, channels) if channels % count == 0])
    site.operand()
    _scale_and_bias(site, channels)


@form("instance_norm")
def instance_norm(site: Site) -> None:
    site.require(site.rank > 2)
    _scale_and_bias(site, site.operand().shape[1])


def _scale_and_bias(site: Site, size: int) -> None:
    for name in ("scale", "bias"):
        site.optional_weight(name, (size,))


@form("lrn")
def response_norm(site: Site) -> None:
    site.require(site.rank == 4)
    site.channel_axis()
    site.attr("n", (5, 3))
    site.operand()


@form("prelu")
def prelu(site: Site) -> None:
    axis = site.channel_axis()
    shapes = {"all": (1,), "channel": (site.shape[axis],), "element": (1, *site.shape[1:])}
    site.operand()
    site.weight(shapes[site.attr("mode", shapes)])


@form("nearest_interp bilinear_interp bicubic_interp")
def resize(site: Site) -> None:
    site.require(site.rank == 4)
    axis = site.channel_axis()
    height, width = resized(site.shape, axis)[1:]
    site.attrs |= {"interp_method": site.kind.removesuffix("_interp"), "out_d": -1}
    site.attr("align_corners", (False, True))
    site.attr("align_mode", (0, 1))
    factor = site.attr("scale", [(), (2.0, 2.0), (1.5, 0.5)])
    site.attrs |= {"out_h": -1 if factor else height, "out_w": -1 if factor else width}
    sizes = (3, 4) if not factor else (math.ceil(height / factor[0]), math.ceil(width / factor[1]))
    batch, channels = site.shape[0], site.shape[axis]
    site.operand((batch, channels, *sizes) if axis == 1 else (batch, *sizes, channels))


@form("embedding")
def embedding(site: Site) -> None:
    site.require(site.rank > 1)
    site.attr("padding_idx", (-1, 0, 2))
    site.operand(site.shape[:-1], dtype="int64", values="below 4", is_fixed=True)
    site.operand((4, site.shape[-1]), source=WEIGHT)
