"""A model as a program file with a weights file beside it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

import numpy as np

from explorer.errors import ExplorerError
from explorer.formats import locate
from explorer.formats.archives import is_archive, unpacked
from explorer.formats.atomic import replacing
from explorer.formats.decoding import decode
from explorer.formats.ends import require_sound_ends
from explorer.formats.legacy.reader import read_legacy_program
from explorer.formats.legacy.saving import legacy_program, legacy_weights
from explorer.formats.overwriting import require_no_other_owner, require_not_source
from explorer.formats.params import read_param_files, read_params, write_params
from explorer.formats.pir_reader import read_program
from explorer.formats.pir_writer import write_program
from explorer.formats.text import Dump, read_dump, split_dumps
from explorer.ir import Array, Graph, Op, Type
from explorer.ir.graph import Origin
from explorer.ir.legacy import LEGACY, is_legacy
from explorer.ir.traits import INPUT_OPS, OUTPUT_OPS, PARAMETER
from explorer.limits import (
    MAX_CONFIG_BYTES,
    MAX_PROGRAM_BYTES,
    MAX_TEXT_BYTES,
    excess,
    read_limited,
)

PathLike: TypeAlias = str | os.PathLike[str]


def load(path: PathLike, params: PathLike | None = None) -> Graph:
    given = as_path(path)
    with reading(given, errors=OSError):
        if not is_archive(given):
            return _load_files(given, params)
    with ExitStack() as stack:
        with reading(given):
            folder = stack.enter_context(unpacked(given))
        try:
            graph = _load_files(folder, params)
        except ExplorerError as error:
            raise ExplorerError(str(error).replace(str(folder), str(given))) from None
    outside = (each for each in graph.sources if not each.is_relative_to(folder.resolve()))
    graph.sources = (given.resolve(), *outside)
    return graph


def _load_files(given: Path, params: PathLike | None) -> Graph:
    program = locate.find_program(given)
    with reading(program):
        graph, declared = _read(program)
        require_sound_ends(graph)
        scratch = scratch_parameters(graph)
    graph.sources = (program.resolve(),)
    if (config := locate.find_image_config(program)) and os.access(config, os.R_OK):
        with config.open("rb") as file:
            content = file.read(MAX_CONFIG_BYTES + 1)
        graph.origin = graph.origin._replace(image_config=(config.name, content))

    if params is None and locate.is_weights(given):
        params = given
    weights = locate.find_weights(program) if params is None else as_path(params)
    if weights is None or weights.is_dir():
        _load_param_files(graph, weights or program.parent, required=weights is not None)
        _load_unread_files(graph, weights or program.parent, declared)
    elif declared or params is not None:
        with reading(weights):
            _load_combined(graph, weights, declared)
    graph.weights |= scratch
    return graph


def _load_combined(graph: Graph, path: Path, declared: dict[str, Type]) -> None:
    graph.sources += (path.resolve(),)
    if locate.is_pointer(path):
        graph.origin = graph.origin._replace(weights_problem=f"{path.name} {locate.POINTER}.")
        return
    locate.refuse_wrong_kind(path)
    stored, used = read_params(path, declared), _parameters(graph)
    graph.weights = {name: array for name, array in stored.items() if name in used}
    unread = {name: array for name, array in stored.items() if name not in used}
    graph.origin = graph.origin._replace(unread_weights=unread)


def weights_remedy(graph: Graph) -> str:
    """For a graph with missing weights."""
    usual = "Put the model's .pdiparams file beside its program, or load it with params=."
    return graph.origin.weights_problem or usual


def _read(program: Path) -> tuple[Graph, dict[str, Type]]:
    """The graph, and the parameters that its weights file holds."""
    locate.refuse_wrong_kind(program)
    name = locate.model_name(program)
    if locate.is_legacy_program(program):
        content = read_limited(program, MAX_PROGRAM_BYTES)
        graph, declared = read_legacy_program(content, name)
        graph.origin = Origin(content)
        return graph, declared
    # A log may have any name, so it is whatever is not named or started as a program is.
    is_named = locate.is_named_as_program(program)
    text = "" if is_named else decode(read_limited(program, MAX_TEXT_BYTES))
    if is_named or re.match(r'\W*\{\s*"', text[:64]):
        graph = read_program(read_limited(program, MAX_PROGRAM_BYTES), name)
    else:
        dumps = split_dumps(text) or [Dump()]
        graph = read_dump(dumps[0], name)
        graph.log = program.resolve() if len(dumps) > 1 else None
    return graph, _parameters(graph)


def _load_param_files(graph: Graph, folder: Path, required: bool) -> None:
    declared = _parameters(graph)
    with reading(folder):
        files = locate.find_param_files(folder, declared, graph.sources[0])
        if required and declared and not files:
            raise ExplorerError(
                f"it holds no file for the weight {next(iter(declared))!r}, or for any other. "
                "Give the model's own folder, or a combined weights file, as params="
            )
        real = {name: path for name, path in files.items() if not locate.is_pointer(path)}
        graph.weights = read_param_files(real, declared)
    graph.sources += tuple(path.resolve() for path in files.values())
    if files and (absent := [name for name in declared if name not in real]):
        problem = f"There is no file for the weight {absent[0]!r}. Copy the whole folder again."
        if absent[0] in files:
            problem = f"The file of the weight {absent[0]!r} {locate.POINTER}."
        graph.origin = graph.origin._replace(weights_problem=problem)


def _load_unread_files(graph: Graph, folder: Path, declared: dict[str, Type]) -> None:
    """They matter only when the model is saved, so a bad one does not stop it from loading."""
    with suppress(OSError, ExplorerError):
        names = declared.keys() - _parameters(graph).keys()
        files = locate.find_param_files(folder, names, graph.sources[0])
        graph.origin = graph.origin._replace(unread_weights=read_param_files(files, declared))


def save(graph: Graph, path: PathLike) -> Path:
    """Write `graph` in its own format, with its weights beside it. Gives the program's path."""
    if not isinstance(graph, Graph):
        raise ExplorerError(
            f"save takes a Graph, such as trace.result or trace.model, not {type(graph).__name__}."
        )
    is_old = is_legacy(graph)
    program = _program_path(graph, as_path(path))
    weights_path = program.with_suffix(locate.WEIGHTS_SUFFIX)
    for target in (program, weights_path):
        require_not_source(target, graph)
    require_no_other_owner(weights_path, program)

    names = _parameters(graph)
    weights = {name: graph.weights[name] for name in names if name in graph.weights}
    if weights and len(weights) < len(names):
        raise ExplorerError(
            f"Cannot save {program}: the weight {graph.missing_weights[0]!r} has no values, and a "
            "weights file must hold them all."
        )
    if names and not weights and os.path.lexists(weights_path):
        raise ExplorerError(
            f"Cannot save {program}: the graph has no weights, and {weights_path.name} would be "
            "taken for them. Choose another name."
        )
    try:
        content = legacy_program(graph) if is_old else write_program(graph)
        if is_old and weights:
            weights = legacy_weights(graph, content)
    except (ValueError, LookupError, TypeError) as error:
        raise ExplorerError(f"Cannot save {program}: the graph is broken ({error}).") from None
    with ExitStack() as files:
        files.enter_context(replacing(program)).write(content)
        if weights:
            write_params(files.enter_context(replacing(weights_path)), weights)
    return program


