import weakref

import numpy as np
import pytest

from explorer.evaluate.terms import Term, Terms

LAYERS, ROOM, SIZE = 40, 10, 1000


@pytest.mark.parametrize("order", [1, -1], ids=["weight second", "weight first"])
def test_the_arrays_that_are_alive_stay_near_the_budget(order):
    terms, alive, counts = Terms(ROOM * SIZE), weakref.WeakValueDictionary(), []

    def recipe(_):
        array = alive[len(counts)] = np.zeros(SIZE, np.uint8)
        counts.append(len(alive))
        return array

    weights = [terms.derive(("weight", layer), [], recipe) for layer in range(LAYERS)]
    for weight in weights:
        terms.value(weight)
    x = Term(np.zeros(1))
    for weight in weights:
        x = terms.derive("layer", [x, weight][::order], recipe)
    terms.value(x)
    # One op's two operands and its result are outside the budget.
    assert max(counts) <= ROOM + 3
