"""Image files as a model's feeds."""

from __future__ import annotations

import glob
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from explorer.errors import ExplorerError
from explorer.formats.files import as_path
from explorer.ir import Array
from explorer.limits import MAX_IMAGE_PIXELS

if TYPE_CHECKING:
    from PIL.Image import Image

SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".webp")

_MODES = {"RGB": "RGB", "BGR": "RGB", "L": "L"}
_LAYOUTS = ("NCHW", "NHWC")

Source = str | os.PathLike[str]
Numbers = float | Sequence[float]


def images(
    source: Source | Iterable[Source],
    size: int | tuple[int, int] | None = None,
    mean: Numbers = 0.0,
    std: Numbers = 1.0,
    channels: str = "RGB",
    layout: str = "NCHW",
    preprocess: Callable[[Image], Any] | None = None,
) -> list[Any]:
    """One sample for each image in `source`: a file, a folder, a pattern, or a list of them.

    Each is resized to `size` (height, width), put in `channels` order ("RGB", "BGR", or "L" for
    grey), and becomes a batch of one: `(pixel / 255 − mean) / std`. Alternatively, `preprocess`
    takes the Pillow image and gives the model's input, or a dict of its inputs.
    """
    recipe = _Recipe(size, mean, std, channels.upper(), layout.upper())
    if preprocess is None:
        return [recipe.apply(_open(path)) for path in _find(source)]
    if not recipe.is_default:
        raise ExplorerError("Give either preprocess, or size, mean, std, channels and layout.")
    return [_preprocessed(path, preprocess) for path in _find(source)]


@dataclass(frozen=True)
class _Recipe:
    size: int | tuple[int, int] | None
    mean: Numbers
    std: Numbers
    channels: str
    layout: str

    def __post_init__(self) -> None:
        if self.channels not in _MODES:
            raise ExplorerError(f"channels is {self.channels!r}. Use 'RGB', 'BGR' or 'L'.")
        if self.layout not in _LAYOUTS:
            raise ExplorerError(f"layout is {self.layout!r}. Use 'NCHW' or 'NHWC'.")
        count = len(self.channels)
        for name, numbers in (("mean", self.mean), ("std", self.std)):
            if np.size(numbers) not in (1, count):
                raise ExplorerError(f"{name} has {np.size(numbers)} values for {count} channels.")
        if not np.all(self.std):
            raise ExplorerError("std holds a 0, and pixels are divided by it.")
        if np.max(self.mean) > 1:
            raise ExplorerError("mean is on a scale of 0 to 1. Divide it and std by 255.")
        if self.size is not None and (np.size(self.size) > 2 or np.min(self.size) < 1):
            raise ExplorerError(f"size is {self.size}. Give one number, or (height, width).")
        if self.size is not None:
            height, width = np.broadcast_to(self.size, 2).tolist()
            _require_few_pixels(height, width, "size")

    @property
    def is_default(self) -> bool:
        is_plain = not np.any(self.mean) and np.all(np.equal(self.std, 1)) and self.size is None
        return bool(is_plain and (self.channels, self.layout) == ("RGB", "NCHW"))

    def apply(self, image: Image) -> Array:
        from PIL.Image import Resampling

        image = image.convert(_MODES[self.channels])
        if self.size is not None:
            height, width = np.broadcast_to(self.size, 2)
            image = image.resize((int(width), int(height)), Resampling.BILINEAR)
        pixels = np.atleast_3d(np.asarray(image, np.float32)) / 255
        if self.channels == "BGR":
            pixels = pixels[..., ::-1]
        pixels = (pixels - np.asarray(self.mean)) / np.asarray(self.std)
        pixels = pixels.transpose(2, 0, 1) if self.layout == "NCHW" else pixels
        return np.ascontiguousarray(pixels[None], np.float32)


def _require_few_pixels(height: int, width: int, what: object) -> None:
    if height * width > MAX_IMAGE_PIXELS:
        raise ExplorerError(
            f"{what} is {height} by {width}, over the limit of {MAX_IMAGE_PIXELS:,} pixels. "
            "Make it smaller."
        )


def _find(source: Source | Iterable[Source]) -> list[Path]:
    if not isinstance(source, os.PathLike | Iterable):
        raise ExplorerError(f"images takes paths, not {type(source).__name__}.")
    if not isinstance(source, str | os.PathLike):
        found = [path for item in source for path in _find(item)]
    elif (path := as_path(source)).is_file():
        found = [path]
    else:
        matches = path.iterdir() if path.is_dir() else map(Path, glob.iglob(str(path)))  # noqa: PTH207
        found = sorted(
            p for p in matches if p.suffix.lower() in SUFFIXES and not p.name.startswith(".")
        )
    if not found:
        raise ExplorerError(f"There are no PNG or JPEG images at {source}.")
    return found


def _open(path: Path) -> Image:
    """Upright, and with 8 bits to a channel, as a viewer shows it."""
    from PIL import Image as pillow
    from PIL.ImageOps import exif_transpose

    try:
        with pillow.open(path) as file:
            _require_few_pixels(file.height, file.width, f"The image {path}")
            image = exif_transpose(file)
    except (OSError, SyntaxError, ValueError, pillow.DecompressionBombError) as error:
        raise ExplorerError(f"Cannot read the image {path}: {error}.") from None
    if image.mode.startswith("I"):
        # Pillow's own conversion would clip 16-bit pixels at 255.
        return pillow.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return image


def _preprocessed(path: Path, preprocess: Callable[[Image], Any]) -> Any:
    image = _open(path)
    try:
        sample = preprocess(image)
    except Exception as error:
        raise ExplorerError(f"preprocess failed on {path}: {error!r}.") from error
    if sample is None:
        raise ExplorerError(f"preprocess gave nothing for {path}. Return the model's input.")
    return sample if isinstance(sample, Mapping) else np.asarray(sample)
