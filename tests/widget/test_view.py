import threading

import ipywidgets
import pytest

import explorer
from explorer.widget import Explorer
from tests.draw.cases import ODD_NAME, linear, mark_relu, transposes
from tests.widget.test_jobs import join_jobs


@pytest.fixture
def trace():
    return explorer.trace(explorer.example("faulty_cast"))


def request(widget, kind, **parameters):
    replies = []
    widget.send = replies.append
    widget._handle_custom_msg({"id": "a", "kind": kind, "parameters": parameters}, [])
    return replies[0]["result"]


def test_the_step_links_both_ways_and_refuses_one_that_does_not_exist(trace):
    widget, slider = Explorer(trace), ipywidgets.IntSlider()
    ipywidgets.link((widget, "step"), (slider, "value"))
    slider.value = 3
    assert widget.step == 3
    widget.step = 5
    assert slider.value == 5
    for index in (-1, len(trace.steps)):
        with pytest.raises(explorer.ExplorerError, match=f"There is no step {index}"):
            widget.step = index
    assert widget.step == 5


def test_a_reader_without_a_kernel_gets_a_picture_and_nothing_is_checked():
    trace = explorer.trace(transposes(ODD_NAME), mark_relu)
    data, _ = Explorer(trace)._repr_mimebundle_()
    assert set(data) == {"text/plain", "text/html", "application/vnd.jupyter.widget-view+json"}
    assert data["text/plain"] == f"<Explorer of {ODD_NAME}: 1 step>"
    assert data["text/html"].count("<img") == 1
    assert trace.checked == 0


def test_a_trace_without_steps_shows_its_graph():
    widget = Explorer(explorer.trace(linear(), "clean"))
    (side,) = request(widget, "picture", step=0)["sides"]
    assert "matmul" in side["markup"]
    assert len(request(widget, "ir_text", step=0)["lines"]) == 4


def test_asking_for_checks_runs_them_to_the_last_drift(trace):
    widget = Explorer(trace)
    request(widget, "checks")
    join_jobs()
    result = request(widget, "checks")
    assert (result["finished"], len(result["verdicts"])) == (True, len(trace.steps))
    assert None not in result["drifts"]


def test_closing_stops_the_checks(trace, monkeypatch):
    entered, closed, check = threading.Event(), threading.Event(), trace.check

    def held_check(progress):
        entered.set()
        closed.wait(60)
        return check(progress=progress)

    monkeypatch.setattr(trace, "check", held_check)
    widget = Explorer(trace)
    request(widget, "checks")
    entered.wait(60)
    widget.close()
    closed.set()
    join_jobs()
    assert trace.checked == 1


def test_a_check_that_raises_is_reported(trace, monkeypatch):
    monkeypatch.setattr(trace, "check", lambda progress: 1 / 0)
    widget = Explorer(trace)
    while not (result := request(widget, "checks"))["finished"]:
        join_jobs()
    assert result["failure"] == "The checks stopped at step 0. ZeroDivisionError: division by zero"
