import sys

import pytest

from explorer.cli import main


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs the command, and gives its exit code, its output and its errors."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["pir-explorer", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_:
            main()
        return exit_.value.code, *capsys.readouterr()

    return run
