"""Calls a script's `main(job)` in the working folder, and writes down how that ended."""

from __future__ import annotations

import errno
import gc
import json
import os
import runpy
import sys
import threading
import zlib  # noqa: F401  (after Paddle 2.6, loading it makes numpy crash on compressed files)
from pathlib import Path
from types import ModuleType
from typing import Any

# The exit code when the outcome cannot be written down.
NO_ROOM = 75
OUTPUT = "output.txt"
_PACKAGE = "explorer_scripts"


def _outcome(script: str) -> dict[str, Any]:
    # What Paddle's import makes is kept for good, and searching it for garbage slows every start.
    gc.disable()
    try:
        import paddle
    except Exception as error:
        return {"no_paddle": f"{type(error).__name__}: {error}"}
    gc.freeze()
    gc.enable()
    Path("version.txt").write_text(paddle.__version__)
    try:
        job = json.loads(Path("job.json").read_text())
        if not script:
            return {"result": None}
        return {"result": runpy.run_path(script, run_name=f"{_PACKAGE}.script")["main"](job)}
    except MemoryError:
        return {"no_memory": True}
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        return {"error": f"{type(error).__name__}: {error}"}


def _leave_with_the_parent(pipe: int) -> None:
    """A notebook's kernel can be killed with no chance to end its children. Its pipe then ends."""
    os.read(pipe, 1)
    os._exit(1)


if __name__ == "__main__":
    # The files beside this one must not hide modules that Paddle imports.
    sys.path[:] = [entry for entry in sys.path if entry != str(Path(__file__).parent)]
    sys.modules[_PACKAGE] = ModuleType(_PACKAGE)
    sys.modules[_PACKAGE].__path__ = [str(Path(__file__).parent)]
    threading.Thread(target=_leave_with_the_parent, args=[os.dup(0)], daemon=True).start()
    # On Windows, loading a library waits for any read of the standard input.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    # With verbose logging on, Paddle hangs in an orderly exit.
    try:
        Path("outcome.json").write_text(json.dumps(_outcome(sys.argv[1])))
        sys.stderr.flush()
    except OSError:
        os._exit(NO_ROOM)
    os._exit(0)
