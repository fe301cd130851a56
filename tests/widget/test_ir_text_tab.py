import textwrap

import pytest

import explorer
from explorer.widget.session import Session
from explorer.widget.tabs import ir_text
from tests.draw import cases, whole_cases
from tests.support import small


@pytest.fixture
def session():
    return Session(explorer.trace(whole_cases.loop_with_branch(), cases.drop_relu))


def test_the_whole_program_is_its_printed_text_with_the_steps_ops_marked(session):
    step = session.trace.steps[0]
    (relu,) = step.before.find("relu")
    answer = ir_text.ir_program(session, 0, step=0)
    text = "\n".join(text for *_, text in answer["lines"])
    assert textwrap.indent(text, "    ") in str(step.before)
    assert answer["lines"][answer["focus"]][:2] == ("-", relu.id)
    after = ir_text.ir_program(session, 1, step=0)["lines"]
    assert [op for _, op, _ in after if op is not None] == [op.id for op in step.after]


def test_a_long_program_comes_in_pages_and_an_export_has_them_all(session, monkeypatch):
    whole = ir_text.ir_program(session, 0)["lines"]
    monkeypatch.setattr(ir_text, "PAGE_LINES", 4)
    stored = [asked for _, asked in ir_text.TAB.offline(session) if asked.get("position") == 0]
    pages = [ir_text.ir_program(session, **asked)["lines"] for asked in stored]
    assert [line for page in pages for line in page] == whole
    answer = ir_text.ir_program(session, 0, step=0)
    assert answer["page"] > 0 and answer["lines"][answer["focus"]][0] == "-"


def test_an_export_leaves_out_a_tensor_that_is_an_attribute():
    build, x = small.start()
    table = build.add("assign_value_", [x], {"values": list(range(100))}, [x.type]).output
    session = Session(explorer.trace(build.finish(table), []))
    assert "98,99]" in ir_text.ir_program(session, 0)["lines"][1][2]
    session.is_shared = True
    assert "values:[…]" in ir_text.ir_program(session, 0)["lines"][1][2]
