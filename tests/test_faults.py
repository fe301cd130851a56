"""Every command of docs/paddle-faults.md gives the report that the page states."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import explorer
from tests.support.hangs import limit_a_hang

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs" / "paddle-faults.md").read_text(encoding="utf-8")
ROWS = re.findall(r"\| `pir-explorer (check faults/(\w+) [^`]*)` \| `([^`]+)` \|", PAGE)
MAY_HANG = [line for line, name, _ in ROWS if name == "negative_perm"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    subprocess.run(
        [sys.executable, ROOT / "assets" / "faults.py", "faults"], cwd=folder, check=True
    )
    return folder


def test_the_page_lists_every_program(folder):
    written = [each.name for each in (folder / "faults").iterdir()]
    assert sorted(written) == sorted(name for _, name, _ in ROWS)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        pytest.param(line, words, id=name, marks=[pytest.mark.paddle] * ("paddle" in line))
        for line, name, words in ROWS
    ],
)
def test_the_command_reports_the_fault(command, folder, monkeypatch, line, words):
    monkeypatch.chdir(folder)
    if line in MAY_HANG:
        limit_a_hang(monkeypatch)
    else:
        monkeypatch.setenv("EXPLORER_PADDLE_TIMEOUT", "30")
    code, out, errors = command(*line.split())
    assert code == 1, errors
    assert words in out


@pytest.mark.parametrize(
    ("name", "outcome", "kind"),
    [
        *((name, "fail", "rewrite") for name in ("width_addend", "second_scale", "two_readers")),
        *((name, "fail", "crash") for name in ("conv_leaky_relu", "unread_pair")),
        ("int8_filter", "fail", "kernel"),
        *((name, "warn", "kernel") for name in ("softplus_threshold", "dequantize_linear")),
    ],
)
def test_the_built_in_target_finds_it_too(folder, name, outcome, kind):
    trace = explorer.trace(folder / "faults" / name, target="onednn")
    assert (trace.outcome, trace.findings[0].kind) == (outcome, kind)
