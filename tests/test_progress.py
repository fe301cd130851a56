import gc
import io
import itertools
import sys
import threading
from inspect import CO_GENERATOR
from types import SimpleNamespace

import pytest

import explorer
from explorer import progress
from explorer.progress import pulse, reporter


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def slow(monkeypatch):
    """Three seconds pass between any two looks at the clock."""
    monkeypatch.setattr(progress, "monotonic", itertools.count(0, 3).__next__)


def shown_by(work, stream=None):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "stderr", stream := stream or Terminal())
        work()
    return stream.getvalue()


def halfway():
    with reporter() as report:
        report(0.5, "Halfway")


def traced(name="digits_cnn"):
    return explorer.trace(explorer.example(name))


def test_quick_work_shows_nothing(monkeypatch):
    monkeypatch.setattr(progress, "monotonic", lambda: 0)
    assert shown_by(halfway) == ""


def test_slow_work_shows_a_bar_on_a_terminal_and_none_in_a_log(slow):
    assert "3 s  Halfway" in shown_by(halfway)
    assert shown_by(halfway, io.StringIO()) == ""


def test_background_work_shows_nothing(slow):
    thread = threading.Thread(target=halfway)
    assert shown_by(lambda: (thread.start(), thread.join())) == ""


@pytest.mark.parametrize("has_keyboard", [True, False])
def test_a_notebook_shows_the_bar_only_to_a_person(slow, monkeypatch, capsys, has_keyboard):
    kernel = SimpleNamespace(get_parent=lambda: {"content": {"allow_stdin": has_keyboard}})
    monkeypatch.setattr("IPython.get_ipython", lambda: SimpleNamespace(kernel=kernel))
    halfway()
    printed = capsys.readouterr()
    assert ("Halfway" in printed.out, printed.err) == (has_keyboard, "")


def test_inner_work_leaves_the_bar_to_the_outer_work(slow):
    def nested(callback=None):
        with reporter(callback, "Outer"):
            halfway()
            pulse()

    shown = shown_by(nested)
    assert "6 s  Outer" in shown
    assert "Halfway" not in shown
    assert shown_by(lambda: nested(print)) == ""


@pytest.mark.parametrize(
    ("name", "work", "text"),
    [
        ("digits_cnn", lambda trace, _: explorer.trace(trace.history.first), "Running onednn"),
        ("digits_cnn", lambda trace, _: trace.check(), "Checked 1 of"),
        ("digits_cnn", lambda trace, _: trace.first_wrong(), "Looking for a wrong step"),
        ("digits_cnn", lambda trace, _: trace.prices, "Pricing the ops"),
        ("digits_int8", lambda trace, _: trace.scales, "Measuring the scales"),
        ("faulty_cast", lambda trace, folder: trace.reduce(folder / "out"), "Trying"),
        ("faulty_cast", lambda trace, folder: trace.to_html(folder / "a.html"), "Writing"),
    ],
)
def test_long_work_says_what_it_is_doing(slow, tmp_path, name, work, text):
    trace = traced(name)
    assert text in shown_by(lambda: work(trace, tmp_path))


def interrupted(work, calls):
    """Run `work`, with an interrupt at that function call in the package. Whether it came."""
    package, counter = explorer.__path__[0], itertools.count(1)

    def hook(frame, event, _):
        code = frame.f_code
        # Python drops an exception that is raised while it disposes of a generator.
        is_plain = code.co_filename.startswith(package) and not code.co_flags & CO_GENERATOR
        if event == "call" and is_plain and next(counter) == calls:
            raise KeyboardInterrupt

    sys.setprofile(hook)
    try:
        work()
    except KeyboardInterrupt:
        return True
    finally:
        sys.setprofile(None)
    return False


@pytest.mark.parametrize(
    ("name", "work"),
    [
        ("digits_cnn", lambda trace: [(s.verdict, s.verdict.error) for s in trace.check().steps]),
        ("digits_cnn", lambda trace: trace.drift),
        ("digits_cnn", lambda trace: list(trace.prices)),
        ("digits_cnn", lambda trace: [list(trace.placements_at(at)) for at in (60, 3, 40, 41)]),
        ("digits_int8", lambda trace: [(row.tensor, row.sqnr_db) for row in trace.scales]),
        ("faulty_cast", lambda trace: trace.first_wrong().index),
    ],
)
def test_interrupts_leave_the_trace_with_the_same_answers(name, work):
    expected, trace, calls = work(traced(name)), traced(name), 5
    while interrupted(lambda: work(trace), calls):
        calls += calls // 3
    assert calls > 50
    assert work(trace) == expected


def test_an_interrupt_in_tracing_leaves_the_graph_and_the_collector_as_they_were():
    graph = explorer.example("digits_cnn")
    text = str(graph)
    assert interrupted(lambda: explorer.trace(graph), 5000)
    assert (str(graph), gc.isenabled()) == (text, True)


def test_an_interrupted_export_leaves_no_file(tmp_path):
    trace = traced("faulty_cast")
    assert interrupted(lambda: trace.to_html(tmp_path / "a.html"), 2000)
    assert not list(tmp_path.iterdir())
    assert trace.to_html(tmp_path / "a.html").exists()
