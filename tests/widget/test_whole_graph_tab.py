import json

import pytest

import explorer
from explorer.widget.answers import answer
from explorer.widget.session import Session
from explorer.widget.tabs import TABS
from tests.draw import cases, whole_cases


def index_of(trace):
    return json.loads(json.dumps(answer(Session(trace), "whole_graph", {})))["result"]


def ops_of(item):
    if "children" not in item:
        return [item]
    inner = [op for child in item["children"] for op in ops_of(child)]
    return [item["op"], *inner] if item["op"] else inner


def assert_gives_the_graphs(trace, stride=1):
    index, session = index_of(trace), Session(trace)
    ops = ops_of(index["root"])
    assert len({op["id"] for op in ops}) == len(ops)
    for position in [*range(0, len(trace.steps), stride), len(trace.steps)]:
        found = {}
        for op in ops:
            past = [version for version in op["versions"] if version[0] <= position]
            if past and past[-1][1] != "removed":
                _, _, look, reads, _ = past[-1]
                found[op["id"]] = index["looks"][look]["name"], set(reads)
        assert found == {
            op.id: (op.name, {value.id for value in op.inputs if value})
            for op in session.graph_at(position)
        }


@pytest.mark.parametrize("name", ["attention", "digits_int8"])
def test_the_index_gives_the_graph_at_every_step(name):
    assert_gives_the_graphs(explorer.trace(explorer.example(name)))


def test_the_index_holds_nested_blocks():
    assert_gives_the_graphs(explorer.trace(whole_cases.loop_with_branch()))


@pytest.mark.corpus
@pytest.mark.parametrize("name", ["legacy_slanet", "legacy_mobilenet_qdq"])
def test_the_index_follows_a_translation(corpus, name):
    assert_gives_the_graphs(explorer.trace(corpus / "models" / name), stride=97)


def test_details_list_the_first_users_and_count_the_rest():
    session = Session(explorer.trace(cases.fan_out(30), []))
    details = answer(session, "users", {"op": 1, "position": 0})["result"]
    assert [user["label"] for user in details["first"]] == [f"tanh #{i}" for i in range(2, 26)]
    assert details["total"] == 30


def test_the_export_stores_an_ops_users_wherever_they_change():
    session = Session(explorer.trace(whole_cases.layered()))
    requests = list(TABS["whole_graph"].offline(session))
    stored = {}
    for position in range(len(session.trace.steps) + 1):
        for op in list(session.graph_at(position).ops_by_id):
            request = ("users", {"op": op, "position": position})
            if request in requests:
                stored[op] = answer(session, *request)["result"]
            assert stored[op] == answer(session, *request)["result"]
