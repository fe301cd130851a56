"""Random ops draw as Paddle's do, and each keeps its own numbers through a trace."""

import numpy as np
import pytest

import explorer
from explorer.executor.interpreter import Interpreter
from explorer.predictor.judging import Subject
from tests.building.test_against_recordings import faults_of_signatures, faults_of_types
from tests.executor import recordings
from tests.executor.detection_cases import RANDOM_CASES
from tests.executor.kernel_inputs import INPUTS
from tests.executor.test_kernels import load
from tests.support import legacy_programs
from tests.support.swaps import Ops, gaussian, start

RECORDED = recordings.read(recordings.RANDOM_KERNELS)
FEEDS = {"x": gaussian(4, 4)}
DRAWS = {
    "uniform": lambda o, x: o.uniform([4, 4]),
    "gaussian": lambda o, x: o.gaussian([4, 4]),
    "randint": lambda o, x: o.randint([4, 4], low=0, high=9),
    "randperm": lambda o, x: o.randperm(n=16),
    "bernoulli": lambda o, x: o.bernoulli(x),
    "multinomial": lambda o, x: o.multinomial(x, 2),
    "dropout": lambda o, x: o.dropout(x, is_test=False),
}


def assert_same_distribution(ours, theirs):
    assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
    # Rounded, so that a value that both compute counts as one whatever its last digit.
    samples = [np.sort(each.astype(np.float64).round(4), None) for each in (ours, theirs)]
    below = [each.searchsorted(np.concatenate(samples), "right") / each.size for each in samples]
    # The Kolmogorov-Smirnov test, at the level of 0.001.
    assert np.abs(below[0] - below[1]).max() < 1.95 * np.sqrt(2 / ours.size)


@pytest.mark.parametrize("name", RANDOM_CASES)
def test_it_has_paddles_distribution(name):
    (ours,), (theirs,) = Interpreter(load(RECORDED[name]), INPUTS).run(), RECORDED[name]["outputs"]
    assert_same_distribution(ours, theirs)


def test_legacy_forms_have_it_too_and_keep_their_numbers_in_translation(tmp_path):
    graph, feeds = (
        explorer.load(legacy_programs.write_case("random", tmp_path)),
        legacy_programs.FEEDS,
    )
    outputs = explorer.run(graph, feeds)
    for ours, theirs in zip(outputs, legacy_programs.recorded_outputs("random"), strict=True):
        assert_same_distribution(ours, theirs)
    assert not np.array_equal(outputs[0], outputs[1].ravel())
    trace = explorer.trace(graph, ["translate_to_pir"], feeds)
    assert {str(step.verdict) for step in trace.steps} == {"unchecked"}
    for before, after in zip(outputs, explorer.run(trace.result, feeds), strict=True):
        np.testing.assert_array_equal(after, before)


@pytest.mark.parametrize("faults_of", [faults_of_types, faults_of_signatures])
def test_new_ops_are_as_paddle_makes_them(faults_of):
    assert {str(fault) for case in RECORDED.values() for fault in faults_of(load(case))} == set()


def twice(draw):
    b, x = start()
    o = Ops(b.op)
    chances = o.sigmoid(x)
    first, second = (o.cast(draw(o, chances), dtype="float32") for _ in range(2))
    return b.finish(o.scale(o.scale(o.subtract(first, second), 2.0), 3.0))


def merged(graph, kind):
    first, second = graph.find(kind)

    @explorer.rule(second.name)
    def merge(op, match):
        match.require(op.id == second.id, "it is the first")
        return match.graph.ops_by_id[first.id].output

    return explorer.trace(graph, merge, FEEDS)


@pytest.mark.parametrize("kind", DRAWS)
def test_merging_two_is_wrong(kind):
    trace = merged(twice(DRAWS[kind]), kind)
    assert [step.verdict for step in trace.steps] == ["wrong"]
    assert trace.outcome == "fail"


def test_two_with_one_fixed_seed_may_be_merged():
    trace = merged(twice(lambda o, x: o.uniform([4, 4], seed=7)), "uniform")
    assert [step.verdict for step in trace.steps] == ["exact"]


@pytest.mark.parametrize("kind", DRAWS)
def test_steps_around_one_leave_its_numbers_alone(kind):
    graph = twice(DRAWS[kind])
    trace = explorer.trace(graph, ["identity_op_clean_pass", "onednn_placement_pass"], FEEDS)
    assert {str(step.verdict) for step in trace.steps} <= {"exact", "close"}
    (before,), (after,) = (explorer.run(each, FEEDS) for each in (graph, trace.result))
    assert before.any()
    np.testing.assert_allclose(after, before, rtol=1e-6)


def test_building_one_anew_is_not_wrong():
    graph = twice(DRAWS["gaussian"])
    old = graph.find("gaussian")[0]

    @explorer.rule(old.name)
    def rebuild(op, match):
        match.require(op.id == old.id, "it is another")
        return match.build("gaussian", op.inputs[0])

    trace = explorer.trace(graph, rebuild, FEEDS)
    assert [step.verdict for step in trace.steps] == ["unchecked"]
    assert trace.outcome == "inconclusive"


def test_folding_one_into_a_weight_is_wrong():
    b, x = start()
    mask = b.op("bernoulli", np.full((4, 4), 0.5, np.float32))
    trace = explorer.trace(b.finish(b.op("multiply", x, mask)), ["constant_folding_pass"], FEEDS)
    assert trace.steps[-1].verdict == "wrong"


def test_its_outputs_are_never_held_against_paddles():
    graph = twice(DRAWS["uniform"])
    trace = explorer.trace(graph, "clean", FEEDS, expected=[gaussian(4, 4)])
    assert trace.outcome == "inconclusive"
    assert "draws random numbers" in trace.findings[0].summary
    assert Subject(graph, [FEEDS]).references(runner=None) == []


def test_each_run_of_one_op_draws_anew():
    graph = twice(DRAWS["randperm"])
    op, interpreter = graph.find("randperm")[0], Interpreter(graph, FEEDS)
    (first,), (second,) = interpreter.compute(op), interpreter.compute(op)
    assert sorted(first) == sorted(second) and list(first) != list(second)
