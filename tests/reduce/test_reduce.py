import ast
import runpy
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

import explorer
from explorer.ir import Builder
from explorer.reduce import reproduction
from explorer.reduce.activations import recorded_runs
from explorer.reduce.script import Script, ScriptRun
from explorer.reduce.search import Candidate, smallest
from explorer.rewrite import rule
from tests.check import test_faults as faults
from tests.support import small
from tests.support.small import normal, scale

FILES = [
    "expected.npz",
    "feeds.npz",
    "inference.json",
    "inference.pdiparams",
    "picture.svg",
    "reproduce.py",
]


@pytest.fixture(autouse=True)
def _paddle_only_where_marked(request, monkeypatch):
    if not request.node.get_closest_marker("paddle"):
        monkeypatch.setattr(reproduction, "run_script", lambda *_: ScriptRun(None, "Not run."))


@rule("transpose")
def forget_transpose(op, match):
    match.producer(op.inputs[0], "cos")
    return op.inputs[0]


@rule("matmul")
def double_the_weight(op, match):
    weight = match.weight(op.inputs[1])
    sink = match.only_user(op.output, "scale")
    match.set_weight(op.inputs[1].parameter_name, weight * 2)
    match.replace(sink.output, op.output)
    match.erase_unused([sink])


@rule("cos")
def raise_an_error(op, match):
    raise KeyError("broken")


def casts(b, x, between=lambda value: value):
    bytes_ = b.op("cast", b.op("abs", scale(b, x, 9)), dtype="uint8")
    return b.op("cast", between(bytes_), dtype="float32")


def integer_scales(b, x):
    integers = b.op("cast", scale(b, x, 9), dtype="int64")
    return b.op("cast", b.op("abs", scale(b, scale(b, integers, 0.5), 2)), dtype="float32")


def tied(b, x):
    weight = b.weight("tied", normal(4, 4))
    return b.op("matmul", b.op("tanh", scale(b, b.op("matmul", x, weight), 2)), weight)


def in_loop(b, x):
    return small.loop(b, x, 3, lambda carried, _: b.op("sin", casts(b, carried)))


def in_branch(b, x):
    condition = b.op("full", value=1, dtype="bool")
    return small.branch(b, condition, x.type, lambda: casts(b, x), lambda: b.op("sin", x))


PLANTS = {
    "casts": (casts, "clean"),
    "casts, with ops between that go first": (
        lambda b, x: casts(b, x, lambda y: scale(b, scale(b, y, 1), 1)),
        "clean",
    ),
    "integer scales": (integer_scales, "clean"),
    "in place": (lambda b, x: b.op("add", b.op("relu_", scale(b, x, 1)), x), "clean"),
    "lost scale": (lambda b, x: b.op("add", x, small.int8_weight(b)), "quant"),
    "unequal scales": (lambda b, x: small.fake_quantised(b, x, 4, back=4.4), "quant"),
    "own rule": (
        lambda b, x: b.op("transpose", b.op("cos", x), perm=[1, 0]),
        ["clean", forget_transpose],
    ),
    "tied weight": (tied, double_the_weight),
    "rule that raises": (lambda b, x: b.op("cos", x), raise_an_error),
    "loop": (in_loop, "clean"),
    "branch": (in_branch, "clean"),
}


def network(plant, at, layers=100):
    """Five ops to a layer, with skips."""
    b, x = small.start()
    for layer in range(layers):
        y = b.op("matmul", x, b.weight(f"w{layer}", normal(4, 4, seed=layer)))
        x = b.op("sin", b.op("add", b.op("tanh", y), x))
        if layer == at:
            x = plant(b, x)
    return b.finish(x)


def is_wrong(folder, passes, pattern):
    step = explorer.trace(folder, passes, folder / "feeds.npz").first_wrong()
    return step is not None and step.pattern == pattern


@pytest.mark.parametrize("at", [0, 50, 99])
@pytest.mark.parametrize("kind", PLANTS)
def test_a_fault_among_500_ops_reduces_to_at_most_8(tmp_path, kind, at):
    plant, passes = PLANTS[kind]
    graph = network(plant, at)
    step = explorer.trace(graph, passes).first_wrong()
    reduction = step.reduce(tmp_path / "bug")
    assert len(graph) > 500
    assert reduction.reproduces
    assert reduction.ops == len(explorer.load(reduction.folder)) <= 8
    assert is_wrong(reduction.folder, passes, step.pattern)


