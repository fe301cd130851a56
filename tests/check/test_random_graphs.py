"""On random graphs, the steps' verdicts agree with running the whole model."""

import pytest

import explorer
from tests.support.random_graphs import random_graph


@pytest.mark.parametrize("seed", range(40))
def test_sound_steps_are_never_wrong(seed):
    trace = explorer.trace(random_graph(seed, hazards=False))
    assert [(step, step.notes) for step in trace.steps if step.verdict == "wrong"] == []


@pytest.mark.parametrize("seed", range(40))
def test_a_pass_of_exact_steps_leaves_the_outputs_identical(seed):
    trace = explorer.trace(random_graph(seed))
    (feeds,) = trace.samples.feeds
    for run in trace.history.runs:
        steps = trace.steps[run.start : run.stop]
        if {step.verdict for step in steps} == {"exact"}:
            before, after = (explorer.run(g, feeds) for g in (steps[0].before, steps[-1].after))
            assert [a.astype(float).tobytes() for a in after] == [
                b.astype(float).tobytes() for b in before
            ]
