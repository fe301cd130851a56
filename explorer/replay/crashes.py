"""Finds the first of many programs on which a pass fails, in few starts of Paddle."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from explorer.formats import save
from explorer.ir import Graph
from explorer.replay.backend import Failure
from explorer.replay.process import SCRIPTS, PaddleProcess, workspace

_SOURCE_LINE = re.compile(r"\(at (\S+:\d+)\)")


def is_same_failure(wanted: Failure, found: Failure | None) -> bool:
    """Messages hold shapes and names that change with the program; the source line does not."""

    def essence(failure: Failure) -> tuple[str, str, list[str]]:
        return failure.pass_name, failure.ending, _SOURCE_LINE.findall(failure.message)

    return found is not None and essence(found) == essence(wanted)


def first_failing(
    programs: Sequence[Graph], passes: Sequence[str], failure: Failure, paddle: PaddleProcess
) -> int | None:
    """`passes` end with the one that failed."""
    with workspace() as folder:
        for number, program in enumerate(programs):
            save(program, folder / f"{number}.json")
        place, first = folder / "place.json", 0
        while first < len(programs):
            place.write_text(json.dumps([first, None]))
            job = {"passes": list(passes), "first": first, "count": len(programs)}
            outcome = paddle.run(SCRIPTS / "try_passes.py", job, folder, None, _changes(place))
            if outcome.ok:
                break
            number, name = json.loads(place.read_text())
            if is_same_failure(failure, Failure(name, outcome.message, outcome.ending)):
                return int(number)
            first = number + 1
    return None


def _changes(path: Path) -> Callable[[], bool]:
    last = path.read_text()

    def has_changed() -> bool:
        nonlocal last
        before, last = last, path.read_text()
        return last != before

    return has_changed
