"""The time that each whole-graph view takes to open, in a fresh process."""

import json
import sys
import time

import explorer
from explorer.widget.answers import answer
from explorer.widget.session import Session


def phases(trace):
    session, middle = Session(trace), {"position": len(trace.steps) // 2}

    def asking(*requests):
        def ask():
            for kind, parameters in requests:
                assert "result" in answer(session, kind, parameters)

        return ask

    return {
        "the overview": asking(("overview", {}), ("near_misses", {})),
        "the Scales tab": asking(("scales", {})),
        "the Precision tab": asking(
            ("placements", {}), ("precision_map", middle), ("conversions", middle)
        ),
        "the Why not tab's matches": asking(("matches", middle)),
        "the Whole graph tab": asking(("whole_graph", {})),
    }


if __name__ == "__main__":
    times = {}
    for name, work in phases(explorer.trace(sys.argv[1])).items():
        start = time.perf_counter()
        work()
        times[name] = time.perf_counter() - start
    print(json.dumps(times))
