"""The command's fork. Each case has a process of its own, since the tests' process has threads."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="nothing forks here"
)

PRELUDE = """
import os, time
from explorer.second_core import aside, in_halves, may_fork
parent, quiet = os.getpid(), lambda *_: None
"""


def printed(script):
    done = subprocess.run(
        [sys.executable, "-c", PRELUDE + script], capture_output=True, text=True, check=False
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()


def test_only_the_command_forks():
    script = """
where = lambda: in_halves(lambda number, _: (number, os.getpid() == parent), 3, quiet)
print(where())
may_fork.set(True)
print(where())
"""
    assert printed(script).splitlines() == [
        "[(0, True), (1, True), (2, True)]",
        "[(0, True), (1, False), (2, True)]",
    ]


@pytest.mark.parametrize("ending", ["1 / 0", "os._exit(9)", "(lambda: 'no pickle holds this')"])
def test_the_parent_does_the_work_of_a_fork_that_fails(ending):
    script = f"""
may_fork.set(True)
print(in_halves(lambda number, _: number if os.getpid() == parent else {ending}, 5, quiet))
"""
    assert printed(script) == "[0, 1, 2, 3, 4]"


def test_a_fork_ends_when_its_result_is_not_wanted():
    script = """
import multiprocessing
may_fork.set(True)
with aside(lambda: time.sleep(3600)):
    print(len(multiprocessing.active_children()))
print(len(multiprocessing.active_children()))
"""
    assert printed(script).split() == ["1", "0"]


def test_one_core_gives_the_same_report_and_page(tmp_path):
    def results(name, cores):
        (tmp_path / name).mkdir()
        script = f"""
os.chdir({str(tmp_path / name)!r})
os.sched_setaffinity(0, {cores})
import sys
sys.argv = ["pir-explorer", "check", "digits_cnn", "--html", "page.html"]
from explorer.cli.app import main
main()
"""
        return printed(script), (tmp_path / name / "page.html").read_bytes()

    cores = sorted(os.sched_getaffinity(0))
    assert results("all", cores) == results("one", cores[:1])
