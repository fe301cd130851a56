"""A model as a program file with a weights file beside it."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TypeAlias

import numpy as np

from explorer.errors import ExplorerError
from explorer.formats import locate
from explorer.formats.atomic import replacing
from explorer.formats.legacy_reader import read_legacy_program
from explorer.formats.params import read_param_files, read_params, write_params
from explorer.formats.pir_reader import read_program
from explorer.formats.pir_writer import write_program
from explorer.formats.text import Dump, decode, read_dump, split_dumps
from explorer.ir import Array, Graph, Op, Type
from explorer.ir.legacy import LEGACY
from explorer.ir.op import PARAMETER

PathLike: TypeAlias = str | os.PathLike[str]


def load(path: PathLike, params: PathLike | None = None) -> Graph:
    """Load a model from its program file, its prefix or its folder; or from PIR text.

    The weights are found beside the program unless `params` names them. A program without
    weights still opens; `graph.missing_weights` lists them.
    """
    given = as_path(path)
    with reading(given, errors=OSError):
        program = locate.find_program(given)
    with reading(program):
        locate.refuse_wrong_kind(program)
        content, name = program.read_bytes(), locate.model_name(program)
        is_text = locate.is_text(program)
        if is_legacy := not is_text and locate.is_legacy_program(program):
            graph, declared = read_legacy_program(content, name)
        else:
            graph = _read_text(content, program) if is_text else read_program(content, name)
            declared = _parameters(graph)
    graph.sources = (program.resolve(),)

    if params is None and locate.is_weights(given):
        params = given
    weights = locate.find_weights(program) if params is None else as_path(params)
    if is_legacy and (weights is None or weights.is_dir()):
        _load_param_files(graph, weights or program.parent, required=weights is not None)
    elif weights is not None and (declared or params is not None):
        with reading(weights):
            locate.refuse_wrong_kind(weights)
            stored = read_params(weights, declared)
        used = _parameters(graph)
        graph.weights = {name: array for name, array in stored.items() if name in used}
        graph.sources += (weights.resolve(),)
    graph.weights |= _scratch_parameters(graph)
    return graph


def _read_text(content: bytes, path: Path) -> Graph:
    dumps = split_dumps(decode(content)) or [Dump()]
    graph = read_dump(dumps[0], locate.model_name(path))
    graph.log = path.resolve() if len(dumps) > 1 else None
    return graph


def _load_param_files(graph: Graph, folder: Path, required: bool) -> None:
    declared = _parameters(graph)
    with reading(folder):
        files = locate.find_param_files(folder, declared)
        absent = [name for name in declared if name not in files]
        if absent and (files or required):
            raise ExplorerError(
                f"it holds no file for the weight {absent[0]!r}. Copy the whole folder again, "
                "or give a combined weights file as params="
            )
        graph.weights = read_param_files(files, declared)
    graph.sources += tuple(path.resolve() for path in files.values())


def save(graph: Graph, path: PathLike) -> Path:
    """Write `graph` as PIR JSON, with its weights beside it. Gives the program's path."""
    if not isinstance(graph, Graph):
        raise ExplorerError(
            f"save takes a Graph, such as trace.result, not {type(graph).__name__}."
        )
    if legacy := next((op for op in graph if op.name.startswith(LEGACY)), None):
        raise ExplorerError(
            f"Cannot save {graph.name}: {legacy.label} is a legacy op, which PIR JSON cannot hold. "
            'Save explorer.trace(graph, ["translate_to_pir"]).result instead. If the op is still '
            "there, the trace's why_not(op) says why."
        )
    program = as_path(path)
    if program.is_dir():
        program /= "inference.json"
    elif program.suffix.lower() != ".json":
        program = program.with_name(f"{program.name}.json")
    weights_path = program.with_suffix(locate.WEIGHTS_SUFFIX)
    for target in (program, weights_path):
        if target.exists() and any(s.exists() and s.samefile(target) for s in graph.sources):
            raise ExplorerError(
                f"Cannot save to {target}: the model was loaded from it. Choose another name."
            )

    names = _parameters(graph)
    weights = {name: graph.weights[name] for name in names if name in graph.weights}
    if weights and len(weights) < len(names):
        raise ExplorerError(
            f"Cannot save {program}: the weight {graph.missing_weights[0]!r} has no values, and a "
            "weights file must hold them all."
        )
    if names and not weights and weights_path.exists():
        raise ExplorerError(
            f"Cannot save {program}: the graph has no weights, and {weights_path.name} would be "
            "taken for them. Choose another name."
        )
    try:
        content = write_program(graph)
    except (ValueError, KeyError) as error:
        raise ExplorerError(f"Cannot save {program}: the graph is broken ({error}).") from None
    with ExitStack() as files:
        files.enter_context(replacing(program)).write(content)
        if weights:
            write_params(files.enter_context(replacing(weights_path)), weights)
    return program


def as_path(path: PathLike) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise ExplorerError(f"Expected a path, not {type(path).__name__}.")
    return Path(path).expanduser()


def _parameters(graph: Graph) -> dict[str, Type]:
    """Those that a weights file holds."""
    stored = (op for op in graph if op.name == PARAMETER and _is_stored(op))
    return {op.attrs["parameter_name"]: op.output.type for op in stored}


def _is_stored(parameter: Op) -> bool:
    return parameter.attrs.get("persistable") != [False]


def _scratch_parameters(graph: Graph) -> dict[str, Array]:
    """Working space that Paddle does not save, such as an LSTM's dropout state."""
    values = (op.output for op in graph if op.name == PARAMETER and not _is_stored(op))
    return {
        value.label: np.broadcast_to(np.zeros((), value.dtype), [max(n, 0) for n in value.shape])
        for value in values
        if value.shape is not None
    }


@contextmanager
def reading(
    path: Path, errors: type[Exception] | tuple[type[Exception], ...] = (OSError, ExplorerError)
) -> Iterator[None]:
    """The readers say what is wrong; this says with which file."""
    try:
        yield
    except errors as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise ExplorerError(f"Cannot load {path}: {cause}.") from None
