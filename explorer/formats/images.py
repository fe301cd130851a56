"""Image files as a model's feeds."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from explorer.errors import ExplorerError
from explorer.formats.image_config import ImageConfig, read_image_config
from explorer.formats.image_files import Source, find_images, opaque, open_image
from explorer.formats.image_inputs import ImageInputs
from explorer.formats.image_steps import Picture
from explorer.formats.models import as_graph
from explorer.ir import Array, Graph
from explorer.limits import require_few_pixels
from explorer.words import count, listed

if TYPE_CHECKING:
    from PIL.Image import Image

_MODES = {"RGB": "RGB", "BGR": "RGB", "L": "L"}
_LAYOUTS = ("NCHW", "NHWC")
_NAMED_FILES = 10

Numbers = float | Sequence[float]


class ImageWarning(UserWarning):
    """The samples may not be what the model expects."""


class ImageSamples(list[Any]):
    """A trace repeats the `notes` among its own."""

    notes: Sequence[str] = ()


def images(
    source: Source | Iterable[Source],
    size: int | tuple[int, int] | None = None,
    mean: Numbers | None = None,
    std: Numbers | None = None,
    channels: str | None = None,
    layout: str | None = None,
    preprocess: Callable[[Image], Any] | None = None,
    *,
    model: Graph | Source | None = None,
) -> ImageSamples:
    """One sample for each image in `source`: a file, a folder, a pattern, or a list of them.

    Each is resized to `size` (height, width), put in `channels` order ("RGB", "BGR", or "L" for
    grey), and becomes a batch of one: `(pixel / 255 − mean) / std`. Alternatively, `preprocess`
    takes the Pillow image and gives the model's input, or a dict of its inputs. Given only the
    `model`, the images are prepared as the `inference.yml` beside it says.
    """
    recipe = _Recipe(size, mean, std, _word("channels", channels), _word("layout", layout))
    paths, skipped = find_images(source)
    samples, notes = ImageSamples(), [*_skipping(skipped)]
    if preprocess is not None:
        if not recipe.is_default:
            raise ExplorerError("Give either preprocess, or size, mean, std, channels and layout.")
        if not callable(preprocess):
            raise ExplorerError(f"preprocess is a function, not {type(preprocess).__name__}.")
        samples += (_preprocessed(path, preprocess) for path in paths)
    elif model is None:
        samples += (recipe.batch(recipe.picture(open_image(path))) for path in paths)
    else:
        fitting = _Fitting(as_graph(model), recipe)
        samples += (fitting.sample(open_image(path)) for path in paths)
        notes += fitting.notes
    for note in notes:
        warnings.warn(note, ImageWarning, stacklevel=2)
    samples.notes = notes
    return samples


@dataclass(frozen=True)
class _Recipe:
    """What was not given is None."""

    size: int | tuple[int, int] | None
    mean: Numbers | None
    std: Numbers | None
    channels: str | None
    layout: str | None

    def __post_init__(self) -> None:
        if self.channels not in (None, *_MODES):
            raise ExplorerError(f"channels is {self.channels!r}. Use 'RGB', 'BGR' or 'L'.")
        if self.layout not in (None, *_LAYOUTS):
            raise ExplorerError(f"layout is {self.layout!r}. Use 'NCHW' or 'NHWC'.")
        number = len(self.channels or "RGB")
        mean, std = self._numbers
        for name, numbers in (("mean", mean), ("std", std)):
            if numbers.size not in (1, number):
                raise ExplorerError(f"{name} has {numbers.size} values for {number} channels.")
        if not std.all():
            raise ExplorerError("std holds a 0, and pixels are divided by it.")
        if mean.max() > 1:
            raise ExplorerError("mean is on a scale of 0 to 1. Divide it and std by 255.")
        if self.size is not None:
            sizes = _as_numbers("size", self.size, 0)
            if sizes.size not in (1, 2) or sizes.min() < 1:
                raise ExplorerError(f"size is {self.size}. Give one number, or (height, width).")
            require_few_pixels(int(sizes[0]), int(sizes[-1]), "size")

    @property
    def _numbers(self) -> tuple[Array, Array]:
        return _as_numbers("mean", self.mean, 0), _as_numbers("std", self.std, 1)

    @property
    def is_default(self) -> bool:
        mean, std = self._numbers
        is_plain = not mean.any() and (std == 1).all() and self.size is None
        return bool(is_plain and self.channels in (None, "RGB") and self.layout in (None, "NCHW"))

    def picture(self, image: Image) -> Picture:
        from PIL.Image import Resampling

        image, original = opaque(image, _MODES[self.channels or "RGB"]), image.size[::-1]
        if self.size is not None:
            height, width = np.broadcast_to(self.size, 2)
            image = image.resize((int(width), int(height)), Resampling.BILINEAR)
        picture = replace(Picture.of(_pixels(image)), original=original)
        picture.order(bgr=self.channels == "BGR")
        mean, std = self._numbers
        picture.pixels = (picture.pixels / 255 - mean) / std
        return picture

    def batch(self, picture: Picture) -> Array:
        pixels = picture.pixels if self.layout == "NHWC" else picture.pixels.transpose(2, 0, 1)
        return np.ascontiguousarray(pixels[None], np.float32)


class _Fitting:
    """Prepares images for one model. Its file is followed only if the caller says nothing."""

    def __init__(self, graph: Graph, recipe: _Recipe) -> None:
        self._inputs = inputs = ImageInputs(graph)
        self._config: ImageConfig | None = None
        self.notes: list[str] = []
        if all(given is None for given in vars(recipe).values()) and graph.origin.image_config:
            self._config = read_image_config(*graph.origin.image_config)
        channels = recipe.channels or ("L" if inputs.is_grey else "RGB")
        self._recipe = replace(recipe, channels=channels, layout=recipe.layout or inputs.layout)
        if self._config and (unknown := self._config.unknown):
            self.notes.append(
                f"{self._config.file} has {count(len(unknown), 'step')} that the explorer does "
                f"not know and left out: {listed(unknown)}."
            )
        if self._config is None and recipe.mean is None and recipe.std is None:
            self.notes.append(
                "No normalisation was given, so the pixels run from 0 to 1. If the model expects "
                "another range, give mean and std (--mean, --std)."
            )

    def sample(self, image: Image) -> Any:
        recipe, inputs = self._recipe, self._inputs
        if self._config is None:
            size = inputs.size_for(*image.size[::-1]) if recipe.size is None else recipe.size
            picture = replace(recipe, size=size).picture(image)
        else:
            picture = Picture.of(_pixels(opaque(image, _MODES[recipe.channels or "RGB"])))
            self._config.apply(picture)
            if (size := inputs.size_for(*picture.size)) != picture.size:
                picture.resize(*size)
        return inputs.sample(recipe.batch(picture), picture)


def _pixels(image: Image) -> Array:
    return np.atleast_3d(np.asarray(image, np.float32))


def _word(name: str, given: object) -> str | None:
    if not isinstance(given, str | None):
        raise ExplorerError(f"{name} is a word, not {given!r:.60}.")
    return given and given.upper()


def _as_numbers(name: str, given: Any, default: float) -> Array:
    try:
        numbers = np.ravel(default if given is None else given)
    except ValueError:
        numbers = np.array([None])
    if numbers.dtype.kind not in "iuf" or not np.isfinite(numbers).all():
        raise ExplorerError(f"{name} is {given!r:.60}. Give a number, or a list of numbers.")
    return numbers


def _skipping(paths: Sequence[Path]) -> Iterator[str]:
    names = [path.name + "/" * path.is_dir() for path in paths[:_NAMED_FILES]]
    if rest := len(paths) - len(names):
        names.append(f"{rest:,} more")
    if names:
        yield f"Skipped, as not PNG, JPEG, TIFF, BMP or WebP: {listed(names)}."


def _preprocessed(path: Path, preprocess: Callable[[Image], Any]) -> Any:
    image = open_image(path)
    try:
        sample = preprocess(image)
    except Exception as error:
        raise ExplorerError(f"preprocess failed on {path}: {error!r}.") from error
    if sample is None:
        raise ExplorerError(f"preprocess gave nothing for {path}. Return the model's input.")
    return sample if isinstance(sample, Mapping) else np.asarray(sample)
