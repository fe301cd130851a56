"""Every row of docs/paddle-faults.md holds, in Paddle and in the built-in passes."""

import re
import runpy
from pathlib import Path
from typing import NamedTuple

import pytest

import explorer
from explorer.executor.seeded import seeded_feeds
from explorer.passes.targets import Setup
from explorer.predictor.judging import Subject
from explorer.predictor.runner import open_predictor
from explorer.replay.process import PaddleProcess
from tests.support.hangs import limit_a_hang

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs" / "paddle-faults.md").read_text(encoding="utf-8")
SCRIPT = runpy.run_path(str(ROOT / "assets" / "faults.py"))


class Row(NamedTuple):
    symptom: str
    pass_name: str
    dagger: str
    option: str
    value: str
    name: str

    @property
    def words(self):
        return "".join(re.findall("`(.*)`", self.symptom))


_ROW = r"^\| (.*?) \| .* \| (?:`(\w+)`|None)( †)? \| `--(\w+) (\w+)` \| `(\w+)` \|$"
ROWS = [Row(*cells) for cells in re.findall(_ROW, PAGE, re.MULTILINE)]


def rows(condition):
    return pytest.mark.parametrize("row", [*filter(condition, ROWS)], ids=lambda row: row.name)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    for name in SCRIPT["PROGRAMS"]:
        SCRIPT["write"](name, folder / "faults" / name)
    return folder


@pytest.fixture(scope="module")
def runner():
    paddle = PaddleProcess()
    paddle.hurry(10)
    with open_predictor(paddle) as shared:
        yield shared


def test_the_page_lists_every_program():
    assert sorted(SCRIPT["PROGRAMS"]) == sorted(row.name for row in ROWS)
    assert len(ROWS) >= 50


@pytest.mark.paddle
def test_the_command_on_the_page_fails(command, folder, monkeypatch):
    monkeypatch.chdir(folder)
    code, out, _ = command(*re.search("^pir-explorer (.*)", PAGE, re.MULTILINE)[1].split())
    assert code == 1
    assert "is wrong: operator_scale_onednn_fuse_pass" in out


@pytest.mark.paddle
@rows(lambda row: row.option == "target")
def test_the_predictor_has_the_symptom(folder, runner, row):
    graph = explorer.load(folder / "faults" / row.name)
    subject, setup = Subject(graph, [seeded_feeds(graph)]), Setup(row.value)
    attempt = subject.attempt(runner, setup)
    assert attempt.failed
    endings = {"Wrong": {"done"}, "Throws": {"error"}, "Crash": {"crash", "hang"}}
    assert attempt.answer.ending in endings[re.match(r"\w+", row.symptom)[0]]
    assert row.words in attempt.behaviour
    if row.symptom.startswith("Wrong"):
        assert ("has shape" in attempt.behaviour) == (row.symptom == "Wrong shape")
    if row.pass_name:
        assert subject.attempt(runner, setup.without(row.pass_name)).failed == bool(row.dagger)


@pytest.mark.paddle
@rows(lambda row: row.option == "passes")
def test_paddles_pass_has_the_symptom(folder, monkeypatch, row):
    if "hang" in row.symptom:
        limit_a_hang(monkeypatch)
    trace = explorer.trace(folder / "faults" / row.name, row.value, backend="paddle")
    culprit = trace.first_wrong() if row.symptom.startswith("Wrong") else trace.failure
    assert culprit.pass_name == row.pass_name
    assert row.words in str(culprit)


@rows(lambda row: not row.name.startswith("legacy_"))
def test_the_built_in_passes_know_it_too(folder, row):
    trace = explorer.trace(folder / "faults" / row.name, **{row.option: row.value})
    is_found = any(finding.kind in ("rewrite", "crash", "kernel") for finding in trace.findings)
    notes = [note for step in trace.steps for note in step.rewrite.notes]
    assert is_found or (row.option == "passes" and any("fails here" in note for note in notes))
