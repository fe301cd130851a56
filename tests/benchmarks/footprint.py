"""The time and the private memory of some work, in a fresh process. It needs Linux's /proc."""

import json
import re
import sys
import threading
import time
from pathlib import Path

import explorer


def private_mb():
    """Anonymous pages: a mapped file's are the system's to drop."""
    return int(re.search(r"RssAnon:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def watch(peak):
    while True:
        peak[0] = max(peak[0], private_mb())
        time.sleep(0.02)


def trace(folder):
    return explorer.trace(explorer.load(folder))


def step(folder):
    from explorer.widget.answers import answer
    from explorer.widget.session import Session

    widget = explorer.explore(folder)
    session = Session(widget.trace)
    for index in range(0, len(widget.trace.steps), 10):
        assert "result" in answer(session, "picture", {"step": index})
    return widget


def check(folder):
    return trace(folder).check()


if __name__ == "__main__":
    peak = [before := private_mb()]
    threading.Thread(target=watch, args=[peak], daemon=True).start()
    start = time.perf_counter()
    kept = {"trace": trace, "step": step, "check": check}[sys.argv[1]](sys.argv[2])
    elapsed, most = time.perf_counter() - start, max(peak[0], private_mb())
    print(json.dumps({"seconds": elapsed, "peak": most, "added": most - before}))
