"""Finding a model's files from a file, a prefix or a folder, and knowing the wrong ones."""

from __future__ import annotations

from pathlib import Path

from explorer.errors import ExplorerError

PROGRAM_SUFFIXES = (".json",)
WEIGHTS_SUFFIX = ".pdiparams"

_EXPORT = "Export the model with paddle.jit.save"
_WRONG_SUFFIXES = {
    ".onnx": f"it is an ONNX model, not a Paddle one. {_EXPORT}",
    ".pdparams": f"it is a training checkpoint, which holds no program. {_EXPORT}",
    ".pdmodel": f"it is a legacy program, which this release cannot read. {_EXPORT} in Paddle 3",
}
_STOCK_STEMS = ("inference", "model")


def find_program(path: Path) -> Path:
    if path.is_dir():
        return _only_program(path)
    is_weights = path.suffix.lower() == WEIGHTS_SUFFIX
    if path.is_file() and not is_weights:
        return path
    stem = path.stem if is_weights else path.name
    if found := _beside(path, stem, PROGRAM_SUFFIXES):
        return found
    if path.is_file():
        return _only_program(path.parent)
    raise ExplorerError(f"Cannot load {path}: there is no such file, folder or model prefix.")


def find_weights(program: Path) -> Path | None:
    return _beside(program, program.stem, (WEIGHTS_SUFFIX,))


def model_name(program: Path) -> str:
    """Most programs are called `inference`, so the folder says more."""
    is_stock = program.stem.lower() in _STOCK_STEMS
    return (is_stock and program.resolve().parent.name) or program.stem


def refuse_wrong_kind(path: Path) -> None:
    """Name the files that users often have in place of a model's."""
    with path.open("rb") as file:
        start = file.read(64)
    if not start.strip():
        raise ExplorerError("it is empty. Export or copy it again")
    if start.startswith(b"version https://git-lfs"):
        raise ExplorerError("it is a Git LFS pointer, not the file itself. Run `git lfs pull`")
    if problem := _WRONG_SUFFIXES.get(path.suffix.lower()):
        raise ExplorerError(problem)


def _beside(path: Path, stem: str, suffixes: tuple[str, ...]) -> Path | None:
    siblings = sorted(path.parent.iterdir()) if path.parent.is_dir() else []
    named = [p for p in siblings if p.stem == stem and p.is_file()]
    return next((p for suffix in suffixes for p in named if p.suffix.lower() == suffix), None)


def _only_program(folder: Path) -> Path:
    files = sorted(p for p in folder.iterdir() if p.is_file())
    programs = [p for p in files if p.suffix.lower() in PROGRAM_SUFFIXES]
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
