"""Which inputs of a model an image fills, and with what."""

from __future__ import annotations

from typing import Any

import numpy as np

from explorer.errors import ExplorerError
from explorer.formats.image_steps import Picture
from explorer.ir import Array, Graph
from explorer.words import listed

_CHANNEL_COUNTS = (1, 3)
_SIZE_INPUTS = ("im_shape", "scale_factor", "im_size", "im_info")


class ImageInputs:
    """`height` and `width` are None where the model takes any."""

    def __init__(self, graph: Graph) -> None:
        self._shapes = {name: value.shape or () for name, value in graph.inputs.items()}
        others = [name for name in self._shapes if name not in _SIZE_INPUTS]
        if len(others) != 1 or len(self._shapes[others[0]]) != 4:
            inputs = listed([f"{name} {list(shape)}" for name, shape in self._shapes.items()])
            raise ExplorerError(
                f"An image cannot fill the inputs of {graph.name}: {inputs or 'it has none'}. "
                "Give arrays as the feeds, or a preprocess function."
            )
        self._name = others[0]
        self._batch, *sizes = self._shapes[self._name]
        is_last = sizes[2] in _CHANNEL_COUNTS and sizes[0] not in _CHANNEL_COUNTS
        channels, *sides = np.roll(sizes, int(is_last)).tolist()
        self.layout = "NHWC" if is_last else "NCHW"
        self.is_grey = channels == 1
        self.height, self.width = (side if side > 0 else None for side in sides)

    def size_for(self, height: int, width: int) -> tuple[int, int]:
        """If the model fixes one side, the other keeps the image's proportions."""
        factor = self.height / height if self.height else (self.width or width) / width
        free_height, free_width = (max(round(side * factor), 1) for side in (height, width))
        return self.height or free_height, self.width or free_width

    def sample(self, image: Array, picture: Picture) -> Any:
        """`image` is a batch of one. A model with a fixed batch gets it that many times."""
        feeds = {
            name: image if name == self._name else np.array([self._sizes(name, picture)], "f")
            for name in self._shapes
        }
        feeds = {name: array.repeat(max(self._batch, 1), 0) for name, array in feeds.items()}
        return feeds if len(feeds) > 1 else feeds[self._name]

    def _sizes(self, name: str, picture: Picture) -> tuple[float, ...]:
        down, across = (a / b for a, b in zip(picture.content, picture.original, strict=True))
        # Detectors from before PaddleDetection 2.0 have the longer forms.
        return {
            ("im_shape", 3): (*picture.original, 1),
            ("scale_factor", 4): (across, down) * 2,
        }.get((name, self._shapes[name][-1] if self._shapes[name] else 0)) or {
            "im_shape": picture.content,
            "scale_factor": (down, across),
            "im_size": picture.original,
            "im_info": (*picture.content, down),
        }[name]
