"""The legacy matmul passes against what Paddle 2.6.2 made of the same programs."""

import json
from pathlib import Path

import pytest

import explorer
from explorer.ir import Builder, TensorType
from explorer.ir.legacy import inputs_in, is_legacy
from explorer.passes import choose_passes
from tests.passes.legacy_cases import CASES, FEEDS, WEIGHTS, pass_for

RECORDED = json.loads(Path(__file__).with_name("legacy_recorded.json").read_text())
FAULTY = {"matmul/shared_result", "matmul_v2/shared_result", "matmul_v2/tied", "matmul_v2/twice"}
BREACH = "scale #5 breaks the pass's contract: "
REFUSALS = {
    "matmul/bias": BREACH + "bias is 0.5, not 0",
    "matmul/tiny_bias": BREACH + "bias is 1e-06, not 0",
    "matmul/two_scale_tensors": BREACH + "the slot ScaleTensor holds 2 tensors, not one",
    "matmul/unknown_slot": BREACH + "the slot BiasTensor is not expected",
    "matmul/missing_attribute": BREACH + "it has no attribute bias_after_scale",
    "matmul/integer_alpha": "matmul #4 breaks the pass's contract: alpha is 2, not a float",
    "matmul/scale_fed": "t is not a parameter",
    "matmul/no_weight": "Paddle's pattern needs two different operands",
    "matmul/tied": "its result goes to fetch #8, not to a scale",
}


def build(case):
    b = Builder(case)
    values = {name: b.weight(name, rows) for name, rows in WEIGHTS.items()}
    values |= {name: b.input(name, shape) for name, shape in FEEDS.items()}
    for type_, inputs, outputs, attrs in CASES[case]:
        slots = [slot for slot, names in inputs.items() for _ in names]
        operands = [values[name] for names in inputs.values() for name in names]
        attrs = {**attrs, "input_slots": slots, "output_slots": ["Out"]}
        op = b.add(f"legacy.{type_}", operands, types=[TensorType("float32", (2, 2))])
        op.attrs, (op.output.name,) = attrs, outputs["Out"]
        values[op.output.name] = op.output
    return b.finish(*(value for name, value in values.items() if name.startswith("out")))


@pytest.mark.parametrize("case", CASES)
def test_the_result_is_paddles(case):
    result = explorer.trace(build(case), pass_for(case)).result
    ops = [
        [op.kind, [inputs_in(op, "X")[0].label], [op.output.name], op.attrs.get("alpha")]
        for op in result
        if op.name.startswith("legacy.")
    ]
    expected = RECORDED[case]["ops"]
    if case.endswith("shared_result"):
        # Paddle leaves this op reading a variable that is gone, which SSA cannot express.
        expected = [expected[0], ["relu", ["out"], *expected[1][2:]]]
    assert sorted(ops, key=lambda row: row[2]) == expected
    assert result.weights["w"].ravel().tolist() == RECORDED[case]["w"]


@pytest.mark.parametrize("case", [case for case in CASES if "extra" not in case])
def test_only_the_faulty_folds_are_wrong(case):
    trace = explorer.trace(build(case), pass_for(case))
    found = {str(step.verdict) for step in trace.steps}
    assert found == {"wrong"} if case in FAULTY else found <= {"exact", "close"}


@pytest.mark.parametrize("case", REFUSALS)
def test_each_refusal_says_why(case):
    (run,) = explorer.trace(build(case), pass_for(case)).history.runs
    assert [refusal.reason for refusal in run.refusals] == [REFUSALS[case]]


@pytest.mark.parametrize(
    ("case", "op", "version", "steps"),
    [("matmul", "matmul", 1, 1), ("matmul", "matmul", 2, 0), ("matmul_v2", "scale", 1, 0)],
)
def test_a_newer_op_version_is_refused(case, op, version, steps):
    graph = build(f"{case}/plain")
    graph.op_versions[op] = version
    trace = explorer.trace(graph, pass_for(case))
    assert len(trace.steps) == steps
    reasons = [refusal.reason for refusal in trace.history.runs[0].refusals]
    assert [f"version {version} of {op}, newer" in reason for reason in reasons] == [True][steps:]


def test_a_weight_that_is_not_float32_is_refused():
    graph = build("matmul_v2/plain")
    graph.weights["w"] = graph.weights["w"].astype("int8")
    (run,) = explorer.trace(graph, "matmul_v2_scale_fuse_pass").history.runs
    assert run.refusals[0].reason == "w is int8, not float32"


def names(choice, legacy=True):
    return [pass_.name.removesuffix("_pass") for pass_ in choose_passes(choice, legacy)]


def test_the_translation_goes_in_before_the_first_pir_pass():
    legacy_clean = ["matmul_scale_fuse", "matmul_v2_scale_fuse", "translate_to_pir"]
    assert names("clean") == legacy_clean + names("clean", False)
    assert names(None) == legacy_clean + names(None, False)
    assert names("bf16") == ["translate_to_pir", *names("bf16", False)]
    assert names("translate_to_pir, quant") == names("quant")


def test_a_shared_name_means_the_pass_for_the_graphs_dialect():
    first, _, last = choose_passes("matmul_scale_fuse,translate_to_pir,matmul_scale_fuse", True)
    assert (first.rules[0].roots, last.rules[0].roots) == (("legacy.matmul",), ("pd_op.scale",))
    assert is_legacy(explorer.trace(build("matmul/plain"), "matmul_scale_fuse_pass").result)


@pytest.mark.corpus
def test_a_tied_weight_names_its_other_reader(corpus):
    folder = corpus / "cases" / "tied_weight"
    step = explorer.trace(folder, feeds=folder / "feeds.npz").first_wrong()
    assert step.pass_name == "matmul_v2_scale_fuse_pass"
    (other,) = (op for op in step.after.find("matmul_v2") if op.id not in step.rewrite.matched)
    assert other.id in step.verdict.involved
    assert f"{other.label} also reads" in step.notes[0]


@pytest.mark.corpus
def test_a_scale_is_folded_into_alpha(corpus):
    folder = corpus / "cases" / "matmul_alpha"
    trace = explorer.trace(folder, feeds=folder / "feeds.npz")
    assert trace.first_wrong() is None
    assert trace.steps[0].verdict == "exact"
    assert trace.steps[0].after.find("matmul")[0].attrs["alpha"] == 0.5
