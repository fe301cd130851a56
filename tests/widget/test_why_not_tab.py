import json

import pytest

import explorer
from explorer.widget.answers import answer
from explorer.widget.session import Session
from explorer.widget.tabs import why_not
from tests.support import near_misses


@pytest.fixture
def session():
    return Session(explorer.trace(near_misses.graph(), "clean"))


def ask(session, kind, **parameters):
    return json.loads(json.dumps(answer(session, kind, parameters)["result"]))


def quiet(fraction, text):
    pass


def test_a_near_miss_carries_what_its_picture_needs(session):
    _, fuse, transposes = ask(session, "near_misses")["passes"]
    assert transposes["summary"] == "Nothing matched: there is no transpose op."
    assert (fuse["total"], transposes["total"]) == (1, 0)
    (group,) = fuse["groups"]
    assert group["reason"] == "its operand comes from sin #1, not from a matmul"
    markup = ask(session, "spotlight", **group["ops"][0]["draw"])["markup"]
    assert 'class="px-node px-involved" data-op="1"' in markup
    assert markup.count("px-edge px-involved") == 1


def test_the_match_that_the_trace_takes_is_marked(session):
    rows = ask(session, "matches", position=0)["rows"]
    assert [(row["rule"], "isNext" in row) for row in rows] == [
        ("join_scales", True),
        ("scale_the_weight", False),
    ]


def test_a_match_becomes_the_what_if_and_the_passes_finish_it(session):
    assert why_not.apply_match(session, quiet, position=0, index=1) == {"step": 0}
    applied = session.what_if
    assert applied.change == "step 0 is chosen by hand"
    assert ask(applied, "near_misses")["isUnfinished"]
    why_not.finish_passes(applied, quiet)
    assert len(session.what_if.trace.result.find("scale")) == 3
    assert len(session.trace.result.find("scale")) == 1
    with pytest.raises(explorer.ExplorerError, match="no longer available"):
        why_not.apply_match(session, quiet, position=0, index=2)


def test_every_request_of_an_export_has_an_answer():
    session = Session(explorer.trace(explorer.example("attention")))
    requests = list(why_not.TAB.offline(session))
    assert {kind for kind, _ in requests} == set(why_not.TAB.presenters)
    assert not [each for each in requests if "error" in answer(session, *each)]


def test_a_trace_without_refusals_says_so(session):
    compared = Session(explorer.diff(session.trace.history.first, session.trace.result))
    assert "backend='builtin'" in ask(compared, "near_misses")["unavailable"]
    assert list(why_not.TAB.offline(compared)) == [("near_misses", {})]
