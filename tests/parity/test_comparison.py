"""The comparison must ignore order and bookkeeping, and nothing else."""

import pytest

from explorer.ir import TensorType
from explorer.ir.attrs import Int64
from explorer.passes import choose_passes
from tests.support.parity import compare_dumps, differences, digest
from tests.support.parity_cases import program, relu


def sample(first="relu", swap=False, axis=1, dtype="float32", early=False, **extra):
    def body(net, x):
        made = {name: net.op(name, x) for name in (["sin", first] if early else [first, "sin"])}
        operands = [made["sin"], made[first]] if swap else [made[first], made["sin"]]
        difference = net.typed("subtract", operands, TensorType(dtype, x.shape))
        return net.op("softmax", difference, axis=axis, **extra)

    return program(body)


def test_order_and_bookkeeping_do_not_count():
    other = sample(early=True, struct_name="/Layer/")
    assert differences(sample(), other) == []
    assert digest(sample()) == digest(other)


@pytest.mark.parametrize(
    ("change", "culprit"),
    [
        ({"first": "tanh"}, "pd_op.tanh"),
        ({"swap": True}, "pd_op.subtract"),
        ({"dtype": "bfloat16"}, "xbf16"),
        ({"axis": 2}, "axis:2"),
        ({"axis": Int64(1)}, "pd_op.softmax"),
        ({"inputs_scale": [0.5]}, "inputs_scale"),
    ],
)
def test_a_difference_is_reported_where_it_starts(change, culprit):
    ours, theirs = differences(sample(), sample(**change))
    assert ours.startswith("only ours") and culprit in theirs
    assert digest(sample()) != digest(sample(**change))


def test_twins_with_other_readers_differ():
    def readers(*chosen):
        def body(net, x):
            twins = [relu(net, x), relu(net, x)]
            return [net.op(n, twins[i]) for n, i in zip(["sin", "cos", "exp"], chosen, strict=True)]

        return program(body)

    assert differences(readers(0, 0, 1), readers(1, 1, 0)) == []
    assert differences(readers(0, 0, 1), readers(0, 1, 1))
    assert digest(readers(0, 0, 1)) != digest(readers(0, 1, 1))


def test_swapped_branches_differ():
    def branches(first, second):
        return program(
            lambda n, x: n.branch(x, lambda v: n.op(first, v), lambda v: n.op(second, v))
        )

    assert differences(branches("sin", "cos"), branches("cos", "sin"))


def test_the_pass_at_fault_is_named():
    graph = program(lambda net, x: net.transpose(x, [0, 1, 2, 3]))
    parity = compare_dumps(graph, choose_passes("clean"), [graph] * 3)
    assert parity.compared == 2
    assert parity.differences[0] == "after remove_redundant_transpose_pass:"
