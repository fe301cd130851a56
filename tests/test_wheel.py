"""The built wheel works outside the checkout."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    return folder / "site"


def python(installed, folder, *arguments):
    environment = {**os.environ, "PYTHONPATH": str(installed)}
    command = [sys.executable, *arguments]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def test_check_finds_the_examples(installed, tmp_path):
    done = python(installed, tmp_path, "-m", "explorer", "check", "faulty_cast")
    assert (done.returncode, done.stderr) == (1, "")
    assert "Step 0 is wrong" in done.stdout


def test_the_lessons_and_the_front_end_are_in_the_package(installed, tmp_path):
    script = (
        "import pathlib, explorer, explorer.cli.lab as lab, explorer.examples as examples; "
        "lab.copy_lessons(pathlib.Path()); "
        "explorer.explore(explorer.example('attention')).close(); "
        "print(explorer.__file__); print(examples.shipped('notebooks'))"
    )
    done = python(installed, tmp_path, "-c", script)
    assert done.returncode == 0, done.stderr
    assert [installed in Path(line).parents for line in done.stdout.splitlines()] == [True, True]
    assert (tmp_path / "01_tour.ipynb").exists()
