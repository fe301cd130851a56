import inspect
import json
import math

import numpy as np
import pytest

import explorer
from explorer.ir.printing import format_op
from explorer.widget.answers import answer, plain
from explorer.widget.session import Session
from tests.draw.cases import transposes


def ask(session, kind, **parameters):
    reply = json.loads(json.dumps(answer(session, kind, parameters), allow_nan=False))
    assert "error" not in reply, reply
    return reply["result"]


def rows_at(rows, position):
    return [row for row in rows if row["from"] <= position < row.get("until", math.inf)]


@pytest.fixture(scope="module", params=["digits_int8", "attention"])
def session(request):
    return Session(explorer.trace(explorer.example(request.param)))


@pytest.fixture
def small():
    return Session(explorer.trace(transposes(), "clean"))


def test_dated_rows_equal_the_traces_tables_at_every_position(session):
    trace = session.trace
    scales, answered = ask(session, "scales")["rows"], ask(session, "placements")
    placements = [{**row, "reason": answered["texts"][row["reason"]]} for row in answered["rows"]]
    for position in range(len(trace.steps) + 1):
        shown = [(row["tensor"], row["scale"]) for row in rows_at(scales, position)]
        rows = trace.scales_at(position)
        assert shown == [(row.tensor, pytest.approx(row.scale, rel=1e-4)) for row in rows]
        shown = [(r["op"], r["precision"], r["reason"]) for r in rows_at(placements, position)]
        expected = [(r.op, r.precision, r.reason) for r in trace.placements_at(position)]
        assert sorted(shown) == sorted(expected)


def test_each_side_of_a_wide_diff_is_the_program_and_a_narrow_one_has_the_same_changes(session):
    for index in range(0, len(session.trace.steps), 3):
        wide = ask(session, "ir_text", step=index, context=1000)["lines"]
        for position, signs in ((index, " -"), (index + 1, " +")):
            program = [format_op(op) for op in session.graph_at(position)]
            assert [text for sign, _, text in wide if sign in signs] == program
        narrow = ask(session, "ir_text", step=index, context=1)["lines"]
        assert [x for x in narrow if x[0] in "+-"] == [x for x in wide if x[0] in "+-"]
        assert len(narrow) < len(wide)


def test_every_step_is_presented_without_being_checked(session):
    for step in session.trace.steps:
        assert ask(session, "picture", step=step.index)["summary"] == step.summary
        account = ask(session, "step", step=step.index)
        source = "".join(text for _, text in account["rule"]["tokens"])
        assert source.strip() == inspect.getsource(step.rewrite.rule.function).strip()
        assert account["changes"]
    assert ask(session, "checks")["verdicts"] == []
    assert session.trace.checked == 0


def test_verdicts_come_from_where_the_front_end_has_got_to():
    session = Session(explorer.trace(explorer.example("faulty_cast")).check())
    verdicts = ask(session, "checks")["verdicts"]
    assert [each["name"] for each in verdicts] == [step.verdict for step in session.trace.steps]
    assert ask(session, "checks", since=5)["verdicts"] == verdicts[5:]
    wrong = session.trace.first_wrong()
    assert ask(session, "step", step=wrong.index)["verdict"]["reason"] == wrong.verdict.reason


def test_an_op_is_shown_at_the_nearest_position_where_it_exists(small):
    removed, made = ask(small, "op", op=2, position=1), ask(small, "op", op=6, position=0)
    assert (removed["position"], removed["attrs"]) == (0, [["perm", "[1,0,2]"]])
    assert (made["position"], made["attrs"]) == (1, [["perm", "[1,2,0]"]])
    assert [(event["step"], event["what"]) for event in made["events"]] == [(0, "made")]


def test_failures_become_messages(small):
    expected = "There is no step 9. Choose one from 0 to 0."
    assert answer(small, "picture", {"step": 9}) == {"error": expected}
    assert "no request 'other'" in answer(small, "other", {})["error"]
    assert answer(small, "op", {"op": 99, "position": 0}) == {"error": "KeyError: 99"}


def test_numbers_that_json_lacks_go_as_strings():
    values = (math.inf, np.float32("-inf"), math.nan, np.arange(2))
    assert plain({"v": values}) == {"v": ["Infinity", "-Infinity", "NaN", [0, 1]]}


def test_switches_are_offered_only_where_they_can_work():
    def switches(trace):
        return ask(Session(trace), "step", step=0)["switches"]

    trace = explorer.trace(transposes(), "clean")
    assert switches(trace) == ["match", "pattern", "pass"]
    assert switches(trace.matches()[0].apply()) == []
    assert switches(explorer.diff(transposes(), trace.result)) == []
    assert switches(explorer.trace(explorer.example("digits_int8_legacy"), "quant")) == []
