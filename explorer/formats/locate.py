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
    ".safetensors": f"it holds weights in another format, and no program. {_EXPORT}",
    ".pdparams": f"it is a training checkpoint, which holds no program. {_EXPORT}",
}
_POINTER_START = b"version https://git-lfs"
POINTER = "is a Git LFS pointer, not the file itself. Run `git lfs pull`"
_WRONG_STARTS = {
    _POINTER_START: f"it {POINTER}",
    rb"\x08[\x01-\x1f][\x12\x1a\x22\x28\x32\x3a\x42]": _WRONG_SUFFIXES[".onnx"],
    rb"\x80[\x02-\x05]": f"it is a pickle, such as a training checkpoint, never opened. {_EXPORT}",
    rb"PK\x03\x04|\x1f\x8b": "it is an archive that cannot be read here. Unpack it, and give that",
    rb"\x93NUMPY": "it is a numpy array, not a part of a model. Give it as the feeds",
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
    # With separate_parameters=True, Paddle drops the prefix that it was given.
    if path.is_file() or _beside(path, "__model__", (".json",)):
        return _only_program(path.parent)
    raise ExplorerError(f"Cannot load {path}: there is no such file, folder or model prefix.")


def is_weights(path: Path) -> bool:
    if path.suffix.lower() == ".pdparams":
        return path.is_file() and _start(path).startswith(_TENSOR_START)
    return path.suffix.lower() == WEIGHTS_SUFFIX or (path.name in _OLD_WEIGHTS and path.is_file())


def is_pointer(path: Path) -> bool:
    return _start(path).startswith(_POINTER_START)


def find_image_config(program: Path) -> Path | None:
    """Paddle's model zoos say in one of these how to prepare an image."""
    stems = (program.stem, "inference", "infer_cfg", "deploy")
    return next(filter(None, (_beside(program, stem, (".yml", ".yaml")) for stem in stems)), None)


def holds_a_program(folder: Path) -> bool:
    files = (p for p in folder.iterdir() if p.is_file() and is_named_as_program(p))
    return any(
        not p.name.startswith("._")
        and (p.suffix.lower() != ".json" or p.stem.lower() in _STOCK_STEMS or find_weights(p))
        for p in files
    )


def is_legacy_program(path: Path) -> bool:
    """A program's first field is its blocks, whose tag is the byte of a line break."""
    start, suffix = _start(path), path.suffix.lower()
    if suffix == ".json" or re.match(rb'\{|\s*\{\s*"', start):
        return False
    return is_named_as_program(path) or (start.startswith(b"\n") and b"\x08\x00\x10" in start)


def is_named_as_program(path: Path) -> bool:
    return path.suffix.lower() in PROGRAM_SUFFIXES or path.name in _OLD_PROGRAMS


def find_weights(program: Path) -> Path | None:
    """The one file that holds all the weights, if there is one."""
    found = _beside(program, program.stem, (WEIGHTS_SUFFIX,))
    if found or program.suffix.lower() == ".json":
        return found
    others = [_beside(program, program.stem, (".pdparams",)), *map(program.with_name, _OLD_WEIGHTS)]
    return next((path for path in others if path and is_weights(path)), None)


def find_param_files(folder: Path, names: Iterable[str], program: Path) -> dict[str, Path]:
    """The files named after parameters. A name comes from the program, so it may lead anywhere."""
    paths = {name: Path(name) for name in names if "\0" not in name}
    inside = {n: folder / p for n, p in paths.items() if not p.anchor and ".." not in p.parts}
    # A download cache links every file of a model, the program too, into one other folder.
    home, cache = folder.resolve(), program.parent
    files = {name: path.resolve() for name, path in inside.items() if path.is_file()}
    return {n: p for n, p in files.items() if p.is_relative_to(home) or p.parent == cache}


def model_name(program: Path) -> str:
    """Most programs are called `inference`, so the folder says more."""
    is_stock = program.stem.lower() in _STOCK_STEMS
    name = (is_stock and program.resolve().parent.name) or program.stem
    # A name in another encoding, as archives from Windows leave, could not be written as text.
    return name.encode(errors="backslashreplace").decode()


def refuse_wrong_kind(path: Path) -> None:
    """Name the files that users often have in place of a model's."""
    start = _start(path)
    if not start.strip() and path.stat().st_size == len(start):
        raise ExplorerError("it is empty. Export or copy it again")
    problem = next((text for sign, text in _WRONG_STARTS.items() if re.match(sign, start)), None)
    if problem or ((problem := _WRONG_SUFFIXES.get(path.suffix.lower())) and not is_weights(path)):
        raise ExplorerError(problem)


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(64)


def _beside(path: Path, stem: str, suffixes: tuple[str, ...]) -> Path | None:
    siblings = sorted(path.parent.iterdir()) if path.parent.is_dir() else []
    named = [p for p in siblings if p.stem.casefold() == stem.casefold() and p.is_file()]
    named.sort(key=lambda p: p.stem != stem)
    return next((p for suffix in suffixes for p in named if p.suffix.lower() == suffix), None)


def _only_program(folder: Path) -> Path:
    # macOS leaves a hidden twin of each file in archives and on shared disks.
    files = sorted(p for p in folder.iterdir() if p.is_file() and not p.name.startswith("._"))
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
