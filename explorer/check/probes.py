"""Seeded values in place of a region's activations, to find differences that the feeds hide."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from explorer.evaluate.scope import rounded
from explorer.evaluate.terms import Term, Terms
from explorer.executor.call import map_floats
from explorer.ir import Array

# A small tensor is probed again and again, until about this many values have been tried.
_ENOUGH_VALUES = 64
_MOST_ROUNDS = 16
_SPREAD = 3.0


def probes(terms: Terms, inputs: list[Term], at_least: int) -> Iterator[dict[Term, Term]]:
    """Substitutions for `inputs`. Integers stay as they are: they may be sizes or indices."""
    arrays = (terms.value(term) for term in inputs)
    size = max((array.size for array in arrays if isinstance(array, np.ndarray)), default=0)
    rounds = min(_ENOUGH_VALUES // size, _MOST_ROUNDS) if size else 1
    for round_ in range(max(rounds, at_least)):
        yield {term: _probe(terms, term, round_, index) for index, term in enumerate(inputs)}


def _probe(terms: Terms, term: Term, round_: int, index: int) -> Term:
    def scramble(array: Array) -> Array:
        # Every other round takes the size of the real values, whatever that is.
        peak = float(np.abs(array[np.isfinite(array)]).max(initial=0)) if round_ % 2 else 0
        values = np.random.default_rng((round_, index)).standard_normal(array.shape, np.float32)
        with np.errstate(over="ignore"):
            return np.asarray(values * (peak or _SPREAD), array.dtype)

    probe = terms.derive(("probe", round_, index), [term], lambda a: map_floats(a[0], scramble))
    return rounded(terms, probe) if term.rounded else probe
