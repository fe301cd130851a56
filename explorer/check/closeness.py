"""Which elements of a tensor differ by more than float32 noise explains."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from explorer.executor.call import Data
from explorer.ir import Array

# As a share of an element. Reordering a float32 sum costs about 1e-7 of its terms, and a few
# times 1e-6 over thousands of them.
TOLERANCE = 1e-5

# Below this, even float64 has no digits left after it cancels values near 1.
_FLOOR = 1e-12
# In a tensor this large, running the region again and again to find its noise takes too long.
_LARGE = 4096
_NEIGHBOURS = (-2, -1, 1, 2)


class Outliers:
    """The elements of `other` that are too far from `reference`, by their flat `indices`."""

    def __init__(self, reference: Data, other: Data, peak: float) -> None:
        old, new = flattened(reference), flattened(other)
        with np.errstate(all="ignore"):
            gaps = np.abs(old - new)
            found = np.flatnonzero(~(gaps <= TOLERANCE * np.abs(old)) | np.isinf(gaps))
        a, b = old[found], new[found]
        alike = (a == b) | (np.isnan(a) & np.isnan(b)) | (gaps[found] <= _FLOOR * min(peak, 1))
        self.indices = found[~alike]
        self._old, self._new, self._gaps = old, new, gaps
        self._shape = reference.shape if isinstance(reference, np.ndarray) else old.shape
        if old.size >= _LARGE and self.indices.size:
            self._excuse(TOLERANCE * self._size_of_neighbours())

    def __bool__(self) -> bool:
        return bool(self.indices.size)

    def beyond(self, noises: Iterable[tuple[Data, Data]], share: float = 1.0) -> Outliers:
        """Drop those within a `share` of the gap between any pair. It takes only what it needs."""
        pairs = iter(noises)
        while self and (pair := next(pairs, None)):
            plain, disturbed = (flattened(each)[self.indices] for each in pair)
            with np.errstate(all="ignore"):
                self._excuse(share * np.abs(plain - disturbed))
        return self

    def above(self, tolerance: float) -> Outliers:
        """Drop those within `tolerance` of their own size, or of 1 if that is larger."""
        self._excuse(tolerance * np.maximum(np.abs(self._old[self.indices]), 1))
        return self

    @property
    def worst(self) -> tuple[int, ...]:
        """The element that `example` names."""
        index = self.indices[np.argmax(self._gaps[self.indices])]
        return tuple(int(each) for each in np.unravel_index(index, self._shape))

    def example(self) -> str:
        index = self.indices[np.argmax(self._gaps[self.indices])]
        place, size = list(self.worst), abs(self._old[index])
        return f"off by {self._gaps[index]:.3g} at {place}, where the size is {size:.3g}"

    def _excuse(self, allowed: Array) -> None:
        is_excused = (self._gaps[self.indices] <= allowed) & np.isfinite(allowed)
        self.indices = self.indices[~is_excused]

    def _size_of_neighbours(self) -> Array:
        """A sum that happens to be near zero has the noise of the sums around it.

        The axis with the smallest neighbours counts, so a small channel borrows from no large one.
        """
        place, sizes = np.unravel_index(self.indices, self._shape), []
        for axis, length in enumerate(self._shape):
            if length > len(_NEIGHBOURS):
                stride = int(np.prod(self._shape[axis + 1 :]))
                moves = [(place[axis] + step) % length - place[axis] for step in _NEIGHBOURS]
                sizes.append(np.abs(self._old[self.indices + np.array(moves) * stride]).max(0))
        return np.asarray(np.min(sizes, axis=0) if sizes else 0.0)


def flattened(data: Data) -> Array:
    """The numbers of a tensor or of a vector of them, in a type that can hold their differences."""
    if isinstance(data, np.ndarray):
        is_wide = data.dtype in (np.float32, np.float64) or data.dtype.kind == "c"
        return data.ravel() if is_wide else data.astype(np.float64).ravel()
    return np.concatenate([np.zeros(0), *map(flattened, data or ())])
