"""Measures each speed and memory target beside its reference, and prints a Markdown table.

python -m tests.benchmarks [NAME...]
"""

import os
import sys
import tempfile
from pathlib import Path

from tests.benchmarks import (
    against_paddle,
    commands,
    in_browser,
    parity,
    readability,
    scaling,
    searching,
    sharing,
)
from tests.benchmarks.measuring import Skipped
from tests.benchmarks.models import Models

BENCHMARKS = {
    "commands": commands.checking,
    "detector": commands.detector,
    "tracing": against_paddle.tracing,
    "executor": against_paddle.executor,
    "busy": against_paddle.beside_a_busy_core,
    "checking": scaling.checking,
    "growth": scaling.growth,
    "views": scaling.growth_of_views,
    "checks": scaling.growth_of_checks,
    "weights": scaling.large_weights,
    "import": commands.starting,
    "sharing": sharing.exporting,
    "stepping": in_browser.stepping,
    "opening": in_browser.opening,
    "readability": readability.readability,
    "challenge": searching.challenging,
    "fuzz": searching.hunting,
    "parity": parity.parity,
    "bf16": parity.simulated_bf16,
}


def main(names):
    if unknown := set(names) - BENCHMARKS.keys():
        sys.exit(f"There is no benchmark {min(unknown)}. Choose from {', '.join(BENCHMARKS)}.")
    print("| Work | Measured | Figure | Target |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        # An installed package has its bytecode, so no child process should compile its source.
        if os.environ.pop("PYTHONDONTWRITEBYTECODE", None):
            os.environ["PYTHONPYCACHEPREFIX"] = f"{folder}/bytecode"
        models = Models(Path(folder))
        for name in names or BENCHMARKS:
            try:
                for row in BENCHMARKS[name](models):
                    print(row, flush=True)
            except Skipped as reason:
                print(f"| {name} | Skipped: {reason} | | |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
