"""Runs a reduction's script as its reader would, and keeps what it prints."""

from __future__ import annotations

import runpy
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any


def main(script: str) -> Any:
    with Path("printed.txt").open("w", encoding="utf-8") as printed, redirect_stdout(printed):
        try:
            runpy.run_path(script, run_name="__main__")
        except SystemExit as ending:
            return ending.code
    return 0
