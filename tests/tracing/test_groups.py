import numpy as np
import pytest

import explorer
from explorer import Builder, rule
from tests.draw import cases


def summaries(trace):
    return [group.summary for group in trace.groups]


def relus():
    """The first and last relu cut off negative values, and the second has none to cut."""
    build = Builder("relus")
    x = build.op("relu", build.op("sin", build.input("x", [4, 8])))
    x = build.op("relu", build.op("exp", x))
    return build.finish(build.op("relu", build.op("cos", x)))


@pytest.mark.parametrize("name", ["attention", "faulty_cast", "digits_int8_legacy"])
def test_every_step_is_in_one_group_of_its_own_kind(name):
    trace = explorer.trace(explorer.example(name))
    groups = trace.groups
    assert sorted(index for group in groups for index in group.steps) == [*range(len(trace.steps))]
    assert [group.steps[0] for group in groups] == sorted(group.steps[0] for group in groups)
    for group in groups:
        steps = [trace.steps[index] for index in group.steps]
        facts = {(step.pass_name, step.pattern, str(step.verdict)) for step in steps}
        assert facts == {(group.pass_name, group.pattern, group.verdict)}
        assert sum(group.kinds.values()) == len(steps)


def test_the_built_in_passes_read_as_a_story():
    trace = explorer.trace(explorer.example("digits_int8_legacy"))
    assert [chapter.summary for chapter in trace.story.chapters] == [
        "56 legacy ops are translated to PIR.",
        "17 quantize_linear and 17 dequantize_linear ops are removed, and 17 values get a scale.",
        "4 dequantize_linear ops are removed, and 4 values get a scale.",
        "1 dropout op is removed.",
        "1 scale op is removed.",
        "17 ops are handed to oneDNN.",
        "12 ops are placed in bf16.",
        "16 quantize ops are inserted.",
        "12 dequantize ops are inserted.",
        "28 ops are declared to give bfloat16.",
        "1 quantize op is folded into 1 fused_conv2d op.",
        "2 dequantize ops are folded into 1 fused_conv2d op and 1 conv2d op.",
        "8 dequantize and 8 quantize ops are removed.",
    ]
    assert trace.checked == 0


def test_an_op_that_flips_back_and_forth_counts_once():
    trace = explorer.trace(explorer.example("attention"), "bf16", pins="cast")
    (group,) = [each for each in trace.groups if each.pattern == "RemoveOrphanedPattern"]
    assert group.summary == f"1 softmax op is taken out of bf16, in {len(group.steps)} steps."
    assert group.kinds == {"softmax": len(group.steps)}


def test_wrong_steps_stand_apart_from_right_ones_of_the_same_rule():
    wrong, other = explorer.trace(relus(), cases.drop_relu).groups
    assert (wrong.verdict, wrong.steps, wrong.summary) == (
        "wrong",
        (0, 2),
        "2 relu ops are removed.",
    )
    assert (other.steps, other.summary) == ((1,), "1 relu op is removed.")


@rule("relu")
def fail(op, match):
    return op.attrs["missing"]


@rule("relu")
def to_tanh(op, match):
    match.update(op, name="pd_op.tanh")


@pytest.mark.parametrize(
    ("own", "summary"),
    [
        (cases.mark_relu, "1 relu op gets a new value for note."),
        (to_tanh, "1 relu op becomes 1 tanh op."),
        (fail, "The rule fail fails at 1 op."),
    ],
)
def test_a_rule_of_ones_own_is_told_by_what_it_does(own, summary):
    assert summaries(explorer.trace(cases.transposes(), own)) == [summary]


@rule("add")
def fold_doubling(op, match):
    product = match.producer(op.operand(0), "matmul", shared=True)
    doubled = match.new_weight(2 * match.weight(product.operand(1)), "doubled")
    match.update(product, inputs=[product.operand(0), doubled])
    return product.output


def test_an_op_whose_work_goes_into_a_weight_is_folded():
    build = Builder("doubling")
    y = build.op("matmul", build.input("x", [2, 4]), build.weight("w", np.eye(4, dtype="float32")))
    trace = explorer.trace(build.finish(build.op("add", y, y)), fold_doubling)
    assert summaries(trace) == ["1 add op is folded into 1 matmul op."]


def test_an_op_that_is_replaced_by_its_like_does_not_become_itself():
    @rule("sin")
    def rebuild(op, match):
        match.require(op.id < 3, "it is new")
        return match.build("sin", op.inputs[0])

    assert summaries(explorer.trace(relus(), rebuild)) == ["1 sin op is rebuilt."]
    fused = explorer.trace(explorer.example("attention"), target="onednn")
    assert "1 fc op is handed to oneDNN." in summaries(fused)


def test_steps_with_no_rule_are_told_too():
    first, second = cases.linear(), cases.linear()
    second.weights["w"] = np.ones((4, 4), "float32")
    assert summaries(explorer.diff(first, second)) == ["1 weight gets new values."]
    graph = cases.transposes()
    trace = explorer.diff(graph, explorer.trace(graph, "clean").result)
    assert summaries(trace) == ["2 transpose ops become 1 transpose op."]


def test_a_trace_with_no_steps_has_no_groups():
    assert explorer.trace(cases.linear(), "clean").groups == []


@pytest.mark.corpus
def test_a_real_model_is_a_short_story(corpus):
    story = explorer.trace(corpus / "models" / "ppocrv4_rec").story
    assert len(story.chapters) <= 30
    assert story.chapters[1].summary == "328 ops are handed to oneDNN."


@pytest.mark.paddle
def test_the_passes_of_a_real_predictor_are_told_too():
    trace = explorer.trace(explorer.example("digits_cnn"), target="onednn", backend="paddle")
    told = {trace.history.runs[each.run].name: each.summary for each in trace.story.chapters}
    assert told["onednn_placement_pass"].endswith(" ops are handed to oneDNN.")
    assert (
        told["conv_activation_onednn_fuse_pass"] == "2 relu ops are folded into 2 fused_conv2d ops."
    )
