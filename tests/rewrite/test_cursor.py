import random

import pytest

import explorer
from explorer.rewrite import Cursor


def state(graph):
    uses = {id_: [(op.id, at) for op, at in v.uses] for id_, v in graph.values_by_id.items()}
    return (
        str(graph),
        uses,
        graph.scales,
        {name: id(array) for name, array in graph.weights.items()},
    )


@pytest.mark.parametrize("name", ["digits_cnn", "digits_int8"])
def test_a_jump_ends_where_single_steps_do(name):
    history = explorer.trace(explorer.example(name)).history
    jumper, walker, last = Cursor(history), Cursor(history), len(history.rewrites)
    for target in [last, 0, *random.Random(0).choices(range(last + 1), k=20)]:
        while walker.position != target:
            walker.seek(walker.position + (1 if target > walker.position else -1))
        assert state(jumper.seek(target)) == state(walker.graph)
