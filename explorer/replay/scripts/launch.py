"""Calls a script's `main(job)` in the working folder, and writes down how that ended."""

from __future__ import annotations

import json
import os
import runpy
import sys
import threading
import time
from pathlib import Path
from typing import Any


def _outcome(script: str) -> dict[str, Any]:
    try:
        import paddle
    except Exception as error:
        return {"no_paddle": f"{type(error).__name__}: {error}"}
    Path("version.txt").write_text(paddle.__version__)
    try:
        job = json.loads(Path("job.json").read_text())
        return {"result": runpy.run_path(script)["main"](job) if script else None}
    except Exception as error:
        return {"error": f"{type(error).__name__}: {error}"}


def _leave_with(parent: int) -> None:
    """A notebook's kernel can be killed with no chance to end its children."""
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


if __name__ == "__main__":
    # The files beside this one must not hide modules that Paddle imports.
    sys.path[:] = [entry for entry in sys.path if entry != str(Path(__file__).parent)]
    threading.Thread(target=_leave_with, args=[os.getppid()], daemon=True).start()
    Path("outcome.json").write_text(json.dumps(_outcome(sys.argv[1])))
    sys.stderr.flush()
    # With verbose logging on, Paddle hangs in an orderly exit.
    os._exit(0)
