"""Tests that need Paddle, a browser or the real models skip without them, except in CI."""

import importlib.util
import os
import platform
import sys

import pytest

from explorer.cli import main
from tests.support.environment import chromium_path, corpus_path, firefox_path


def pytest_runtest_setup(item):
    in_ci = bool(os.environ.get("EXPLORER_REQUIRE_ALL"))
    if item.get_closest_marker("paddle") and importlib.util.find_spec("paddle") is None:
        required = in_ci and platform.machine().lower() in ("x86_64", "amd64")
        (pytest.fail if required else pytest.skip)("Paddle is missing: pip install '.[paddle]'")
    if item.get_closest_marker("browser") and chromium_path() is None:
        (pytest.fail if in_ci else pytest.skip)("no Chromium on PATH or in EXPLORER_CHROMIUM")
    if item.get_closest_marker("firefox") and firefox_path() is None:
        (pytest.fail if in_ci else pytest.skip)("no Firefox on PATH or in EXPLORER_FIREFOX")
    if item.get_closest_marker("firefox") and importlib.util.find_spec("marionette_driver") is None:
        (pytest.fail if in_ci else pytest.skip)("Firefox needs: pip install marionette-driver")
    if item.get_closest_marker("notebook7") and importlib.util.find_spec("notebook") is None:
        (pytest.fail if in_ci else pytest.skip)("Jupyter Notebook is missing: pip install notebook")
    if item.get_closest_marker("corpus") and corpus_path() is None:
        pytest.skip("EXPLORER_CORPUS does not name a folder of real models")


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs the command, and gives its exit code, its output and its errors."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["pir-explorer", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_:
            main()
        return exit_.value.code, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def corpus():
    return corpus_path()


@pytest.fixture(scope="session")
def legacy_paddle():
    """An interpreter that has Paddle 2.6.2."""
    return os.environ.get("EXPLORER_LEGACY_PADDLE") or pytest.skip(
        "EXPLORER_LEGACY_PADDLE names no interpreter"
    )
