"""Has a real predictor optimise a PIR program, and reads back what it printed."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import NamedTuple

from explorer.executor.interpreter import Feeds
from explorer.formats.text import Dump, split_dumps
from explorer.ir import Array, Graph
from explorer.passes.targets import GENERAL_PASSES, Setup
from explorer.replay.backend import cannot_load
from explorer.replay.match_log import VERBOSITY, PassLog, read_predictor_log
from explorer.replay.older import in_version
from explorer.replay.pipeline import registered_name
from explorer.replay.process import SCRIPTS, PaddleProcess, ScriptResult, workspace
from explorer.replay.requests import UNREAD, write_request
from explorer.replay.scripts.launch import OUTPUT
from explorer.replay.states import read_arrays

_FOLDED = re.compile(r"constant_folding@_\d+")
_ID = re.compile(r"\[id:(\d+)\]")
_LOWERED_ID = re.compile(r"[{,]origin_id:(\d+)")


class Optimised(NamedTuple):
    """`own` are the target's own passes. `logs` and `dumps` are of the general ones after them.

    All three list a pass again for each nested block. The rest needs feeds: `copying` numbers
    the layout ops that gave a copy, each in its block.
    """

    outcome: ScriptResult
    own: list[str]
    logs: list[tuple[str, PassLog]]
    dumps: list[Dump]
    folded: dict[str, Array]
    copying: list[int]
    outputs: list[Array]

    @property
    def names(self) -> list[str]:
        return [*self.own, *dict.fromkeys(name for name, _ in self.logs)]


def optimise(
    graph: Graph, setup: Setup, process: PaddleProcess, samples: Sequence[Feeds] = ()
) -> Optimised:
    with workspace() as folder:
        outcome = _run(graph, setup, process, samples, folder)
        process.require(3)
        if outcome.ok and "reads" in outcome.result:
            older = in_version(graph, outcome.result["reads"])
            outcome = _run(older, setup, process, samples, folder)
        logs = read_predictor_log(outcome.log)
        if not logs:
            raise cannot_load(graph, process, outcome)
        first = next((i for i, (name, _) in enumerate(logs) if name in GENERAL_PASSES), len(logs))
        # Paddle puts the time into a folded constant's name.
        numbers: dict[str, str] = {}
        text = _FOLDED.sub(
            lambda name: numbers.setdefault(name[0], f"constant_folding@{len(numbers)}"),
            (folder / OUTPUT).read_text("utf-8", errors="replace"),
        )
        has_run = outcome.ok and bool(samples)
        return Optimised(
            outcome,
            [registered_name(name) for name, _ in logs[:first]],
            [each for each in logs[first:] if each[0] in GENERAL_PASSES],
            [_without_the_unread_weight(dump) for dump in split_dumps(text)],
            {numbers[name]: array for name, array in _read_folded(folder).items()},
            outcome.result["copying"] if has_run else [],
            read_arrays(folder / "outputs_0.npz") if has_run else [],
        )


def ids_in(dump: Dump) -> list[Hashable]:
    """Paddle's id of each op. One that prints none is known by its place among such ops."""
    ids: list[Hashable] = []
    unnumbered: Counter[str] = Counter()
    for line in (line for _, line in dump.lines if line.startswith("(")):
        if found := _LOWERED_ID.search(line) or _ID.search(line):
            ids.append(int(found[1]))
        else:
            name = line.split('"')[1]
            unnumbered[name] += 1
            ids.append((name, unnumbered[name]))
    return ids


def is_lowered(dump: Dump) -> bool:
    return any(_LOWERED_ID.search(line) for _, line in dump.lines)


def _run(
    graph: Graph, setup: Setup, process: PaddleProcess, samples: Sequence[Feeds], folder: Path
) -> ScriptResult:
    # Python cannot run some of the general passes, so they are read from what is printed.
    job = write_request(graph, samples, setup, folder) | {"printed": GENERAL_PASSES}
    return process.run(SCRIPTS / "optimise.py", job, folder, VERBOSITY)


def _read_folded(folder: Path) -> dict[str, Array]:
    if not (folder / "folded.json").exists():
        return {}
    names = json.loads((folder / "folded.json").read_text())
    return dict(zip(names, read_arrays(folder / "folded.npz"), strict=True))


def _without_the_unread_weight(dump: Dump) -> Dump:
    dump.lines = [(number, line) for number, line in dump.lines if f'"{UNREAD}"' not in line]
    return dump
