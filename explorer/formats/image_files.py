"""Finds image files, and opens them as a viewer shows them."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from explorer.errors import ExplorerError
from explorer.formats.files import as_path, reading
from explorer.limits import require_few_pixels

if TYPE_CHECKING:
    from PIL.Image import Image

SUFFIXES = (".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".webp", ".tif", ".tiff")

Source = str | os.PathLike[str]


def find_images(source: Source | Iterable[Source]) -> tuple[list[Path], list[Path]]:
    """The images, and what else is there, apart from hidden files."""
    if isinstance(source, bytes) or not isinstance(source, os.PathLike | Iterable):
        raise ExplorerError(f"images takes paths, not {type(source).__name__}.")
    if not isinstance(source, str | os.PathLike):
        parts = [find_images(item) for item in source]
        found, others = ([path for part in parts for path in part[side]] for side in (0, 1))
    else:
        with reading(path := as_path(source), errors=OSError):
            if path.is_file():
                return [path], []
            entries = [each for each in sorted(_entries(path)) if not each.name.startswith(".")]
            found = [p for p in entries if p.suffix.lower() in SUFFIXES and p.is_file()]
        others = sorted({*entries} - {*found})
    if not found:
        hint = " For those in its subfolders, add /**." * any(p.is_dir() for p in others)
        raise ExplorerError(f"There are no PNG, JPEG, TIFF, BMP or WebP images at {source}.{hint}")
    return found, others


def _entries(path: Path) -> Iterable[Path]:
    if path.is_dir():
        return path.iterdir()
    matches = map(Path, glob.iglob(str(path), recursive=True))  # noqa: PTH207
    return {each for each in matches if not each.is_dir()}


def open_image(path: Path) -> Image:
    """Upright, and with 8 bits to a channel."""
    from PIL import Image as pillow
    from PIL.ImageOps import exif_transpose

    try:
        with pillow.open(path) as file:
            require_few_pixels(file.height, file.width, f"The image {path}")
            image = exif_transpose(file)
    except (OSError, SyntaxError, ValueError, pillow.DecompressionBombError) as error:
        raise ExplorerError(f"Cannot read the image {path}: {error}.") from None
    if image.mode.startswith("I"):
        # Pillow's own conversion would clip 16-bit pixels at 255.
        return pillow.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.mode == "F" and (pixels := np.asarray(image)).max() <= 1:
        return pillow.fromarray(np.round(pixels.clip(0) * 255).astype(np.uint8))
    return image


def opaque(image: Image, mode: str) -> Image:
    """On white. The colour under a transparent pixel is often black, as the drawing itself is."""
    from PIL import Image as pillow

    if image.has_transparency_data:
        white = pillow.new("RGBA", image.size, "white")
        image = pillow.alpha_composite(white, image.convert("RGBA"))
    return image.convert(mode)
