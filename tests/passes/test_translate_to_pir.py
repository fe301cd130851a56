from collections import Counter

import numpy as np
import pytest

from explorer import example, load, run, trace
from explorer.ir import BOOKKEEPING
from explorer.passes.translate_to_pir import PASS
from explorer.rewrite import rule
from tests.support.legacy_programs import FEEDS, write_case

MODELS = ["mobilenet_qdq", "mtcnn_pnet", "ppocr_cls", "ppocr_cls_fakequant", "slanet"]


def described(graph):
    """Each op with its attributes and types, in any order."""
    return Counter(
        (
            op.name,
            str(sorted(item for item in op.attrs.items() if item[0] not in BOOKKEEPING)),
            tuple(value and value.op.name for value in op.inputs),
            op.output.type,
        )
        for op in graph
    )


def test_each_op_is_a_step_that_says_it_is_not_independently_checked():
    graph = example("digits_int8_legacy")
    steps = trace(graph, [PASS]).steps
    assert len(steps) == sum(op.name.startswith("legacy.") for op in graph)
    assert all(step.verdict == "unchecked" for step in steps)
    assert all("Not independently checked" in step.verdict.reason for step in steps)
    assert any("becomes pd_op.pool2d, with [2, 2] as a constant" in s.summary for s in steps)


def test_the_translation_is_paddles():
    ours = trace(example("digits_int8_legacy"), [PASS]).result
    assert described(ours) == described(example("digits_int8"))


def test_variables_and_layers_keep_their_names(tmp_path):
    graph = load(write_case("mul", tmp_path))
    op = graph.find("mul")[0]
    op.attrs = {**op.attrs, "struct_name": "head"}
    product = trace(graph, [PASS], FEEDS).result.find("matmul")[0]
    assert (product.output.name, product.layer) == (op.output.name, "head")


def test_an_unknown_op_stays_and_costs_only_its_own_region(tmp_path):
    graph = load(write_case("reassigned", tmp_path))
    unknown = graph.find("tanh")[0]
    unknown.name = "legacy.novel"
    traced = trace(graph, [PASS, "clean"], FEEDS)
    assert [op.id for op in traced.result if op.name.startswith("legacy.")] == [unknown.id]
    (refusal,) = next(each for each in traced.history.runs if each.name == PASS.name).refusals
    assert (refusal.op, refusal.reason) == (
        unknown.id,
        "the translation table has no entry for novel",
    )
    assert trace(graph, feeds=FEEDS).first_wrong() is None
    later = [step.verdict for step in traced.steps if step.pass_name == "identity_op_clean_pass"]
    assert later == ["exact", "exact"]


def test_a_miswired_translation_is_wrong(tmp_path):
    @rule("legacy.elementwise_sub")
    def swapped(op, match):
        return match.build("subtract", op.inputs[1], op.inputs[0])

    traced = trace(load(write_case("loop", tmp_path)), [swapped], FEEDS)
    assert [step.verdict for step in traced.steps] == ["wrong"]


@pytest.mark.corpus
def test_a_real_translation_is_paddles(corpus):
    ours = trace(corpus / "models/legacy_mobilenet_qdq", [PASS]).result
    assert described(ours) == described(load(corpus / "models/mobilenet_qdq"))


@pytest.mark.corpus
@pytest.mark.parametrize("name", MODELS)
def test_a_real_model_gives_paddles_outputs_and_no_false_wrong(name, corpus):
    folder = corpus / f"models/legacy_{name}"
    graph, feeds = load(folder), folder / "feeds.npz"
    with np.load(folder / "expected.npz") as file:
        expected = list(file.values())
    for each in (graph, trace(graph, [PASS], feeds).result):
        for ours, theirs in zip(run(each, feeds), expected, strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-5 * np.abs(theirs).max())
    assert trace(graph, feeds=feeds).first_wrong() is None
