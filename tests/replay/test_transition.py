"""Steps are deduced from two graphs. The built-in passes say what the true steps were."""

from itertools import count

import numpy as np
import pytest

import explorer
from explorer.evaluate.samples import Samples
from explorer.ir.attrs import ADVICE
from explorer.replay.changes import Matched, same_attrs
from explorer.replay.match_log import LoggedMatch, PassLog, resolve
from explorer.replay.transition import apply_pass, first_difference
from explorer.rewrite import Cursor, History, Pass
from tests.support.parity import digest
from tests.support.random_graphs import random_graph
from tests.support.small import conv, loop, normal, scale, start, verdicts

PASS = Pass("some_pass", ())


def as_trace(history):
    return explorer.Trace(history, Samples(history, None))


def is_merged(rewrite):
    return any(note.startswith("This step") for note in rewrite.notes)


def logged(rewrite, ids, fresh):
    """What Paddle would log. It rebuilds an op to change anything but its types or its hints."""
    match, effect = LoggedMatch(rewrite.pattern), rewrite.edit.effect()
    rebuilt = [
        (old, new)
        for old, new in effect.changed.values()
        if old.name != new.name
        or not same_attrs(old.attrs, new.attrs, ADVICE)
        or (old.inputs != new.inputs and ADVICE.isdisjoint(new.attrs))
    ]
    for state in (*effect.removed.values(), *(old for old, _ in rebuilt)):
        match.destroyed[ids.pop(state.id)] = state.name
    for state in (*effect.added.values(), *(new for _, new in rebuilt)):
        ids[state.id] = next(fresh)
        match.created[ids[state.id]] = state.name
    return match


def replayed(true):
    """The history again, from only a log and the graph after each pass."""
    history, fresh = History(true.first), count(1)
    ids = {op.id: next(fresh) for op in true.first}
    for run in true.runs:
        before, target = (Cursor(true).seek(position) for position in (run.start, run.stop))
        old = {ids[op.id]: own.id for op, own in zip(before, history.result, strict=True)}
        log = PassLog([logged(each, ids, fresh) for each in true.rewrites[run.start : run.stop]])
        new = {ids[op.id]: op.id for op in target}
        same = {new[id_]: old[id_] for id_ in new if id_ in old}
        apply_pass(history, run.pass_, target, same, resolve(log, old, new), len(log.matches))
    return history


def digests(history, run):
    cursor = Cursor(history)
    return [digest(cursor.seek(position + 1)) for position in range(run.start, run.stop)]


@pytest.mark.parametrize("seed", [*range(40), 49])
def test_deduced_steps_are_the_true_ones(seed):
    true = explorer.trace(random_graph(seed)).history
    history = replayed(true)
    for ours, theirs in zip(history.runs, true.runs, strict=True):
        steps = history.rewrites[ours.start : ours.stop]
        # What a later match overwrites or undoes leaves no trace, nor does the order of retyping.
        is_lossy = ours.name.startswith(("delete_quant", "cpu_bfloat16_pl", "cpu_bfloat16_type"))
        if not is_lossy and not any(map(is_merged, steps)):
            assert set(digests(history, ours)) <= set(digests(true, theirs)), ours.name
    cursor = Cursor(history)
    assert first_difference(cursor.seek(len(history.rewrites)), true.result) is None
    assert str(cursor.seek(0)) == str(true.first)


@pytest.mark.parametrize("seed", range(25))
def test_sound_passes_replay_with_nothing_wrong(seed):
    history = replayed(explorer.trace(random_graph(seed, hazards=False)).history)
    assert as_trace(history).first_wrong() is None


