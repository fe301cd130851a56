"""The steps by which PaddleOCR, PaddleClas, PaddleDetection and PaddleSeg prepare an image."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from explorer.ir import Array
from explorer.limits import require_few_pixels

_IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
# OpenCV's numbers and PaddleClas's names, as Pillow's filters. Any other is taken as bilinear.
_FILTERS = {0: 0, "nearest": 0, 2: 3, "bicubic": 3, "cubic": 3}
_BILINEAR = 2
_IS_BGR = {"RGB": False, "BGR": True, "GRAY": False}
_USES_MEAN = {"mean_std": True, "none": False}


@dataclass
class Picture:
    """`pixels` has its channels last. `content` is the size after resizing, less any padding."""

    pixels: Array
    original: tuple[int, int]
    content: tuple[int, int]
    is_bgr: bool = False

    @classmethod
    def of(cls, pixels: Array) -> Picture:
        size = pixels.shape[0], pixels.shape[1]
        return cls(pixels, size, size)

    @property
    def size(self) -> tuple[int, int]:
        return self.pixels.shape[0], self.pixels.shape[1]

    def order(self, bgr: bool) -> None:
        if bgr != self.is_bgr:
            self.pixels, self.is_bgr = self.pixels[..., ::-1], bgr

    def resize(self, height: float, width: float, method: Any = None) -> None:
        """As OpenCV does, it does not smooth an image that it shrinks."""
        from PIL import Image

        self.content = size = max(round(height), 1), max(round(width), 1)
        require_few_pixels(*size, "The resized image")
        box, filter_ = (0, 0, *self.size[::-1]), _FILTERS.get(method, _BILINEAR)
        planes = (
            Image.fromarray(np.ascontiguousarray(p, "f")) for p in self.pixels.transpose(2, 0, 1)
        )
        resized = (p.transform(size[::-1], Image.Transform.EXTENT, box, filter_) for p in planes)
        self.pixels = np.stack([np.asarray(plane) for plane in resized], -1)

    def scale(self, factor: float, method: Any = None) -> None:
        self.resize(self.size[0] * factor, self.size[1] * factor, method)

    def pad(self, height: int, width: int, fill: Any = 0, is_centred: bool = False) -> None:
        require_few_pixels(height, width, "The padded image")
        rows, columns = self.size
        top, left = ((height - rows) // 2, (width - columns) // 2) if is_centred else (0, 0)
        canvas = np.full((height, width, self.pixels.shape[2]), fill, np.float32)
        canvas[top : top + rows, left : left + columns] = self.pixels
        self.pixels = canvas

    def normalise(self, scale: float, mean: Any, std: Any) -> None:
        if not np.all(np.asarray(std, np.float32)):
            raise ValueError("std holds a 0")
        self.pixels = (self.pixels * scale - np.asarray(mean, "f")) / np.asarray(std, "f")


def _pair(size: Any) -> tuple[int, int]:
    first, second = np.broadcast_to(np.asarray(size, int), 2).tolist()
    return first, second


def _number(text: Any) -> float:
    """These files write a scale as 1./255."""
    top, _, bottom = str(text).partition("/")
    return float(top) / float(bottom or 1)


def _decode(picture: Picture, img_mode: str = "RGB", to_rgb: bool = True, **_: Any) -> None:
    picture.order(bgr=_IS_BGR[img_mode.upper()] or not to_rgb)


def _normalise(
    picture: Picture,
    mean: Any = _IMAGENET[0],
    std: Any = _IMAGENET[1],
    scale: Any = None,
    is_scale: bool = True,
    norm_type: str | None = "mean_std",
    **_: Any,
) -> None:
    factor = _number(scale) if scale is not None else 1 / 255 if is_scale else 1
    picture.normalise(factor, *((mean, std) if _USES_MEAN[str(norm_type).lower()] else (0, 1)))


def _normalise_halves(picture: Picture, mean: Any = 0.5, std: Any = 0.5, **others: Any) -> None:
    _normalise(picture, mean, std, **others)


def _permute(picture: Picture, to_bgr: bool = False, **_: Any) -> None:
    """The layout is taken from the model."""
    picture.order(bgr=picture.is_bgr != to_bgr)


def _resize(
    picture: Picture,
    target_size: Any,
    keep_ratio: bool | None = None,
    max_size: int | None = None,
    interp: Any = None,
    **_: Any,
) -> None:
    """Older detectors give the longer side as `max_size`, or 0 for a square."""
    sizes = (target_size, max_size) if max_size else _pair(target_size)
    if bool(max_size) or (keep_ratio is not False and max_size is None):
        factors = min(sizes) / min(picture.size), max(sizes) / max(picture.size)
        picture.scale(min(factors), interp)
    else:
        picture.resize(sizes[0], sizes[1], interp)


def _resize_by_width(picture: Picture, target_size: Any = 512, **others: Any) -> None:
    """PaddleSeg puts the width first."""
    _resize(picture, _pair(target_size)[::-1], others.get("keep_ratio", False))


def _resize_image(
    picture: Picture, size: Any = None, resize_short: int = 0, interpolation: Any = None, **_: Any
) -> None:
    if resize_short:
        picture.scale(resize_short / min(picture.size), interpolation)
    else:
        picture.resize(*_pair(size)[::-1], interpolation)


def _crop(picture: Picture, size: Any, **_: Any) -> None:
    width, height = _pair(size)
    top, left = (picture.size[0] - height) // 2, (picture.size[1] - width) // 2
    if min(top, left) < 0:
        raise ValueError(f"the image is smaller than {height} by {width}")
    picture.pixels = picture.pixels[top : top + height, left : left + width]


def _letterbox(picture: Picture, target_size: Any, **_: Any) -> None:
    height, width = _pair(target_size)
    picture.scale(min(height / picture.size[0], width / picture.size[1]))
    picture.pad(height, width, 127.5, is_centred=True)


def _pad(picture: Picture, size: Any, fill_value: Any = 114, **_: Any) -> None:
    picture.pad(*_pair(size), fill_value)


def _pad_to_stride(picture: Picture, stride: int = 0, **_: Any) -> None:
    if stride > 0:
        height, width = (math.ceil(side / stride) * stride for side in picture.size)
        picture.pad(height, width)


def _resize_for_text_detection(
    picture: Picture,
    image_shape: Any = None,
    limit_side_len: int | None = None,
    limit_type: str = "min",
    resize_long: int | None = None,
    **_: Any,
) -> None:
    short, long = sorted(picture.size)
    if image_shape is not None:
        height, width = _pair(image_shape[-2:])
    elif resize_long and limit_side_len is None:
        height, width = (math.ceil(int(s * resize_long / long) / 128) * 128 for s in picture.size)
    else:
        limit = limit_side_len or 736
        factors = {"min": max(limit / short, 1), "max": min(limit / long, 1)}
        factor = factors.get(limit_type, limit / long)
        height, width = (max(round(int(s * factor) / 32), 1) * 32 for s in picture.size)
    picture.resize(height, width)


def _resize_text_line(picture: Picture, image_shape: Any, **_: Any) -> None:
    height, width = _pair(image_shape[-2:])
    picture.resize(height, min(math.ceil(height * picture.size[1] / picture.size[0]), width))
    picture.normalise(1 / 255, 0.5, 0.5)
    picture.pad(height, width)


def _resize_table(picture: Picture, max_len: int, **_: Any) -> None:
    height, width = (int(side * max_len / max(picture.size)) for side in picture.size)
    picture.resize(height, width)


def _pad_table(picture: Picture, size: Any, **_: Any) -> None:
    picture.pad(*_pair(size))


def _leave(picture: Picture, **_: Any) -> None:
    """For steps on labels, or on the layout."""


STEPS: dict[str, Callable[..., None]] = {
    "DecodeImage": _decode,
    "NormalizeImage": _normalise,
    "Normalize": _normalise_halves,
    "Permute": _permute,
    "Resize": _resize,
    "ResizeImage": _resize_image,
    "CropImage": _crop,
    "LetterBoxResize": _letterbox,
    "Pad": _pad,
    "PadStride": _pad_to_stride,
    "DetResizeForTest": _resize_for_text_detection,
    "RecResizeImg": _resize_text_line,
    "ClsResizeImg": _resize_text_line,
    "ResizeTableImage": _resize_table,
    "PaddingTableImage": _pad_table,
    **dict.fromkeys(["ToCHWImage", "KeepKeys", "Decode", "TableBoxEncode"], _leave),
}
SEGMENTATION_STEPS = STEPS | {"Resize": _resize_by_width}


def find_step(name: str, steps: dict[str, Callable[..., None]]) -> Callable[..., None] | None:
    return _leave if name.endswith("LabelEncode") else steps.get(name)
