"""What keeps a large model's widget quick changes nothing that it shows."""

import gc

import pytest

import explorer
from explorer.rewrite import Cursor, waypoints
from explorer.widget import foretaste, live


@pytest.fixture
def widget(monkeypatch):
    monkeypatch.setattr(waypoints, "_STEPS_PER_STRETCH", 20)
    widget = explorer.explore(explorer.example("digits_cnn"))
    yield widget
    widget.close()


def test_a_jump_trades_graphs_and_draws_the_same(widget):
    session, graphs = widget._session, set()
    last = len(widget.trace.steps) - 1
    for step in (last, 3, last // 2, last - 1, 0, last // 3):
        drawn = live.reply(session.family, "picture", {"step": step})
        graphs.add(id(session.cursor.graph))
        assert str(session.graph_at(step)) == str(Cursor(widget.trace.history).seek(step))
        assert drawn["result"]["summary"] == widget.trace.steps[step].summary
    assert len(graphs) > 2


def test_closing_gives_the_collector_its_objects_back(widget):
    explorer.explore(explorer.example("faulty_cast"), "clean").close()
    assert gc.get_freeze_count() > 10_000
    widget.close()
    assert gc.get_freeze_count() == 0


def test_the_first_step_is_drawn_before_the_later_passes_and_then_taken_away(monkeypatch):
    events = []

    class Handle:
        def update(self, data, raw):
            events.append("cleared")

    def display(data, **_):
        events.append("<img" in data["text/html"] and "drawn")
        return Handle()

    @explorer.rule("fetch")
    def later(op, match):
        events.append("later pass")

    monkeypatch.setattr(foretaste, "_LARGE_OPS", 0)
    monkeypatch.setattr(foretaste, "is_watched_in_a_cell", lambda: True)
    monkeypatch.setattr(foretaste, "display", display)
    explorer.explore(explorer.example("faulty_cast"), ["clean", later]).close()
    assert events == ["drawn", "later pass", "cleared"]
