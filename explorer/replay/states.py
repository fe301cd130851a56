"""The files by which a graph goes to Paddle, and comes back after each pass."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from explorer.errors import ExplorerError
from explorer.formats.legacy.saving import legacy_program
from explorer.formats.pir_reader import read_program
from explorer.formats.pir_writer import write_program
from explorer.ir import Array, Graph
from explorer.ir.legacy import is_legacy
from explorer.ir.op import frozen
from explorer.ir.types import BFLOAT16


class State(NamedTuple):
    """A graph as Paddle holds it. `ids` are Paddle's ids of its ops, in program order."""

    graph: Graph
    ids: list[int]


def require_loadable(graph: Graph) -> None:
    if placed := next((op for op in graph if op.name.startswith("onednn_op.")), None):
        raise ExplorerError(
            f"Paddle cannot load oneDNN ops, such as {placed.label}. Give the model as it was "
            "before the oneDNN passes."
        )


def write_job(graph: Graph, folder: Path) -> dict[str, Any]:
    """The part of a job for `scripts/run_passes.py` that says what the model is."""
    require_loadable(graph)
    files = {name: f"weight-0-{index}.npy" for index, name in enumerate(graph.weights)}
    for name, array in graph.weights.items():
        # Paddle takes uint16 for bfloat16.
        np.save(folder / files[name], array.view("u2") if array.dtype == BFLOAT16 else array)
    return write_program_for(graph, folder) | {"weights": files}


def write_program_for(graph: Graph, folder: Path) -> dict[str, Any]:
    if is_legacy(graph):
        return {"legacy": str(legacy_file(graph, folder))}
    (folder / "start.json").write_bytes(write_program(graph))
    return {"legacy": None, "version": graph.version}


def legacy_file(graph: Graph, folder: Path) -> Path:
    (folder / "start.pdmodel").write_bytes(legacy_program(graph))
    return folder / "start.pdmodel"


def read_state(folder: Path, number: int, previous: Graph) -> State:
    """The state after `number` passes. Weights that the pass left alone are `previous`'s."""
    state = json.loads((folder / f"{number}.state").read_text())
    graph = read_program((folder / f"{number}.json").read_bytes(), previous.name)
    ops = dict(zip(state["ids"], graph, strict=True))
    for op, unsaved in zip(graph, state["unsaved"], strict=True):
        if unsaved:
            op.attrs = frozen({**op.attrs, **unsaved})
    for name, places in state.get("variables", {}).items():
        for id_, index in places:
            if id_ in ops and ops[id_].inputs:
                ops[id_].outputs[index].name = name
    graph.weights = previous.weights | changed_weights(folder, number)
    return State(graph, state["ids"])


def changed_weights(folder: Path, number: int) -> dict[str, Array]:
    files = json.loads((folder / f"{number}.state").read_text())["weights"]
    return {name: from_paddle(np.load(folder / file)) for name, file in files.items()}


def is_unchanged(folder: Path, number: int) -> bool:
    """Most passes find nothing, and reading a large program is slow."""
    before, after = (json.loads((folder / f"{n}.state").read_text()) for n in (number - 1, number))
    if after["weights"] or any(before[key] != after[key] for key in ("ids", "unsaved")):
        return False
    return (folder / f"{number - 1}.json").read_bytes() == (folder / f"{number}.json").read_bytes()


def read_arrays(path: Path) -> list[Array]:
    with np.load(path) as stored:
        return [from_paddle(stored[f"arr_{index}"]) for index in range(len(stored))]


def from_paddle(array: Array) -> Array:
    """Paddle hands bfloat16 over as uint16."""
    array.flags.writeable = False
    return array.view(BFLOAT16) if array.dtype == np.uint16 else array
