"""The built-in targets against the real predictor. `make bench ARGS=parity` tries many more."""

import re

import pytest

import explorer
from explorer.widget import Explorer
from tests.support import transformers
from tests.support.layout_programs import layout_program, mixed_layouts
from tests.support.matmul_programs import matmul_program
from tests.support.target_parity import compare
from tests.widget.test_precision_tab import ask

pytestmark = pytest.mark.paddle


def assert_equal(graph, target, deleted=()):
    parity = compare(graph, target, deleted)
    assert not parity.differences, str(parity)
    assert not parity.unforeseen, str(parity)
    assert parity.compared


@pytest.mark.parametrize(("name", "target"), [("digits_cnn", "cpu"), ("attention", "bf16")])
def test_examples(name, target):
    assert_equal(explorer.example(name), target)


@pytest.mark.corpus
def test_a_public_model_in_bf16(corpus):
    # Folding runs bf16 kernels, which not every CPU has.
    assert_equal(
        explorer.load(corpus / "models" / "ppocrv4_rec"), "bf16", ["constant_folding_pass"]
    )


@pytest.mark.corpus
def test_a_public_model_with_a_loop(corpus):
    assert_equal(explorer.load(corpus / "models" / "slanet"), "onednn")


def test_a_transformer(tmp_path):
    assert_equal(explorer.load(transformers.export(tmp_path, ["vit"])["vit"]), "onednn")


def test_generated_programs():
    assert_equal(matmul_program(1), "onednn")
    assert_equal(layout_program(0, parts=24), "cpu")


def test_pools_that_are_in_nhwc_already():
    assert_equal(mixed_layouts(0, parts=40), "cpu")


def test_values_that_are_outputs_and_are_also_read():
    b = explorer.Builder()
    x = b.input("x", [1, 4, 8, 8])
    pooled = b.op("pool2d", x, [3, 3], pooling_type="max")
    inner = b.op("add_n", [x, x])
    outer = b.op("add_n", [inner, x])
    again = b.op("pool2d", pooled, [3, 3], pooling_type="max")
    outputs = pooled, b.op("swish", pooled), again, outer, b.op("sin", outer)
    assert_equal(b.finish(*outputs), "cpu")


def test_two_places_for_a_transpose_that_cost_the_same():
    assert_equal(layout_program(7016), "cpu")


def test_a_replayed_fusion_shows_the_built_in_rule_and_its_sentence():
    graph = explorer.example("attention")
    ours = explorer.trace(graph, target="onednn")
    theirs = explorer.trace(graph, target="onednn", backend="paddle")
    fusions = [step for step in theirs.steps if "fuse" in step.pass_name]
    rules = [step.rewrite.rule for step in ours.steps if "fuse" in step.pass_name]
    assert [step.rewrite.twin for step in fusions] == rules
    sentences = [step.summary for step in ours.steps if "fuse" in step.pass_name]
    assert [re.sub(r"\d", "", step.summary) for step in fusions] == [
        re.sub(r"\d", "", text) for text in sentences
    ]
    shown = ask(Explorer(theirs), "step", step=fusions[0].index)
    assert (shown["isTwin"], shown["rule"]["name"]) == (True, rules[0].name)
