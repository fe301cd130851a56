"""Parity without Paddle, against the digests that `record.py` took from it."""

import json

import pytest

from explorer.passes import DEFAULT_PASSES, choose_passes
from explorer.rewrite import History, run_pass
from tests.parity.subjects import CORPUS, GENERAL_CORPUS, RECORDED, SUBJECTS
from tests.support.conv_cases import CONV_FUSIONS
from tests.support.general_cases import GENERAL
from tests.support.matmul_programs import MATMUL_FUSIONS
from tests.support.parity import digest, has_kinds, notes_failure

REAL = CORPUS | GENERAL_CORPUS
RECORDS = json.loads(RECORDED.read_text())


@pytest.mark.parametrize(
    "name", [*SUBJECTS, *(pytest.param(name, marks=pytest.mark.corpus) for name in REAL)]
)
def test_each_pass_gives_the_graph_that_paddle_gave(name):
    make, passes = (SUBJECTS | REAL)[name]
    graph, (start, *expected) = make(), RECORDS[name]
    assert digest(graph, has_kinds(graph)) == start, "the input changed: record it again"
    history = History(graph)
    for index, pass_ in enumerate(choose_passes(passes)):
        run = run_pass(history, pass_)
        if index < len(expected):
            assert digest(history.result, has_kinds(graph)) == expected[index], pass_.name
        if index <= len(expected):
            assert notes_failure(history, run) == (index == len(expected)), pass_.name
    assert not [rewrite.failure for rewrite in history.rewrites if rewrite.failure]


def test_every_pass_changes_many_of_the_recorded_graphs():
    whole = [row for name, row in RECORDS.items() if name in SUBJECTS and not SUBJECTS[name][1]]
    for index, name in enumerate(DEFAULT_PASSES):
        changed = [row for row in whole if len(set(row[index : index + 2])) == 2]
        assert len(changed) >= 5, name


@pytest.mark.parametrize("index", range(len(GENERAL)), ids=GENERAL)
def test_every_general_pass_changes_many_of_the_recorded_graphs(index):
    rows = [row for name, row in RECORDS.items() if name.startswith("general/")]
    assert sum(len(set(row[index : index + 2])) == 2 for row in rows) >= 30


@pytest.mark.parametrize("name", dict.fromkeys([*CONV_FUSIONS, *MATMUL_FUSIONS]))
def test_every_fusion_changes_some_of_the_recorded_graphs(name):
    group, passes = ("conv/", CONV_FUSIONS) if name in CONV_FUSIONS else ("matmul/", MATMUL_FUSIONS)
    at, rows = passes.index(name), (row for key, row in RECORDS.items() if key.startswith(group))
    assert any(len(set(row[at : at + 2])) == 2 for row in rows)
