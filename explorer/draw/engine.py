"""Runs Graphviz: the copy inside pygraphviz, or else a `dot` on the path."""

from __future__ import annotations

import json
import shutil
import subprocess
import threading
from typing import Any

from explorer.errors import ExplorerError

_TIMEOUT_SECONDS = 60

# Graphviz keeps global state.
_LOCK = threading.Lock()


def run_graphviz(source: str) -> dict[str, Any]:
    """Lay out DOT text, and give the result as Graphviz's JSON."""
    try:
        import pygraphviz
    except (ImportError, OSError) as error:
        output = _run_dot(source, error)
    else:
        with _LOCK:
            output = pygraphviz.AGraph(string=source).draw(format="json0", prog="dot")
    return dict(json.loads(output))


def _run_dot(source: str, import_error: Exception) -> bytes:
    program = shutil.which("dot")
    if program is None:
        raise ExplorerError(
            f"Drawing needs Graphviz, but pygraphviz does not load ({import_error}) and there is "
            "no `dot` on the path. Run `pip install 'pygraphviz>=2'`, or install Graphviz: "
            "`apt install graphviz`, `brew install graphviz` or `winget install graphviz`."
        )
    try:
        return subprocess.run(
            [program, "-Tjson0"],
            input=source.encode(),
            capture_output=True,
            check=True,
            timeout=_TIMEOUT_SECONDS,
        ).stdout
    except (subprocess.SubprocessError, OSError) as error:
        raise ExplorerError(
            f"{program} could not lay out the drawing: {error} "
            "Run `pip install 'pygraphviz>=2'`, which brings its own Graphviz."
        ) from error
