"""What a script needs in order to build a predictor: the model's files, the set-up and feeds."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from explorer.errors import ExplorerError
from explorer.executor.interpreter import Feeds
from explorer.formats.files import save, weights_remedy
from explorer.formats.legacy.saving import legacy_weights
from explorer.formats.locate import WEIGHTS_SUFFIX
from explorer.formats.params import write_params
from explorer.ir import Graph, TensorType
from explorer.ir.legacy import is_legacy
from explorer.ir.traits import PARAMETER
from explorer.passes.targets import Setup
from explorer.replay.process import require_room
from explorer.replay.states import legacy_file

UNREAD = "pir_explorer_unread"


def write_request(
    graph: Graph, samples: Sequence[Feeds], setup: Setup, folder: Path
) -> dict[str, Any]:
    # Arrays go by position, since an input may have any name.
    for index, feeds in enumerate(samples):
        arrays = (np.asarray(feeds[name], order="C") for name in graph.inputs)
        np.savez(folder / f"feeds_{index}.npz", *arrays)
    return setup._asdict() | {
        "files": [str(path) for path in _model_files(graph, folder)],
        "version": graph.version,
        "inputs": list(graph.inputs),
        "outputs": graph.output_names,
        "samples": len(samples),
    }


def require_weights(graph: Graph) -> None:
    if missing := graph.missing_weights:
        raise ExplorerError(
            f"Cannot run {graph.name} in the predictor: it has no values for the weight "
            f"{missing[0]!r}. {weights_remedy(graph)}"
        )


def with_a_weight(graph: Graph) -> Graph:
    """Older predictors cannot load a program that has none, so it gets one that is unread."""
    if any(op.name == PARAMETER and op.attrs.get("persistable") != [False] for op in graph):
        return graph
    twin = graph.copy()
    weight = twin.weights[UNREAD] = np.zeros(1, np.float32)
    attrs = {"parameter_name": UNREAD, "persistable": [True]}
    state = twin.new_op(PARAMETER, (), attrs, [TensorType.of(weight)], twin.block)
    twin.insert(state, next(iter(twin.block), None))
    return twin


def _model_files(graph: Graph, folder: Path) -> list[Path]:
    """What `Config` takes."""
    if not is_legacy(graph):
        try:
            program = save(with_a_weight(graph), folder / "inference.json")
        except ExplorerError:
            require_room(folder)
            raise
        return [program, program.with_suffix(WEIGHTS_SUFFIX)]
    program = legacy_file(graph, folder)
    weights = legacy_weights(graph, program.read_bytes())
    if not weights:
        # Paddle 2.6 refuses an empty weights file, but takes a folder that has none.
        (folder / "__model__").write_bytes(program.read_bytes())
        return [folder]
    with program.with_suffix(WEIGHTS_SUFFIX).open("wb") as file:
        write_params(file, weights)
    return [program, program.with_suffix(WEIGHTS_SUFFIX)]
