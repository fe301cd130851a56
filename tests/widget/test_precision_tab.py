import json
import threading
from collections import Counter

import pytest

import explorer
from explorer.widget import Explorer
from tests.support.planted import chain
from tests.widget.test_jobs import join_jobs


@pytest.fixture(scope="module")
def trace():
    return explorer.trace(explorer.example("attention"), "bf16")


@pytest.fixture
def widget(trace):
    widget = Explorer(trace)
    yield widget
    widget.close()


def reply_to(widget, kind, /, **parameters):
    replies = []
    widget.send = replies.append
    widget._handle_custom_msg({"id": "a", "kind": kind, "parameters": parameters}, [])
    return json.loads(json.dumps(replies[0], allow_nan=False))


def ask(widget, kind, /, **parameters):
    reply = reply_to(widget, kind, **parameters)
    assert "error" not in reply, reply
    return reply["result"]


def last_poll(widget, job, **parameters):
    id_ = ask(widget, "start_job", job=job, **parameters)["id"]
    join_jobs()
    return reply_to(widget, "poll_job", id=id_)


def run(widget, job, **parameters):
    reply = last_poll(widget, job, **parameters)
    assert "error" not in reply, reply
    return reply["result"]["result"]


def test_the_map_has_every_op_and_conversion_at_the_end_of_each_pass(widget, trace):
    for position in [0, *(each.stop for each in trace.history.runs)]:
        shown = ask(widget, "precision_map", position=position)
        cells = [(id_, shown["regions"][region][0]) for id_, _, region in shown["cells"]]
        assert cells == [(row.op_id, row.precision) for row in trace.placements_at(position)]
        assert shown["ops"] == Counter(precision for _, precision in cells)
        rows = ask(widget, "conversions", position=position)["rows"]
        assert [each[:2] for each in shown["conversions"]] == [
            [r["op_id"], r["kind"]] for r in rows
        ]
        assert shown["bytes"] == sum(row["bytes"] for row in rows)
    assert rows


def test_prices_are_the_traces(widget, trace):
    shown = run(widget, "prices")
    assert [(row["op"], row["rank"]) for row in shown["rows"]] == [
        (row.op, row.rank) for row in trace.prices
    ]
    errors = [row["own_error"] for row in shown["rows"]]
    assert errors == pytest.approx([row.own_error for row in trace.prices], rel=1e-3)
    assert shown["accuracy"]["overall"]["sqnr_db"] == trace.accuracy().overall.sqnr_db


def test_pins_make_a_what_if_that_its_line_of_python_reproduces(widget, trace):
    assert widget.what_if is None
    shown = run(widget, "pin", pins=["matmul"])
    again = eval(shown["code"], {"trace": trace})
    assert widget.what_if.pins == again.pins != ()
    assert shown["after"]["overall"]["sqnr_db"] == again.accuracy().overall.sqnr_db
    assert len(shown["before"]["map"]["conversions"]) == len(trace.conversions)
    assert len(shown["after"]["map"]["conversions"]) == len(again.conversions)
    assert run(widget, "pin", pins=[])["pins"] == []
    assert widget.what_if is None


def test_a_pin_that_matches_nothing_is_refused_and_keeps_the_what_if(widget):
    run(widget, "pin", pins=["matmul"])
    assert "Did you mean 'matmul'" in last_poll(widget, "pin", pins=["matmull"])["error"]
    assert ask(widget, "pinned")["pins"] == ["matmul"]


def test_the_what_if_goes_on_show_in_the_same_pass_and_back(widget, trace):
    assert "no what-if" in reply_to(widget, "show")["error"]
    run(widget, "pin", pins=["matmul"])
    widget.step = trace.history.runs[2].start
    ask(widget, "show")
    assert widget.trace is widget.what_if
    assert widget.step == widget.trace.history.runs[2].start != trace.history.runs[2].start
    assert ask(widget, "overview")["change"] == "pinned to float32: matmul"
    widget.step = last = len(widget.trace.steps) - 1
    ask(widget, "show", number=0)
    assert (widget.trace, widget.step) == (trace, trace.history.runs[2].start)
    ask(widget, "show", number=ask(widget, "pinned")["number"])
    assert (widget.trace, widget.step) == (widget.what_if, last)


def test_an_ops_number_is_a_pin_and_pins_from_python_are_listed(trace):
    first, second = trace.pin("matmul").pins[:2]
    widget = Explorer(trace.pin(first.id))
    shown = run(widget, "pin", pins=[str(second.id), f"#{second.id}"])
    assert (shown["given"], shown["givenOps"], shown["pins"]) == ([first], [first.id], [second])
    assert widget.what_if.pins == (first, second)
    assert "There is no op #99999" in last_poll(widget, "pin", pins=["99999"])["error"]


def test_a_repairs_pins_give_its_drift_as_a_what_if(widget, trace):
    limit = trace.accuracy().overall.sqnr_db + 3
    found = run(widget, "repair", sqnr_db=limit)
    assert found["met"]
    assert found["pins"]
    outcome, advice = found["summary"]
    assert "The pins:" not in outcome
    assert "Paddle" in advice
    applied = run(widget, "pin", pins=[pin["op"] for pin in found["pins"]])
    assert applied["after"]["overall"]["sqnr_db"] == found["after"]["sqnr_db"]
    assert float(found["after"]["sqnr_db"]) >= limit


def test_a_limit_that_needs_every_op_in_float32_is_not_called_a_repair():
    trace = explorer.trace(chain("subtract", [1]))
    found, usual = trace.repair(200), trace.repair(30)
    assert not found.met
    assert (found.only_without_bf16, found.headline) == (True, "Only without bf16")
    assert "bfloat16" not in {row.precision for row in found.trace.placements}
    assert found.summary.startswith("Only without bf16: ")
    assert "Only without bf16" in found._repr_html_()
    assert repr(found).startswith("<Repair: only without bf16, ")
    assert (usual.only_without_bf16, usual.headline) == (
        False,
        "The limit is met in simulation: advice only",
    )
    assert not found.trace.repair(200).only_without_bf16


def test_closing_stops_a_job(widget, trace, monkeypatch):
    entered, closed, pin = threading.Event(), threading.Event(), trace.pin

    def held_pin(*pins):
        entered.set()
        closed.wait(60)
        return pin(*pins)

    monkeypatch.setattr(trace, "pin", held_pin)
    ask(widget, "start_job", job="pin", pins=["matmul"])
    entered.wait(60)
    widget.close()
    closed.set()
    join_jobs()
    assert widget.what_if is None
