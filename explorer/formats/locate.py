"""Finding a model's files from a file, a prefix or a folder, and knowing the wrong ones."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

from explorer.errors import ExplorerError

PROGRAM_SUFFIXES = (".json", ".pdmodel")
WEIGHTS_SUFFIX = ".pdiparams"

_EXPORT = "Export the model with paddle.jit.save"
_WRONG_SUFFIXES = {
    ".onnx": f"it is an ONNX model, not a Paddle one. {_EXPORT}",
    ".pdparams": f"it is a training checkpoint, which holds no program. {_EXPORT}",
}
_STOCK_STEMS = ("inference", "model", "__model__")
_OLD_PROGRAMS = ("__model__", "model")
_OLD_WEIGHTS = ("__params__", "params")
# A tensor starts with its version, 0, which no pickle does.
_TENSOR_START = bytes(4)


def find_program(path: Path) -> Path:
    if path.is_dir():
        return _only_program(path)
    if path.is_file() and not is_weights(path):
        return path
    stem = path.stem if is_weights(path) else path.name
    if found := _beside(path, stem, PROGRAM_SUFFIXES):
        return found
    if path.is_file():
        return _only_program(path.parent)
    raise ExplorerError(f"Cannot load {path}: there is no such file, folder or model prefix.")


def is_weights(path: Path) -> bool:
    if path.suffix.lower() == ".pdparams":
        return path.is_file() and _start(path).startswith(_TENSOR_START)
    return path.suffix.lower() == WEIGHTS_SUFFIX or (path.name in _OLD_WEIGHTS and path.is_file())


def is_text(path: Path) -> bool:
    """A log may have any name, so it is whatever is not named or started as a program is."""
    if path.suffix.lower() in PROGRAM_SUFFIXES or path.name in _OLD_PROGRAMS:
        return False
    start = _start(path)
    is_json = re.match(rb'\W*\{\s*"', start.replace(b"\0", b"")) is not None
    is_protobuf = start.startswith(b"\n") and b"\x08\x00\x10" in start
    return not (is_json or is_protobuf)


def is_legacy_program(path: Path) -> bool:
    """A program's first field is its blocks, whose tag is the byte of a line break."""
    start, suffix = _start(path), path.suffix.lower()
    if suffix == ".json" or start.startswith(b"{"):
        return False
    return suffix == ".pdmodel" or path.name in _OLD_PROGRAMS or start.startswith(b"\n")


def find_weights(program: Path) -> Path | None:
    """The one file that holds all the weights, if there is one."""
    found = _beside(program, program.stem, (WEIGHTS_SUFFIX,))
    if found or program.suffix.lower() == ".json":
        return found
    names = (f"{program.stem}.pdparams", *_OLD_WEIGHTS)
    return next((p for name in names if is_weights(p := program.with_name(name))), None)


def find_param_files(folder: Path, names: Iterable[str]) -> dict[str, Path]:
    """The files named after parameters. A name comes from the program, so it may lead anywhere."""
    paths = {name: Path(name) for name in names if "\0" not in name}
    inside = {n: folder / p for n, p in paths.items() if not p.anchor and ".." not in p.parts}
    return {name: path for name, path in inside.items() if path.is_file()}


def model_name(program: Path) -> str:
    """Most programs are called `inference`, so the folder says more."""
    is_stock = program.stem.lower() in _STOCK_STEMS
    return (is_stock and program.resolve().parent.name) or program.stem


def refuse_wrong_kind(path: Path) -> None:
    """Name the files that users often have in place of a model's."""
    start = _start(path)
    if not start.strip():
        raise ExplorerError("it is empty. Export or copy it again")
    if start.startswith(b"version https://git-lfs"):
        raise ExplorerError("it is a Git LFS pointer, not the file itself. Run `git lfs pull`")
    if (problem := _WRONG_SUFFIXES.get(path.suffix.lower())) and not is_weights(path):
        raise ExplorerError(problem)


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(64)


def _beside(path: Path, stem: str, suffixes: tuple[str, ...]) -> Path | None:
    siblings = sorted(path.parent.iterdir()) if path.parent.is_dir() else []
    named = [p for p in siblings if p.stem == stem and p.is_file()]
    return next((p for suffix in suffixes for p in named if p.suffix.lower() == suffix), None)


def _only_program(folder: Path) -> Path:
    files = sorted(p for p in folder.iterdir() if p.is_file())
    programs = [p for p in files if p.suffix.lower() in PROGRAM_SUFFIXES]
    # Paddle 3 may export both forms of one model.
    programs = [p for p in programs if p == _beside(p, p.stem, PROGRAM_SUFFIXES)]
    programs += [p for p in files if p.name in _OLD_PROGRAMS]
    # Model folders also hold configurations and vocabularies in JSON.
    programs = (
        [p for p in programs if find_weights(p)]
        or [p for p in programs if p.stem.lower() in _STOCK_STEMS]
        or programs
        or [p for p in files if p.suffix.lower() in _WRONG_SUFFIXES][:1]
    )
    if not programs:
        raise ExplorerError(f"Cannot load {folder}: it holds no program, such as inference.json.")
    if len(programs) > 1:
        names = ", ".join(p.name for p in programs)
        raise ExplorerError(f"Cannot load {folder}: it holds several programs ({names}). Name one.")
    return programs[0]
