import pytest

import explorer
from explorer.widget import Explorer
from explorer.widget.session import MAX_WHAT_IFS
from tests.support.planted import chain
from tests.widget.test_jobs import join_jobs
from tests.widget.test_precision_tab import ask, reply_to, run


@pytest.fixture(scope="module")
def trace():
    return explorer.trace(chain("subtract", [1]))


@pytest.fixture
def widget(trace):
    widget = Explorer(trace)
    yield widget
    widget.close()


def numbers(widget):
    return [row["number"] for row in ask(widget, "what_ifs")["rows"]]


def test_earlier_pins_stay_listed_once_and_come_back_when_shown(widget):
    for pins in (["Planted"], ["Planted", "matmul"], ["matmul", "Planted"], []):
        run(widget, "pin", pins=pins)
    assert numbers(widget) == [0, 1, 2]
    assert (widget.what_if, ask(widget, "pinned")["pins"]) == (None, [])
    ask(widget, "show", number=1)
    assert ask(widget, "pinned")["pins"] == ["Planted"]
    assert widget.what_if is widget.trace


def test_switching_off_in_a_pinned_what_if_keeps_the_pins_and_names_both(widget):
    run(widget, "pin", pins=["Planted"])
    ask(widget, "show")
    for _ in range(2):
        run(widget, "switch_off", kind="match", step=0)
    *_, last = rows = ask(widget, "what_ifs")["rows"]
    assert len(rows) == 3
    assert last["change"].startswith("switched off: the match")
    assert last["change"].endswith("; pinned to float32: Planted")
    assert widget.what_if.pins == widget.trace.pins
    assert ask(widget, "pinned")["pins"] == ["Planted"]


def test_comparing_checks_every_trace_and_listing_checks_none(widget):
    run(widget, "pin", pins=["Planted"])
    assert ask(widget, "what_ifs")["rows"][1]["outcome"] is None
    join_jobs()
    assert widget.what_if.checked == 0
    for _ in range(2):
        ask(widget, "what_ifs", check=True)
        join_jobs()
    rows = ask(widget, "what_ifs")["rows"]
    assert [(r["outcome"], r["drift"]["sqnr_db"], r["ops"], r["steps"]) for r in rows] == [
        (each.outcome, each.drift.sqnr_db, len(each.result), len(each.steps))
        for each in (widget.trace, widget.what_if)
    ]


def test_a_full_list_drops_the_oldest_what_if_that_was_never_shown(widget, trace):
    run(widget, "pin", pins=["Planted"])
    ask(widget, "show")
    ask(widget, "show", number=0)
    for number in range(MAX_WHAT_IFS):
        widget._session.propose(trace, f"change {number}")
    assert numbers(widget) == [0, 1, *range(3, MAX_WHAT_IFS + 2)]
    assert "What-if 2 is no longer" in reply_to(widget, "show", number=2)["error"]


def test_a_what_if_can_be_removed_unless_it_is_on_show(widget):
    run(widget, "pin", pins=["Planted"])
    ask(widget, "show")
    assert "cannot be removed" in reply_to(widget, "remove_what_if", number=1)["error"]
    ask(widget, "show", number=0)
    ask(widget, "remove_what_if", number=1)
    assert (numbers(widget), widget.what_if, ask(widget, "pinned")["pins"]) == ([0], None, [])


def test_a_request_is_answered_by_the_trace_that_it_names(widget, trace):
    run(widget, "pin", pins=["matmul"])
    ask(widget, "show")
    replies = []
    widget.send = replies.append
    for session in (0, 1):
        message = {"id": "a", "kind": "overview", "parameters": {}, "session": session}
        widget._handle_custom_msg(message, [])
    steps = [reply["result"]["steps"] for reply in replies]
    assert steps == [len(trace.steps), len(widget.trace.steps)]
    assert len(set(steps)) == 2
