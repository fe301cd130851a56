"""A time limit for tests that have to wait until it is over."""

import sys

from explorer.replay.match_log import VERBOSITY
from explorer.replay.process import TIMEOUT_VARIABLE, PaddleProcess


def limit_a_hang(monkeypatch, python=None):
    """For a replay. The limit can be short where Paddle's import is done beforehand."""
    PaddleProcess(python).run("", env=VERBOSITY)
    monkeypatch.setenv(TIMEOUT_VARIABLE, "4" if sys.platform == "linux" else "30")
