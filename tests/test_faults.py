"""Every command of docs/paddle-faults.md gives the report that the page states."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs" / "paddle-faults.md").read_text(encoding="utf-8")
ROWS = re.findall(r"\| `pir-explorer (check faults/(\w+) [^`]*)` \| `([^`]+)` \|", PAGE)


def python(*arguments, folder):
    return subprocess.run(
        [sys.executable, *arguments], cwd=folder, capture_output=True, encoding="utf-8"
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    python(ROOT / "assets" / "faults.py", "faults", folder=folder).check_returncode()
    return folder


def test_the_page_lists_every_program(folder):
    written = [each.name for each in (folder / "faults").iterdir()]
    assert sorted(written) == sorted(name for _, name, _ in ROWS)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        pytest.param(command, words, id=name, marks=[pytest.mark.paddle] * ("paddle" in command))
        for command, name, words in ROWS
    ],
)
def test_the_command_reports_the_fault(folder, monkeypatch, command, words):
    monkeypatch.setenv("EXPLORER_PADDLE_TIMEOUT", "30")
    done = python("-m", "explorer", *command.split(), folder=folder)
    assert done.returncode == 1, done.stderr
    assert words in done.stdout