def _program_path(graph: Graph, given: Path) -> Path:
    legacy = next((op for op in graph if op.name.startswith(LEGACY)), None)
    suffix = ".pdmodel" if legacy else ".json"
    is_folder = os.path.isdir(given)  # noqa: PTH112  (Path.is_dir raises on a name that is too long)
    if legacy and (pir := next((op for op in graph if _is_pir_only(op)), None)):
        raise ExplorerError(
            f"Cannot save {graph.name}: no format holds both legacy and PIR ops, such as "
            f"{legacy.label} and {pir.label}. Save trace.model, or a graph that is fully "
            "translated. If an op is never translated, the trace's why_not(op) says why."
        )
    if legacy and not is_folder and given.suffix.lower() == ".json":
        raise ExplorerError(
            f"Cannot save {graph.name}: {legacy.label} is a legacy op, which PIR JSON cannot hold. "
            'Give a name that ends in .pdmodel, or save explorer.trace(graph, ["translate_to_pir"])'
            ".result instead."
        )
    if is_folder:
        return given / f"inference{suffix}"
    return given if given.suffix.lower() == suffix else given.with_name(given.name + suffix)


def _is_pir_only(op: Op) -> bool:
    return op.name.startswith(("pd_op.", "onednn_op.")) and op.name not in INPUT_OPS | OUTPUT_OPS


def as_path(path: PathLike) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise ExplorerError(f"Expected a path, not {type(path).__name__}.")
    text = os.fsdecode(path)
    try:
        is_valid = b"\0" not in os.fsencode(text)
    except UnicodeError:
        is_valid = False
    if not (text and is_valid):
        raise ExplorerError(f"Expected a path, but no file can be called {text!r}.")
    # Unlike Path's, this one leaves a name such as ~draft alone.
    return Path(os.path.expanduser(text))  # noqa: PTH111


def _parameters(graph: Graph) -> dict[str, Type]:
    """Those that a weights file holds."""
    stored = (op for op in graph if op.name == PARAMETER and _is_stored(op))
    return {op.attrs["parameter_name"]: op.output.type for op in stored}


def _is_stored(parameter: Op) -> bool:
    return parameter.attrs.get("persistable") != [False]


def scratch_parameters(graph: Graph) -> dict[str, Array]:
    """Working space that Paddle does not save, such as an LSTM's dropout state."""
    arrays = {}
    for value in (op.output for op in graph if op.name == PARAMETER and not _is_stored(op)):
        if value.shape is not None:
            zero, shape = np.zeros((), value.dtype), [max(size, 0) for size in value.shape]
            if problem := excess(shape, zero.itemsize):
                raise ExplorerError(f"for the parameter {value.label!r}, {problem}")
            arrays[value.label] = np.broadcast_to(zero, shape)
    return arrays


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