@pytest.mark.parametrize("seed", range(25))
@pytest.mark.parametrize("knows_ops", [True, False])
def test_any_graph_becomes_any_other(seed, knows_ops):
    history, target = History(random_graph(seed)), random_graph(seed + 100)
    shared = history.result.ops_by_id.keys() & target.ops_by_id.keys() if knows_ops else ()
    apply_pass(history, PASS, target, {id_: id_ for id_ in shared})
    cursor = Cursor(history)
    for position in range(len(history.rewrites) + 1):
        graph = cursor.seek(position)
        assert all(op.can_read(value) for op in graph for value in op.inputs if value)
    assert digest(cursor.graph) == digest(target)
    assert str(cursor.seek(0)) == str(history.first)


def test_neighbouring_matches_are_steps_of_their_own_and_keep_their_ids():
    b, x = start((1, 4, 4, 4))
    true = explorer.trace(b.finish(b.op("relu", conv(b, x))), "onednn_placement_pass").history
    history = replayed(true)
    assert [each.summary for each in history.rewrites] == [
        "conv2d #2 becomes onednn_op.conv2d.",
        "relu #3 becomes onednn_op.relu.",
    ]
    assert history.result.ops_by_id.keys() == history.first.ops_by_id.keys()


def test_matches_that_share_a_passing_op_are_merged_and_say_so():
    b, x = start()
    graph = b.finish(b.op("relu", scale(b, scale(b, x, 2.0), 0.5)))
    (step,) = replayed(explorer.trace(graph, "identity_op_clean_pass").history).rewrites
    assert "2 matches, since one made an op" in step.notes[0]


def test_without_matches_each_connected_change_is_one_step():
    def network(first, second):
        b, x = start()
        return b.finish(b.op(second, b.op("abs", loop(b, x, 2, lambda y, _: b.op(first, y)))))

    history, target = History(network("relu", "tanh")), network("sigmoid", "sin")
    apply_pass(history, PASS, target, {op.id: op.id for op in target})
    assert verdicts(as_trace(history)) == ["wrong", "wrong"]
    assert all("may hold several matches" in each.notes[0] for each in history.rewrites)


def test_a_changed_weight_goes_with_the_match_that_reads_it():
    def network(weight, factor):
        b, x = start()
        y = b.op("matmul", x, b.weight("w", weight))
        return b.finish(y if factor is None else scale(b, y, factor))

    history, target = History(network(normal(4, 4), 2.0)), network(normal(4, 4) * 2, None)
    apply_pass(history, PASS, target, {0: 0, 1: 1, 3: 5}, [Matched(("Fold",), (4, 3, 2), (2,))])
    assert verdicts(as_trace(history)) == ["exact"]
    assert "the values of w change" in history.rewrites[0].summary
    assert np.array_equal(history.result.weights["w"], target.weights["w"])


def test_a_new_op_takes_the_layer_and_the_variable_of_the_one_it_replaces():
    b, x = start()
    y = b.op("relu", x, struct_name="/Net/ReLU/")
    y.name = "activation"
    history = History(b.finish(y))
    b, x = start()
    apply_pass(history, PASS, b.finish(b.op("abs", x)), {0: 0, 2: 2}, [Matched(("P",), (1,), (1,))])
    (op,) = history.result.find("abs")
    assert (op.layer, op.output.name) == ("Net/ReLU", "activation")


def test_inferred_scales_are_the_built_in_ones():
    true = explorer.trace(explorer.example("digits_int8"), "quant").history
    history = replayed(true)
    assert history.result.scales == true.result.scales != {}
    assert [each.facts for each in history.rewrites] == [each.facts for each in true.rewrites]


def test_the_verification_sees_a_weight_an_attribute_and_an_operand():
    def network(weight=1.0, bias=0.0, swap=False):
        b, x = start()
        pair = [scale(b, x, 2.0, bias), b.weight("w", np.full((4, 4), weight, np.float32))]
        return b.finish(b.op("subtract", *(pair[::-1] if swap else pair)))

    assert first_difference(network(), network()) is None
    assert "weight w" in first_difference(network(), network(weight=2.0))
    assert "attributes" in first_difference(network(), network(bias=1.0))
    assert "operands" in first_difference(network(), network(swap=True))
