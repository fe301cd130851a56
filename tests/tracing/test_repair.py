"""The search for pins."""

import itertools

import pytest

import explorer
from explorer import ExplorerError
from explorer.analysis.precision import pin_search
from explorer.analysis.precision.pin_search import search
from tests.support.planted import PLANTS, chain, dense, planted_digits
from tests.support.small import start


def gap(reference, outputs):
    return abs(reference[0] - outputs[0]).max()


@pytest.fixture
def trace():
    return explorer.trace(chain("subtract", [1]))


@pytest.mark.parametrize("plant", PLANTS)
def test_the_planted_op_is_repaired_with_few_pins(plant):
    graph = planted_digits(plant, 1)
    repair = explorer.trace(graph).repair(45)
    assert repair.met
    assert repair.before.sqnr_db < 35
    assert "Planted" in repair.layers
    assert len(repair.pins) <= 3
    assert repair.after == explorer.trace(graph, pins=repair.pins).accuracy().overall
    assert repair.after.sqnr_db >= 45


def test_two_sensitive_spots():
    repair = explorer.trace(chain("subtract", [1, 9], layers=12)).repair(30)
    assert (repair.met, repair.layers) == (True, ("Planted", "Planted"))


def test_no_pin_is_spare_and_the_search_repeats():
    trace = explorer.trace(explorer.example("digits_cnn"))
    repair = trace.repair(62)
    assert len(repair.pins) > 1
    assert all(repair.trace.unpin(op).accuracy().overall.sqnr_db < 62 for op in repair.pins)
    assert trace.repair(62).pins == repair.pins


@pytest.mark.parametrize("needed", [{0}, {39}, {3, 17, 18}, set(range(40))])
def test_the_search_ends_on_just_what_is_needed(needed):
    enough = []

    def meets(ops):
        enough.extend([set(ops)] if needed <= set(ops) else [])
        return needed <= set(ops)

    search(range(40), meets)
    assert min(enough, key=len) == needed


def test_other_limits(trace):
    assert trace.repair(max_abs=0.1).layers == ("Planted",)
    assert trace.repair(metric=gap, limit=0.1).layers == ("Planted",)
    assert trace.repair(max_abs=0).after.max_abs == 0


def test_the_report(trace):
    repair = trace.repair(30)
    assert f"{repair.pins[0]} in Planted" in repair.summary
    assert "This is only advice" in repair.summary
    assert "seeded and random" in repair.summary
    assert repr(repair).startswith("<Repair: limit met, 1 pin, SQNR ")
    assert "<td" in repair._repr_html_()


def test_earlier_pins_are_kept(trace):
    repair = trace.pin("Net/Dense_3").repair(30)
    assert (len(repair.pins), len(repair.trace.pins)) == (1, 3)


def test_nothing_to_repair():
    repair = explorer.trace(chain()).repair(20)
    assert (repair.met, repair.pins, repair.after) == (True, (), repair.before)
    assert "nothing to pin" in repair.summary


def test_a_limit_that_cannot_be_met(trace):
    repair = trace.repair(metric=gap, limit=-1)
    assert not repair.met
    assert repair.summary.startswith("No set of pins was found")
    assert repair.after.max_abs < repair.before.max_abs


def test_the_time_limit(trace, monkeypatch):
    monkeypatch.setattr(pin_search, "monotonic", itertools.count().__next__)
    repair = trace.repair(30, seconds=3)
    assert (repair.met, repair.pins) == (False, ())
    assert "time limit of 3 s" in repair.summary


def test_an_interrupt_gives_the_best_so_far(trace):
    def interrupt(_, text):
        if text.startswith("Trying 2"):
            raise KeyboardInterrupt

    repair = trace.repair(200, progress=interrupt)
    assert (repair.met, repair.layers) == (False, ("Planted",))
    assert "interrupted" in repair.summary


def test_progress_rises_and_may_cancel(trace):
    def cancel(_, text):
        if text.startswith("Trying"):
            raise LookupError

    with pytest.raises(LookupError):
        trace.repair(30, progress=cancel)
    seen = []
    assert trace.repair(30, progress=lambda done, _: seen.append(done)).met
    assert (seen[0], seen[-1], seen) == (0, 1, sorted(seen))


def test_outputs_that_bf16_cannot_reach_are_not_called_repaired():
    b, x = start((8, 16))
    graph = b.finish(b.add("mystery", [dense(b, x, 0)], types=[x.type]).output)
    with pytest.raises(ExplorerError, match="cannot be measured, because mystery"):
        explorer.trace(graph).repair(30)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "needs a limit"),
        ({"metric": gap}, "go together"),
        ({"limit": 1}, "go together"),
        ({"sqnr_db": "40"}, "sqnr_db is '40'"),
        ({"sqnr_db": float("nan")}, "sqnr_db is nan"),
        ({"max_abs": -1}, "at least 0"),
        ({"sqnr_db": 40, "seconds": -1}, "seconds is -1"),
        ({"sqnr_db": 40, "progress": True}, "progress must be"),
    ],
)
def test_bad_arguments(trace, arguments, message):
    with pytest.raises(ExplorerError, match=message):
        trace.repair(**arguments)


@pytest.mark.corpus
def test_a_real_model_gains_6_db(corpus):
    folder = corpus / "models" / "ppocrv4_rec"
    trace = explorer.trace(folder, feeds=folder / "feeds.npz")
    repair = trace.repair(trace.accuracy().overall.sqnr_db + 6, seconds=float("inf"))
    assert repair.after.sqnr_db >= repair.before.sqnr_db + 6
    assert len(repair.pins) <= 5
