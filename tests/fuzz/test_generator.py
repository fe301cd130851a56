"""Generated programs are valid, varied, and the same for one seed."""

from itertools import islice
from random import Random

import numpy as np
import pytest

import explorer
from explorer.fuzz.formula import formula
from explorer.fuzz.legacy import as_legacy
from explorer.fuzz.mutations import Mutator
from explorer.fuzz.pipelines import Pipeline
from explorer.fuzz.programs import realise
from explorer.fuzz.site import FORMS, Unfit
from explorer.fuzz.sketch import ROOT, Sketch
from explorer.predictor.judging import UNOPTIMISED, Subject
from explorer.predictor.runner import open_predictor
from explorer.replay.process import PaddleProcess


def plainest(*kinds):
    return Mutator(Random(0), [], []).fitted(Sketch.of(*kinds))


def generated(seed, count):
    grower = Pipeline.of(None, "onednn", None, "builtin", None, False).grower(seed)
    return [grown.program for grown in islice(grower, count)]


@pytest.fixture(scope="module")
def programs():
    return generated(0, 600)


def test_every_form_makes_its_op():
    assert [kind for kind in FORMS if not plainest(kind).graph.find(kind)] == []


def test_a_program_gives_finite_outputs_of_the_declared_types(programs):
    for program in programs:
        outputs = explorer.run(program.graph, program.feeds)
        for output, fetch in zip(outputs, program.graph.fetches, strict=True):
            assert fetch.operand(0).type.admits(output.shape), formula(program.graph)
            assert output.dtype == fetch.operand(0).dtype
            assert np.isfinite(output).all()


def test_programs_vary_what_authors_forget(programs):
    ops = [op for program in programs for op in program.graph]
    values = [value for op in ops for value in op.outputs[:1] if value.shape is not None]
    assert {len(value.shape) for value in values} >= {1, 2, 3, 4, 5}
    assert {value.dtype for value in values} >= {"float32", "float64", "int64"}
    assert any(-1 in value.shape for value in values)
    assert any(op.overwritten for op in ops)
    assert any(op.attrs.get("data_format") == "NHWC" for op in ops)
    assert any(value.use_count > 1 for value in values if value.parameter_name)
    assert any(value.use_count > 1 for value in values if value.op.inputs)
    binary = (op for op in ops if op.kind in ("add", "subtract", "multiply"))
    adds = [[np.prod(value.shape) for value in op.inputs] for op in binary]
    assert any(x < y for x, y in adds) and any(x > y for x, y in adds)


def test_one_seed_gives_the_same_programs_and_another_gives_others(programs):
    first, again, other = (
        [formula(program.graph) for program in each[:120]]
        for each in (programs, generated(0, 120), generated(1, 120))
    )
    assert first == again != other


def test_the_legacy_form_computes_the_same(programs):
    compared = 0
    for program in programs:
        try:
            legacy = as_legacy(program)
        except Unfit:
            continue
        ours, theirs = (explorer.run(each.graph, each.feeds) for each in (program, legacy))
        for one, other in zip(ours, theirs, strict=True):
            np.testing.assert_array_equal(one, other, formula(legacy.graph))
        compared += 1
    assert compared > 200


def test_a_value_is_never_read_after_it_is_overwritten():
    sketch = Sketch.of("relu_", "tanh")
    assert realise(sketch).graph.find("relu_")
    with pytest.raises(Unfit):
        realise(sketch.choosing((0, 0), "readers", "also read by a later op"))


def test_a_formula_names_what_is_shared_and_hides_defaults():
    sketch = Sketch.of("softmax", "scale").choosing((0, 0), "readers", "also an output")
    graph = realise(sketch.choosing(ROOT, "axis", 1)).graph
    assert formula(graph) == "softmax((v1 := scale(x, 2)), axis=1), v1, with x: [2, 3, 4]"


def test_a_formula_hides_what_a_fused_op_has_before_anything_is_fused():
    build = explorer.Builder()
    conv = build.op("conv2d", build.input("x", [1, 2, 4, 4]), build.input("w", [2, 2, 1, 1]))
    fused = explorer.trace(build.finish(build.op("relu", conv)), "conv_activation_onednn_fuse")
    assert formula(fused.result).startswith('fused_conv2d(x, w, fuse_activation="relu"), with')


@pytest.mark.paddle
def test_paddle_runs_each_form_as_the_executor_does():
    def fails(program):
        return Subject(program.graph, [program.feeds]).attempt(runner, UNOPTIMISED).failed

    with open_predictor(PaddleProcess()) as runner:
        # docs/paddle-faults.md has the one exception.
        assert [kind for kind in FORMS if fails(plainest(kind))] == ["dequantize_linear"]
