"""A model in any form that people have it."""

from __future__ import annotations

import warnings
from pathlib import Path
from typing import Any

from explorer.formats import files, live
from explorer.formats.loadable import SaveWarning, warning_for
from explorer.ir import Graph


def load(path: Any, params: Any = None) -> Graph:
    """Load a model from its program file, its prefix, its folder or an archive; or from PIR text.

    The weights are found beside the program unless `params` names them. A program without
    weights still opens; `graph.missing_weights` lists them. `path` may also be a live
    `paddle.pir.Program`, and `params` its scope, which is by default the global one.
    """
    if live.is_layer(path):
        return live.graph_of_layer(path, None)
    return (
        live.graph_of_program(path, params) if live.is_program(path) else files.load(path, params)
    )


def save(graph: Graph, path: files.PathLike) -> Path:
    """Write `graph` with its weights beside it, and give the program's path.

    A legacy graph becomes a `.pdmodel` file, and any other PIR JSON. There is a warning if Paddle
    will not be able to load it.
    """
    program = files.save(graph, path)
    if text := warning_for(graph, program):
        warnings.warn(text, SaveWarning, stacklevel=2)
    return program


def as_graph(model: Any, feeds: Any = None) -> Graph:
    """A live `Layer` is exported for the `feeds`. A `Program` may come in a pair with its scope."""
    if isinstance(model, Graph):
        return model
    if isinstance(model, tuple) and len(model) == 2 and live.is_program(model[0]):
        return load(*model)
    return live.graph_of_layer(model, feeds) if live.is_layer(model) else load(model)
