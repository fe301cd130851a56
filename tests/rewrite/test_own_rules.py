"""Typical rules, written as a user would write them."""

import numpy as np
import pytest
from IPython.core.interactiveshell import InteractiveShell

import explorer
from explorer import Builder, ExplorerError, Pass, rule
from explorer.rewrite import Match
from explorer.widget.session import Session
from explorer.widget.tabs.step import step_account
from tests.support.small import normal


@rule("relu")
def double_relu(op, match):
    return match.producer(op.inputs[0], "relu", shared=True).output


@rule("add", "multiply")
def neutral(op, match):
    x, y = op.inputs
    match.require((match.constant(y) == (op.kind == "multiply")).all(), "it is not neutral")
    return x


@rule("multiply")
def to_scale(op, match):
    return match.build("scale", op.inputs[0], match.constant(op.inputs[1]))


@rule("matmul")
def absorb_transpose(op, match):
    inner = match.producer(op.inputs[1], "transpose")
    return match.build("matmul", op.inputs[0], inner.inputs[0], transpose_y=True)


@rule("reshape")
def two_reshapes(op, match):
    inner = match.producer(op.inputs[0], "reshape")
    return match.build("reshape", inner.inputs[0], op.output.shape)


@rule("batch_norm")
def fold_norm(op, match):
    conv = match.producer(op.inputs[0], "conv2d")
    mean, variance, scale, bias = map(match.constant, op.inputs[1:])
    factor = scale / np.sqrt(variance + op.attrs["epsilon"])
    filters = match.constant(conv.inputs[1]) * factor.reshape(-1, 1, 1, 1)
    folded = match.build("conv2d", conv.inputs[0], filters, **conv.attrs)
    return match.build("add", folded, (bias - mean * factor).reshape(-1, 1, 1))


@rule("multiply")
def swish(op, match):
    gate = match.producer(op.inputs[0], "sigmoid")
    match.require(gate.inputs[0] is op.inputs[1], "it gates another value")
    return match.build("swish", op.inputs[1])


@rule("argmax")
def skip_softmax(op, match):
    return match.build("argmax", match.producer(op.inputs[0], "softmax").inputs[0], op.inputs[1])


@rule("divide")
def by_reciprocal(op, match):
    return match.build("multiply", op.inputs[0], 1 / match.constant(op.inputs[1]))


@rule("exp")
def fold(op, match):
    return match.new_weight(match.constant(op.output), "w")


def normalised(b, x):
    statistics = [np.abs(normal(4, seed=seed)) + 0.5 for seed in range(4)]
    return b.op("batch_norm", b.op("conv2d", x, normal(4, 3, 3, 3)), *statistics)


CASES = [
    (double_relu, lambda b, x: b.op("relu", b.op("relu", x)), "relu"),
    (neutral, lambda b, x: b.op("multiply", b.op("add", b.op("sin", x), 0), 1), "sin"),
    (to_scale, lambda b, x: b.op("multiply", x, 3), "scale"),
    (
        absorb_transpose,
        lambda b, x: b.op("matmul", x, b.op("transpose", x, perm=[0, 1, 3, 2])),
        "matmul",
    ),
    (two_reshapes, lambda b, x: b.op("reshape", b.op("reshape", x, [-1]), [-1, 48]), "reshape"),
    (fold_norm, normalised, "conv2d add"),
    (swish, lambda b, x: b.op("multiply", b.op("sigmoid", x), x), "swish"),
    (skip_softmax, lambda b, x: b.op("argmax", b.op("softmax", x)), "argmax"),
    (by_reciprocal, lambda b, x: b.op("divide", x, 3), "multiply"),
    (fold, lambda b, x: b.op("add", x, b.op("exp", b.weight("w", normal(4)))), "add"),
]


def built(body):
    b = Builder()
    return b.finish(body(b, b.input("x", [-1, 3, 4, 4])))


@pytest.mark.parametrize(("own", "body", "left"), CASES)
def test_a_short_rule_is_stepped_checked_and_saved(own, body, left, tmp_path):
    graph, feeds = built(body), {"x": normal(2, 3, 4, 4)}
    trace = explorer.trace(graph, [own], feeds)
    assert {str(step.verdict) for step in trace.steps} in ({"exact"}, {"close"})
    assert [op.kind for op in trace.result if op.inputs][:-1] == left.split()
    saved = explorer.load(explorer.save(trace.result, tmp_path / "out.json"))
    np.testing.assert_allclose(explorer.run(saved, feeds), explorer.run(graph, feeds), atol=1e-4)


def test_a_value_that_depends_on_the_input_is_refused():
    trace = explorer.trace(built(lambda b, x: b.op("add", x, b.op("sin", x))), neutral)
    assert trace.history.runs[0].refusals[0].reason == "the result of sin #1 is not a constant"


def test_a_constant_that_is_overwritten_is_refused():
    def body(b, x):
        zero = b.op("full", value=0, shape=[4])
        return b.op("subtract", b.op("add_", zero, b.op("mean", x)), b.op("add", x, zero))

    assert not explorer.trace(built(body), neutral).steps


def test_an_input_that_is_no_longer_read_stays():
    zeros = rule("multiply")(lambda op, match: match.new_weight(np.zeros((1, 3, 4, 4))))
    trace = explorer.trace(built(lambda b, x: b.op("multiply", x, 0)), zeros)
    assert [op.kind for op in trace.result] == ["parameter", "data", "fetch"]


def test_a_legacy_op_gets_no_pir_defaults():
    graph = built(lambda b, x: b.op("relu", x))
    (relu,) = graph.find("relu")
    made = Match(graph, relu).build("legacy.scale", relu.inputs[0], scale=2.0)
    assert dict(made.op.attrs) == {"scale": 2.0}


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: explorer.trace(built(normalised), [normalised]), "normalised is a plain function"),
        (lambda: Pass("mine", [normalised]), "normalised is a plain function"),
        (lambda: Pass("mine", swish), "a list of rules"),
        (lambda: rule(normalised), "Name the ops"),
        (lambda: rule("relu")(lambda op: None), "two arguments"),
    ],
)
def test_mistakes_in_defining_a_pass_are_named(mistake, message):
    with pytest.raises(ExplorerError, match=message):
        mistake()


def test_running_a_cell_again_replaces_the_rule_and_its_source(tmp_path):
    shell = InteractiveShell(ipython_dir=str(tmp_path))
    shell.user_ns["rule"] = rule
    for name in ("tanh", "cos"):
        cell = f'@rule("sin")\ndef mine(op, match):\n    return match.build("{name}", *op.inputs)'
        shell.run_cell(cell)
        trace = explorer.trace(built(lambda b, x: b.op("sin", x)), shell.user_ns["mine"])
        tokens = step_account(Session(trace), 0)["rule"]["tokens"]
        assert trace.result.find(name) and "".join(text for _, text in tokens) == cell
