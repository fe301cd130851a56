import contextlib
import threading

import pytest

from explorer import ExplorerError
from explorer.widget.jobs import Jobs


def join_jobs():
    for thread in threading.enumerate():
        if thread.name == "explorer-job":
            thread.join(120)
            assert not thread.is_alive()


def held(entered, released, reached):
    def work(progress):
        progress(0.5, "half")
        entered.set()
        released.wait(60)
        try:
            progress(0.9, "nearly")
        except Exception:
            reached.append("the handler")
        reached.append("the end")
        return "done"

    return work


def test_a_job_reports_its_progress_and_then_its_result_once():
    jobs, entered, released = Jobs(), threading.Event(), threading.Event()
    id_ = jobs.start(held(entered, released, []))
    entered.wait(60)
    assert jobs.poll(id_) == {"finished": False, "fraction": 0.5, "text": "half"}
    released.set()
    join_jobs()
    assert jobs.poll(id_) == {"finished": True, "result": "done"}
    with pytest.raises(ExplorerError, match="no longer running"):
        jobs.poll(id_)


def test_a_cancelled_job_ends_at_its_next_report_even_if_it_catches_exceptions():
    jobs, entered, released, reached = Jobs(), threading.Event(), threading.Event(), []
    id_ = jobs.start(held(entered, released, reached))
    entered.wait(60)
    jobs.cancel(id_)
    released.set()
    join_jobs()
    assert reached == []


@pytest.mark.parametrize("catches", [True, False])
def test_an_interrupted_job_gives_what_it_has(catches):
    jobs, entered, released = Jobs(), threading.Event(), threading.Event()

    def search(progress):
        with contextlib.suppress(KeyboardInterrupt if catches else ()):
            return held(entered, released, [])(progress)
        progress(0.95, "tidying")
        return "the best so far"

    id_ = jobs.start(search)
    entered.wait(60)
    jobs.interrupt(id_)
    released.set()
    join_jobs()
    assert jobs.poll(id_) == {"finished": True, "result": "the best so far" if catches else None}


def test_a_failure_is_raised_by_the_poll():
    jobs = Jobs()
    id_ = jobs.start(lambda progress: 1 / 0)
    join_jobs()
    with pytest.raises(ZeroDivisionError):
        jobs.poll(id_)


def test_a_patient_job_waits_for_the_others():
    jobs, entered, released, reached = Jobs(), threading.Event(), threading.Event(), []
    jobs.start(held(entered, released, reached))
    entered.wait(60)
    waiting = threading.Event()

    def patient(progress):
        waiting.set()
        progress(0, "")
        reached.append("the patient job")

    jobs.start(patient, is_patient=True)
    waiting.wait(60)
    released.set()
    join_jobs()
    assert reached == ["the end", "the patient job"]
