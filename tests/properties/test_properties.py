"""What holds for every model. The examples are the same in every run."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import explorer
from explorer.ir import OpState
from explorer.ir.attrs import as_float32
from explorer.rewrite import Cursor
from tests.support.mutations import KINDS, damaged_model, use
from tests.support.random_graphs import random_graph

seeds = st.integers(0, 2**31)
quick = settings(max_examples=30, derandomize=True, deadline=None, database=None)


def weights_of(graph):
    names = {op.output.parameter_name for op in graph.find("parameter")}
    return {n: (a.dtype, a.shape, a.tobytes()) for n, a in graph.weights.items() if n in names}


def content_of(graph):
    """All but the ids, which a file does not keep."""
    values = [v for op in graph for v in (*op.outputs, *(a for b in op.blocks for a in b.args))]
    places = {value: place for place, value in enumerate(values)}
    ops = [
        (op.name, [places.get(v) for v in op.inputs], len(op.block.lineage), typed_attrs(op))
        for op in graph
    ]
    return ops, [(v.type, graph.scales.get(v.id)) for v in values], weights_of(graph)


def typed_attrs(op):
    # A parameter is saved with Paddle's defaults for the flags that it lacks.
    names = ["parameter_name"] if op.kind == "parameter" else op.attrs
    return {name: (type(op.attrs[name]), as_stored(op.attrs[name])) for name in names}


def as_stored(attr):
    return as_float32(attr) if type(attr) is float else attr


def state_of(graph):
    return [OpState.of(op) for op in graph], dict(graph.scales), weights_of(graph)


@quick
@given(seeds, st.booleans())
def test_saving_then_loading_changes_nothing(seed, is_rewritten):
    graph = random_graph(seed)
    graph = explorer.trace(graph).result if is_rewritten else graph
    with tempfile.TemporaryDirectory() as folder:
        first = explorer.save(graph, Path(folder, "first.json"))
        loaded = explorer.load(first)
        assert content_of(loaded) == content_of(graph)
        assert explorer.save(loaded, Path(folder, "second.json")).read_bytes() == first.read_bytes()


@quick
@given(seeds)
def test_undoing_every_step_restores_the_graph(seed):
    graph = random_graph(seed)
    original = state_of(graph)
    trace = explorer.trace(graph)
    cursor = Cursor(trace.history)
    states = [state_of(cursor.seek(position)) for position in range(len(trace.steps) + 1)]
    assert states[-1] == state_of(trace.result)
    for position in reversed(range(len(states))):
        assert state_of(cursor.seek(position)) == states[position]
    assert state_of(cursor.graph) == original == state_of(graph)


@pytest.mark.parametrize("kind", KINDS)
@quick
@given(seed=seeds)
def test_a_damaged_file_is_refused_or_can_be_checked(kind, seed):
    with tempfile.TemporaryDirectory() as folder:
        trace = use(damaged_model(kind, seed, Path(folder)), Path(folder))
        assert trace is None or trace.checked == len(trace.steps)
