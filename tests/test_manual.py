"""The manual's commands give the output that it shows, and its links lead somewhere."""

import doctest
import os
import re
import runpy
import shlex
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
TASKS = ROOT / "docs" / "tasks.md"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def commands():
    for block in (block for page in PAGES for block in blocks(page, "console")):
        for line, shown in re.findall(r"^\$ pir-explorer (.*)\n((?:[^$].*\n|\n)*)", block, re.M):
            marks = [pytest.mark.paddle] * ("paddle" in line)
            yield pytest.param(line, shown, marks=marks, id=line)


@pytest.mark.parametrize(("line", "shown"), [*commands()])
def test_a_command_gives_the_output_that_is_shown(line, shown, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in re.findall(r"faults/(\w+)", line):
        runpy.run_path(str(ROOT / "assets" / "faults.py"))["write"](name, Path("faults", name))
    pythons = {
        "old/bin/python": os.environ.get("EXPLORER_OTHER_PADDLE"),
        "new/bin/python": sys.executable,
    }
    arguments = [pythons.get(word, word) for word in shlex.split(line)]
    if None in arguments:
        pytest.skip("EXPLORER_OTHER_PADDLE is not set")
    code, out, _ = command(*arguments)
    assert re.match(".*".join(map(re.escape, shown.split("…"))), out, re.S), out
    assert code == (": fail." in shown)


def test_the_python_task_gives_the_output_that_is_shown():
    (block,) = blocks(TASKS, "pycon")
    example = doctest.DocTestParser().get_doctest(block, {}, "tasks", str(TASKS), 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
