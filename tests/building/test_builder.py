"""Graphs from a few lines of Python or text."""

import numpy as np
import pytest

import explorer
from explorer import Builder, ExplorerError
from tests.formats.paddle_runner import run_in_paddle
from tests.support.small import normal

FILTER, ROW = normal(4, 3, 3, 3), np.ones(3)
IMAGES = [-1, 3, -1, -1]

CASES = [
    ([2, 3], lambda b, x: b.op("relu", x), (2, 3)),
    ([-1, 3], lambda b, x: b.op("add", x, 1), (-1, 3)),
    ([-1, 3], lambda b, x: b.op("multiply", x, [1, 2, 3]), (-1, 3)),
    ([-1, -1], lambda b, x: b.op("greater_than", x, np.ones(5)), (-1, 5)),
    ([-1, -1], lambda b, x: b.op("matmul", x, normal(5, 7)), (-1, 7)),
    ([-1, -1, 8], lambda b, x: b.op("matmul", x, x, transpose_y=True), (-1, -1, -1)),
    ([-1, 3], lambda b, x: b.op("scale", x, 2, bias=1), (-1, 3)),
    ([-1, 3], lambda b, x: b.op("clip", x, min=0), (-1, 3)),
    ([-1, 3], lambda b, x: b.op("leaky_relu", x, negative_slope=0.1), (-1, 3)),
    ([-1, 3], lambda b, x: b.op("dropout", x, p=0.25), (-1, 3)),
    ([-1, 3], lambda b, x: b.op("layer_norm", x), (-1, 3)),
    ([-1, 3], lambda b, x: b.op("cast", x, dtype=np.int32), (-1, 3)),
    ([-1, 4, 6], lambda b, x: b.op("reshape", x, [0, -1]), (-1, 24)),
    ([-1, 4, 6], lambda b, x: b.op("reshape", x, shape=[-1, 8]), (-1, 8)),
    ([-1, 2], lambda b, x: b.op("reshape", x, [2, 5]), (2, 5)),
    ([-1, 4, 6], lambda b, x: b.op("flatten", x, stop_axis=2), (-1, 24)),
    ([-1, 4], lambda b, x: b.op("unsqueeze", x, axis=1), (-1, 1, 4)),
    ([-1, 4], lambda b, x: b.op("concat", [x, x], axis=1), (-1, 8)),
    ([-1, 4], lambda b, x: b.op("mean", x, axis=1, keepdim=True), (-1, 1)),
    ([-1, 4], lambda b, x: b.op("sum", x), ()),
    ([-1, 4], lambda b, x: b.op("argmax", b.op("softmax", x)), (-1,)),
    ([-1, 4], lambda b, x: b.op("topk", x, k=2), (-1, 2)),
    ([-1, 4], lambda b, x: b.op("gather", x, [3, 0], axis=1), (-1, 2)),
    ([-1, 4], lambda b, x: b.op("slice", x, [1], [3], axes=[1]), (-1, 2)),
    ([-1, 4], lambda b, x: b.op("reshape", x, b.op("shape64", x)), (-1, -1)),
    ([1, 3, 8, 8], lambda b, x: b.op("conv2d", x, FILTER), (1, 4, 6, 6)),
    (IMAGES, lambda b, x: b.op("conv2d", x, FILTER, strides=[2, 2]), (-1, 4, -1, -1)),
    (IMAGES, lambda b, x: b.op("batch_norm", x, ROW, ROW, ROW, ROW), (-1, 3, -1, -1)),
    (IMAGES, lambda b, x: b.op("pool2d", x, [2, 2], pooling_type="max"), (-1, 3, -1, -1)),
    (
        IMAGES,
        lambda b, x: b.op("pool2d", x, [1, 1], pooling_type="avg", adaptive=True),
        (-1, 3, 1, 1),
    ),
]


def built(shape, body):
    b = Builder()
    return b.finish(body(b, b.input("x", shape)))


def feeds(shape):
    return {"x": normal(*(5 if size < 0 else size for size in shape))}


@pytest.mark.parametrize(("shape", "body", "expected"), CASES)
def test_the_inferred_type_is_the_one_computed(shape, body, expected):
    graph = built(shape, body)
    declared = graph.fetches[0].operand(0).type
    (output,) = explorer.run(graph, feeds(shape))
    assert declared.shape == expected
    assert declared.admits(output.shape) and declared.dtype == output.dtype.name


@pytest.mark.paddle
def test_paddle_runs_what_was_built(tmp_path):
    b, inputs, outputs = Builder(), {}, []
    for index, (shape, body, _) in enumerate(CASES):
        inputs[f"x{index}"] = feeds(shape)["x"]
        outputs.append(body(b, b.input(f"x{index}", shape)))
    graph = b.finish(*outputs)
    theirs = run_in_paddle(explorer.save(graph, tmp_path / "built.json"), inputs)
    for ours, reference in zip(explorer.run(graph, inputs), theirs, strict=True):
        assert ours.dtype == reference.dtype
        np.testing.assert_allclose(ours, reference, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (lambda b, x: b.op("add", x, np.ones(4)), "the sizes 3 and 4 do not broadcast"),
        (lambda b, x: b.op("matmul", x, x), "3 columns, but the second has 2 rows"),
        (lambda b, x: b.op("reshape", x, [4, 4]), "Cannot build reshape of tensor<2x3xf32>"),
        (lambda b, x: b.op("reshape", x, [1.5]), "must be whole numbers"),
        (lambda b, x: b.op("transpose", x, perm=[0, 0]), "is no order of 2 axes"),
        (lambda b, x: b.op("transpose", x), "the attribute perm is missing"),
        (lambda b, x: b.op("softmax", x, dim=1), "Its attributes are: axis"),
        (lambda b, x: b.op("softmax", x, axis=None), "the attribute axis cannot be None"),
        (lambda b, x: b.op("add", x), "its operand y is missing"),
        (lambda b, x: b.op("relu", x, x), "given 2 operands"),
        (lambda b, x: b.op("relu", x.op), "use its .output"),
        (lambda b, x: b.op("relu", "x"), "is not a number or an array"),
        (lambda b, x: b.op("relu", Builder().input("y", [1])), "y is not in this graph"),
        (lambda b, x: b.op("cast", x, dtype="float"), "there is no dtype 'float'"),
        (lambda b, x: b.input("x", [1]), "has a 'x' already"),
        (lambda b, x: b.input("y", 3), "3 is not a shape"),
        (lambda b, x: None, "values that this builder made"),
    ],
)
def test_mistakes_are_named(body, message):
    with pytest.raises(ExplorerError, match=message):
        built([2, 3], body)


def test_finishing_twice_gives_two_graphs():
    b = Builder()
    x = b.input("x", [None, 3])
    first, second = b.finish(x), b.finish(b.op("relu", x))
    assert [[op.kind for op in graph] for graph in (first, second)] == [
        ["data", "fetch"],
        ["data", "relu", "fetch"],
    ]


def test_text_gets_the_same_help():
    graph = explorer.parse("""
        %x = data() {name: "x"} -> tensor<-1x3x8x8xf32>
        %w = parameter() {parameter_name: "w"} -> tensor<4x3x3x3xf32>
        %c = conv2d(%x, %w)
        %r = reshape(%c) {shape: [0, -1]}
    """)
    assert graph.fetches[0].operand(0).shape == (-1, 144)
    with pytest.raises(ExplorerError, match=r"line 2.*3 columns, but the second has 2 rows\.$"):
        explorer.parse('%x = data() {name: "x"} -> tensor<2x3xf32>\n%y = matmul(%x, %x)')