def test_the_feeds_are_the_activations_of_the_sample_that_shows_the_fault(tmp_path):
    b, x = small.start()
    bytes_ = b.op("cast", b.op("abs", x), dtype="uint8")
    graph = b.finish(b.op("cast", bytes_, dtype="float32"))
    whole, broken = np.arange(16.0).reshape(4, 4), -np.arange(16.0).reshape(4, 4) / 3
    explorer.trace(graph, "clean", [{"x": whole}, {"x": broken}]).first_wrong().reduce(tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == FILES
    (fed,) = np.load(tmp_path / "feeds.npz").values()
    np.testing.assert_allclose(fed, -broken)


def test_a_bf16_fault_is_reduced_in_the_original_dialect(tmp_path):
    def split(b, x):
        first, second = b.add("builtin.split", [small.split_in_two(b, b.op("relu", x))]).outputs
        return small.concat(b, [b.op("add", b.op("sin", first), b.op("cos", first)), second])

    step = explorer.trace(network(split, 2, layers=5), "bf16").first_wrong()
    reduction = step.reduce(tmp_path)
    assert is_wrong(tmp_path, "bf16", step.pattern)
    assert not any(op.name.startswith("onednn_op") for op in reduction.program)
    assert not reduction.program.find("matmul")


def test_a_fault_that_needs_its_loop_keeps_a_hollowed_loop(tmp_path):
    @rule("cos")
    def only_in_loops(op, match):
        match.require(op.block.parent, "it is not in a loop")
        return op.inputs[0]

    def body(b, x):
        return b.op("tanh", b.op("sin", b.op("cos", b.op("exp", b.op("tanh", x)))))

    graph = network(lambda b, x: small.loop(b, x, 3, lambda y, _: body(b, y)), 1, layers=3)
    reduction = explorer.trace(graph, only_in_loops).first_wrong().reduce(tmp_path)
    assert is_wrong(tmp_path, only_in_loops, "only_in_loops")
    assert reduction.ops <= 8
    assert reduction.program.find("cos")[0].block.parent.kind == "while"
    assert explorer.run(reduction.program, tmp_path / "feeds.npz")[0].shape == (4, 4)


def test_no_smaller_loop_is_tried_that_would_never_end():
    b, x = small.start()
    graph = b.finish(small.loop(b, x, 3, lambda carried, _: b.op("sin", carried)))
    samples = explorer.trace(graph, []).samples
    tried = []
    for source in recorded_runs(samples, graph, graph.find("while")[0].blocks[0]):
        smallest(Candidate(graph, source), tried.extend)
    assert any(each.program.find("while") for each in tried)
    for each in tried:
        explorer.run(each.program, each.feeds)


def test_a_step_that_is_not_wrong_is_refused(tmp_path):
    (step,) = explorer.trace(faults.negative_perm(), "clean").steps
    with pytest.raises(explorer.ExplorerError, match="Step 0 is exact, and only a wrong step"):
        step.reduce(tmp_path / "bug")
    assert not any(tmp_path.iterdir())


@pytest.fixture
def wrong():
    return explorer.trace(faults.cast_through_uint8(), "clean").first_wrong()


@pytest.mark.parametrize("name", ["notes.txt", "inference.json", "reproduce.py"])
def test_a_folder_that_holds_anything_else_is_left_alone(tmp_path, wrong, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(explorer.ExplorerError, match=f"holds {name}"):
        wrong.reduce(tmp_path)
    with pytest.raises(explorer.ExplorerError, match="it is a file"):
        wrong.reduce(tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_an_earlier_reduction_is_replaced_unless_it_is_the_model(tmp_path, wrong):
    wrong.reduce(tmp_path)
    explorer.trace(faults.integer_scale_chain(), "clean").first_wrong().reduce(tmp_path)
    again = explorer.trace(tmp_path, "clean").first_wrong()
    assert again.pattern == "RemoveRedundantScalePattern"
    with pytest.raises(explorer.ExplorerError, match="loaded from it"):
        again.reduce(tmp_path)


def test_an_interrupt_leaves_nothing(tmp_path, wrong, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(reproduction, "run_script", interrupt)
    with pytest.raises(KeyboardInterrupt):
        wrong.reduce(tmp_path / "bug")
    assert not any(tmp_path.iterdir())


def test_it_does_not_claim_what_paddle_contradicts(tmp_path, wrong, monkeypatch):
    monkeypatch.setattr(reproduction, "run_script", lambda *_: ScriptRun(False, "No fault."))
    assert not wrong.reduce(tmp_path).reproduces


@pytest.mark.parametrize("name", ['"""\n$passes \'<b>&é\\', "file"])
def test_names_stay_text(tmp_path, name):
    b = Builder(name)
    bytes_ = b.op("cast", b.input(name, [8]), dtype="uint8")
    graph = b.finish(b.op("cast", bytes_, dtype="float32"))
    assert explorer.trace(graph, "clean").first_wrong().reduce(tmp_path).reproduces
    assert list(np.load(tmp_path / "feeds.npz")) == [name]
    assert not ElementTree.parse(tmp_path / "picture.svg").findall(".//{*}b")
    tree = ast.parse(Script("passes", name * 30, [name]).text)
    fault, passes = [node.value for node in tree.body if isinstance(node, ast.Assign)][:2]
    assert ast.literal_eval(fault) == name.replace("\n", " ") * 30
    assert ast.literal_eval(passes) == [name]


def test_the_script_for_a_users_rule_runs_in_the_explorer(tmp_path):
    graph = network(PLANTS["own rule"][0], 0, layers=2)
    explorer.trace(graph, forget_transpose).first_wrong().reduce(tmp_path)
    main = runpy.run_path(str(tmp_path / "reproduce.py"))["main"]
    assert [main(), main([forget_transpose]), main(["clean"])] == [2, 1, 0]


@pytest.mark.paddle
@pytest.mark.parametrize("kind", ["in place", "lost scale"])
def test_the_script_shows_the_fault_with_paddle_alone(tmp_path, kind):
    plant, passes = PLANTS[kind]
    reduction = explorer.trace(network(plant, 1, layers=3), passes).first_wrong().reduce(tmp_path)
    assert reduction.in_paddle, reduction.summary
    assert "import explorer" not in (tmp_path / "reproduce.py").read_text()


@pytest.mark.paddle
def test_the_script_exits_1_on_the_fault_and_0_without_the_pass(tmp_path, wrong):
    script = wrong.reduce(tmp_path).folder / "reproduce.py"
    assert subprocess.run([sys.executable, script], capture_output=True).returncode == 1
    script.write_text(script.read_text().replace("    'identity_op_clean_pass',\n", ""))
    assert subprocess.run([sys.executable, script], capture_output=True).returncode == 0


@pytest.mark.corpus
@pytest.mark.paddle
def test_a_legacy_pass_gets_a_legacy_program(tmp_path, corpus):
    folder = corpus / "cases" / "tied_weight"
    step = explorer.trace(folder, feeds=folder / "feeds.npz").first_wrong()
    reduction = step.reduce(tmp_path)
    assert (tmp_path / "inference.pdmodel").exists()
    assert reduction.in_paddle, reduction.summary
    assert is_wrong(tmp_path, None, step.pattern)


@pytest.mark.paddle
def test_a_replayed_step_reduces(tmp_path):
    trace = explorer.trace(network(casts, 50), "identity_op_clean_pass", backend="paddle")
    reduction = trace.reduce(tmp_path)
    assert (reduction.ops, reduction.reproduces, reduction.in_paddle) == (4, True, True)
    for part in (trace.first_wrong(), trace.first_wrong().pattern):
        with pytest.raises(explorer.ExplorerError, match="Paddle runs a pass whole"):
            trace.without(part)


@pytest.mark.paddle
def test_a_failure_of_paddles_reduces_and_can_be_switched_off(tmp_path):
    b, x = small.start((2, 3, 4))
    for layer in range(40):
        x = b.op("sin", x)
        if layer == 20:
            x = b.op("transpose", b.op("transpose", x, perm=[1, 0, 2]), perm=[-1, 0, 1])
    trace = explorer.trace(b.finish(x), "clean", backend="paddle")
    reduction = trace.reduce(tmp_path)
    assert [op.kind for op in reduction.program] == ["data", "transpose", "transpose", "fetch"]
    assert reduction.reproduces
    assert reduction.in_paddle
    assert trace.without(trace.failure.pass_name).failure is None


def test_a_sound_trace_has_nothing_to_reduce(tmp_path):
    with pytest.raises(explorer.ExplorerError, match="nothing to reduce"):
        explorer.trace(faults.negative_perm(), "clean").reduce(tmp_path)
