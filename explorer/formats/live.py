"""A caller's live Paddle objects as a graph. They, and Paddle's own state, are left alone."""

from __future__ import annotations

import copy
import inspect
import os
import sys
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from explorer.errors import ExplorerError
from explorer.formats.arrays import load_arrays
from explorer.formats.ends import fetch_unread_results
from explorer.formats.feeds import sample_sources, user_path
from explorer.formats.files import load
from explorer.ir import Array, Graph
from explorer.ir.graph import Origin
from explorer.ir.traits import PARAMETER
from explorer.ir.types import BFLOAT16


def is_layer(given: object) -> bool:
    """Nobody can have one unless Paddle has been imported."""
    paddle = sys.modules.get("paddle")
    return paddle is not None and isinstance(given, paddle.nn.Layer)


def is_program(given: object) -> bool:
    pir = getattr(sys.modules.get("paddle"), "pir", None)
    return pir is not None and isinstance(given, pir.Program)


def graph_of_layer(layer: Any, feeds: Any) -> Graph:
    """The layer in evaluation mode. A size that differs between the samples becomes dynamic."""
    import paddle

    name = type(layer).__name__
    if name.endswith("TranslatedLayer"):
        raise ExplorerError(
            "This layer came from paddle.jit.load. Give the path that it was given."
        )
    if feeds is None:
        raise ExplorerError(
            f"{name} is a Layer, so it needs sample inputs: explorer.trace(layer, feeds=...)."
        )
    samples = [_arguments(layer, each) for each in sample_sources(feeds)]
    state = paddle.get_rng_state()
    with (
        tempfile.TemporaryDirectory(prefix="pir-explorer-") as folder,
        paddle.base.dygraph.guard(),
        paddle.utils.unique_name.guard(),
        paddle.static.scope_guard(paddle.static.Scope()),
        warnings.catch_warnings(action="ignore"),
    ):
        is_wide = any(each.dtype == paddle.float64 for each in layer.parameters())
        floats = "float64" if is_wide else "float32"
        specs = [
            paddle.static.InputSpec(*_type_of(key, samples, floats), key) for key in samples[0]
        ]
        try:
            paddle.jit.save(_twin(layer), str(Path(folder, "inference")), specs)
        except Exception as error:
            cause = str(error).strip().splitlines()[-1:] or [type(error).__name__]
            raise ExplorerError(f"Paddle cannot export {name}: {cause[0].strip()}") from error
        finally:
            paddle.set_rng_state(state)
        graph = load(folder)
    graph.name, graph.sources = name, ()
    return graph


def graph_of_program(program: Any, scope: Any = None) -> Graph:
    import paddle

    scope = paddle.static.global_scope() if scope is None else scope
    if not hasattr(scope, "find_var"):
        raise ExplorerError(f"A Program's weights are in a Scope, not a {type(scope).__name__}.")
    with tempfile.TemporaryDirectory(prefix="pir-explorer-") as folder:
        path = str(Path(folder, "program.json"))
        # Paddle 3.0 must be told the one version that it knows.
        older = {"pir_version": 1} if paddle.__version__.startswith("3.0.") else {}
        paddle.base.core.serialize_pir_program(program, path, **older)
        graph = load(path)
    graph.sources = ()
    fetch_unread_results(graph)
    for name in (op.output.label for op in graph.find(PARAMETER)):
        if (variable := scope.find_var(name)) and variable.get_tensor()._is_initialized():
            graph.weights[name] = _from_paddle(variable.get_tensor())
    if graph.missing_weights:
        graph.origin = Origin(
            weights_problem=f"The scope holds no {graph.missing_weights[0]!r}. Run the startup "
            "program, or give the right scope: explorer.load(program, scope)."
        )
    return graph


def _twin(layer: Any) -> Any:
    """Exporting converts a layer in place and changes its mode, so a copy is exported."""
    twin = copy.deepcopy(layer)
    for own, copied in zip(layer.state_dict().values(), twin.state_dict().values(), strict=True):
        copied.name = own.name
    twin.eval()
    return twin


def _arguments(layer: Any, sample: Any) -> dict[str, Array]:
    """In the order of `forward`'s parameters."""
    forward = getattr(layer.forward, "dygraph_function", layer.forward)
    parameters = inspect.signature(forward).parameters.values()
    names = [p.name for p in parameters if p.kind < p.VAR_POSITIONAL and p.name != "self"]
    if isinstance(sample, str | os.PathLike):
        sample = load_arrays(user_path(sample))
    if not isinstance(sample, Mapping):
        sample = {next(iter(names), "x"): sample}
    # Feeds under other names are given in their own order.
    order = sorted(sample, key=names.index) if {*sample} <= {*names} else list(sample)
    if {*sample} <= {*names} and order != names[: len(order)]:
        gap = next(name for name in names if name not in sample)
        raise ExplorerError(f"The feeds leave out {gap!r}, which comes before {order[-1]!r}.")
    return {key: np.asarray(sample[key]) for key in order}


def _type_of(
    key: str, samples: Sequence[Mapping[str, Array]], floats: str
) -> tuple[list[int], str]:
    """numpy's own default is float64, which is taken to mean the layer's `floats`."""
    arrays = [sample.get(key) for sample in samples]
    shapes = [array.shape for array in arrays if array is not None]
    if len(shapes) < len(arrays) or len({*map(len, shapes)}) > 1:
        raise ExplorerError(f"Each sample must give {key!r}, with the same number of axes.")
    sizes = [axis[0] if len({*axis}) == 1 else -1 for axis in zip(*shapes, strict=True)]
    dtype = samples[0][key].dtype.name
    return sizes, floats if dtype == "float64" else dtype


def _from_paddle(tensor: Any) -> Array:
    array = np.array(tensor)
    array.flags.writeable = False
    return array.view(BFLOAT16) if array.dtype == np.uint16 else array
