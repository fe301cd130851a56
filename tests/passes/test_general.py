"""What batch-norm fusion, constant folding, CSE and dead code elimination do, faults included."""

import numpy as np
import pytest

import explorer
from explorer.passes import value_numbering
from tests.passes.graphs import expression, traced
from tests.support.general_cases import CASES, FOLD, FUSE, MERGE, PRUNE, general_graph
from tests.support.parity_cases import program

ALL = [FUSE, MERGE, FOLD, PRUNE]
FAULTS = {
    (FUSE, "nhwc"),
    (FUSE, "nhwc_any_height"),
    (FUSE, "mixed_layouts"),
    (MERGE, "around_a_write"),
    (FOLD, "overwritten_weight"),
    (FOLD, "accumulating_in_loop"),
    (PRUNE, "writing_branch"),
    (PRUNE, "writing_branch_without_results"),
}


def verdicts(trace):
    return {str(step.verdict) for step in trace.steps}


@pytest.mark.parametrize(
    ("case", "passes", "expected", "sentence"),
    [
        ("lone_norm", FUSE, "batch_norm_(x, w0, w1, w2, w3)", "#5 becomes batch_norm_"),
        (
            "conv_norm",
            [FUSE, FOLD],
            "add(conv2d(x, folded_multiply_15), folded_reshape_20)",
            "batch_norm_ #7 moves into conv2d #2: its filter, w0, is scaled",
        ),
        ("constant_list", FOLD, "add(x, folded_concat_5)", "full #3 is a constant"),
        ("constant_output", FOLD, "folded_tanh_2", "tanh #2 reads only w0, so it is computed now"),
        ("commuted", MERGE, "subtract(add(x, w0), sin(add(x, w0)))", "add #3 repeats add #2"),
        ("dead_weight", PRUNE, "cos(sin(x))", "Nothing reads conv2d #3"),
    ],
)
def test_each_rule_rewrites_and_says_how(case, passes, expected, sentence):
    history = traced(CASES[case], passes)
    assert expression(history.result) == expected
    assert sentence in history.rewrites[0].summary


@pytest.mark.parametrize("case", [case for case in CASES if case != "training_norm"])
@pytest.mark.parametrize("name", ALL)
def test_a_step_is_wrong_just_where_paddle_is(name, case):
    trace = explorer.trace(program(CASES[case]), name)
    assert ("wrong" in verdicts(trace)) == ((name, case) in FAULTS)
    assert "unchecked" not in verdicts(trace)


def test_a_norm_in_training_is_fused_as_in_paddle_and_not_called_right():
    assert verdicts(explorer.trace(program(CASES["training_norm"]), FUSE)) == {"unchecked"}


def test_a_folded_weight_that_is_overwritten_has_a_note():
    (step,) = traced(CASES["accumulating"], FOLD).rewrites
    assert step.notes == ("add_ #2 overwrites the new weight, which the next run reads.",)


@pytest.mark.parametrize("seed", range(12))
def test_no_step_is_wrong_on_sound_random_graphs(seed):
    trace = explorer.trace(general_graph(seed, hazards=False), ALL)
    assert trace.steps
    assert trace.first_wrong() is None


def test_a_dead_chain_goes_in_one_scan_from_its_end():
    steps = traced(CASES["dead_chain"], PRUNE).rewrites
    assert [(step.matched, step.scan) for step in steps] == [((n,), 1) for n in range(13, 1, -1)]


def test_the_graph_is_numbered_once_however_many_ops_merge(monkeypatch):
    made, numbering = [], value_numbering.Numbering
    monkeypatch.setattr(value_numbering, "Numbering", lambda g: made.append(g) or numbering(g))
    history = traced(lambda n, x: [n.scale(x, 2) for _ in range(200)], MERGE)
    assert (len(history.rewrites), len(made)) == (398, 1)


def test_a_second_run_numbers_the_graph_afresh():
    def body(net, x):
        return [net.op("sin", net.transpose(x, perm)) for perm in ([0, 1, 3, 2], [0, 2, 1, 3])]

    @explorer.rewrite.rule("transpose")
    def align(op, match):
        match.set_attrs(op, perm=[0, 1, 3, 2])

    assert len(traced(body, [MERGE, align, MERGE]).result.find("sin")) == 1


def test_folding_reads_a_weight_through_its_recorded_scale():
    def body(net, x):
        return net.scale(net.op("matmul", x, net.quantised_weight(4, 4, axis=1)), 3)

    trace = explorer.trace(program(body), ["quant", "clean", FOLD])
    assert expression(trace.result).startswith("matmul(x, folded_scale")
    np.testing.assert_allclose(explorer.run(trace.result), explorer.run(program(body)), atol=1e-5)


def test_a_folded_model_saves_loads_and_runs(tmp_path):
    model = explorer.example("digits_cnn")
    first, second = (explorer.trace(model, ALL).result for _ in range(2))
    assert str(first) == str(second)
    loaded = explorer.load(explorer.save(first, tmp_path / "folded.json"))
    assert not loaded.find("batch_norm_")
    expected = explorer.run(model)
    np.testing.assert_allclose(explorer.run(loaded, expected.feeds), expected, atol=1e-5)


def test_a_new_weight_never_takes_an_old_name():
    history = traced(lambda n, x: n.op("tanh", n.weight("folded_tanh_2", [1.0])), FOLD)
    assert expression(history.result) == "folded_tanh_2_"
    assert history.result.weights["folded_tanh_2"] == 1


@pytest.mark.corpus
def test_every_step_on_a_real_model_is_checked_and_sound(corpus):
    folder = corpus / "models" / "ppocrv4_rec"
    trace = explorer.trace(folder, ALL, feeds=folder / "feeds.npz")
    assert verdicts(trace) == {"exact", "close"}
