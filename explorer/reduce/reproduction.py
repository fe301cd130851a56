"""Writes a small faulty program as a folder to attach to a bug report, and tries it."""

from __future__ import annotations

import shutil
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from explorer.analysis.table import html_paragraph
from explorer.draw import graph_svg
from explorer.draw.embed import as_img
from explorer.errors import ExplorerError
from explorer.executor import run
from explorer.executor.interpreter import Feeds
from explorer.formats.atomic import draft_name, is_draft, put_in_place
from explorer.formats.files import PathLike, as_path, save
from explorer.formats.legacy.writer import write_legacy_program
from explorer.formats.params import write_params
from explorer.ir import Array, Graph
from explorer.ir.legacy import is_legacy
from explorer.ir.types import BFLOAT16
from explorer.reduce.script import Script, ScriptRun, is_ours, run_script
from explorer.replay.older import in_version
from explorer.replay.process import PaddleProcess
from explorer.replay.requests import with_a_weight

SCRIPT, FEEDS = "reproduce.py", "feeds.npz"
_PROGRAM, _LEGACY_PROGRAM, _WEIGHTS = "inference.json", "inference.pdmodel", "inference.pdiparams"
_EXPECTED, _PICTURE = "expected.npz", "picture.svg"
_FILES = (_PROGRAM, _LEGACY_PROGRAM, _WEIGHTS, FEEDS, _EXPECTED, _PICTURE, SCRIPT)


@dataclass(frozen=True, repr=False)
class Reduction:
    """A written folder. `ops` counts every op of `program`, its inputs and outputs included.

    It `reproduces` if a check of the written files found the fault, and none found it gone.
    `in_paddle` is the script's own finding: None if it was not run or could not tell.
    """

    folder: Path
    program: Graph
    reproduces: bool
    in_paddle: bool | None
    summary: str
    picture: str

    @property
    def ops(self) -> int:
        return len(self.program)

    def __repr__(self) -> str:
        outcome = "reproduces" if self.reproduces else "not reproduced"
        return f"<Reduction of {self.program.name}: {self.ops} ops, {outcome}>"

    def _repr_html_(self) -> str:
        picture = as_img(self.picture, "The reduced program") if self.picture else ""
        return html_paragraph(self.summary) + picture


def write_reproduction(
    folder: PathLike,
    program: Graph,
    feeds: Feeds,
    script: Script,
    paddle: PaddleProcess | None = None,
    picture: str | None = None,
    retrace: Callable[[Path], bool] | None = None,
) -> Reduction:
    """Write the folder, then check it with `retrace(folder)` and by running the script."""
    target = require_free(folder, program)
    picture = _drawn(program) if picture is None else picture
    with _drafting(target) as draft:
        _write_program(draft, with_a_weight(program) if script.kind == "predictor" else program)
        _write_arrays(draft / FEEDS, feeds)
        if script.compares:
            _write_arrays(draft / _EXPECTED, _expected(program, feeds))
        if picture:
            (draft / _PICTURE).write_text(picture, encoding="utf-8")
        (draft / SCRIPT).write_text(script.text, encoding="utf-8")
        retraced = None if retrace is None else retrace(draft)
        if script.kind == "explorer":
            ran = ScriptRun(
                None, "Paddle cannot run these passes, so the script uses the explorer."
            )
        else:
            ran = run_script(draft / SCRIPT, paddle or PaddleProcess())
    findings = [found for found in (retraced, ran.shows_fault) if found is not None]
    sentences = [f"Reduced to {len(program)} ops."]
    if is_legacy(program):
        sentences.append(f"The pass reads legacy programs, so the program is {_LEGACY_PROGRAM}.")
    if retraced is not None:
        outcome = "show" if retraced else "do not show"
        sentences.append(f"Loaded and traced again, the written files {outcome} the fault.")
    summary = " ".join([*sentences, ran.sentence])
    reproduces = bool(findings) and all(findings)
    return Reduction(target, program, reproduces, ran.shows_fault, summary, picture)


def require_free(folder: PathLike, model: Graph) -> Path:
    """The folder, if it is new, empty or just an earlier reduction that `model` is not from."""
    path = as_path(folder)
    try:
        if not path.exists():
            return path
        if not path.is_dir():
            problem = "it is a file"
        elif any(source.exists() and source.parent.samefile(path) for source in model.sources):
            problem = "the model was loaded from it"
        elif foreign := _foreign_entries(path):
            problem = f"it holds {min(foreign)}, which is not part of a reduction"
        else:
            return path
    except (OSError, ValueError) as error:
        problem = getattr(error, "strerror", None) or str(error)
    raise ExplorerError(f"Cannot write to {path}: {problem}. Choose a new or empty folder.")


def _foreign_entries(folder: Path) -> list[str]:
    known = _FILES if is_ours(folder / SCRIPT) else ()
    entries = (each for each in folder.iterdir() if not is_draft(each))
    return [each.name for each in entries if each.name not in known or each.is_dir()]


@contextmanager
def _drafting(target: Path) -> Iterator[Path]:
    """A folder whose files reach `target` only once all are written and checked."""
    try:
        # A folder that exists may be someone's working directory, so it is never replaced.
        exists = target.exists()
        draft = (target if exists else target.parent) / draft_name()
        draft.mkdir(parents=True)
        try:
            yield draft
            if not exists:
                draft.rename(target)
            for name in _FILES if exists else ():
                if (draft / name).exists():
                    put_in_place(draft / name, target / name)
                else:
                    (target / name).unlink(missing_ok=True)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    except OSError as error:
        raise ExplorerError(f"Cannot write to {target}: {error.strerror or error}.") from None


def _write_program(folder: Path, program: Graph) -> None:
    if is_legacy(program):
        (folder / _LEGACY_PROGRAM).write_bytes(write_legacy_program(program))
        with (folder / _WEIGHTS).open("wb") as file:
            write_params(file, program.weights)
    else:
        # Every Paddle 3 reads the first version.
        save(in_version(program, 1), folder / _PROGRAM)
        (folder / _WEIGHTS).touch()


def _write_arrays(path: Path, arrays: Mapping[str, Array]) -> None:
    """`numpy.savez` would take an input called `file` for its own argument."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                np.save(file, array.astype(np.float32) if array.dtype == BFLOAT16 else array)


def _expected(program: Graph, feeds: Feeds) -> dict[str, Array]:
    try:
        return {f"output_{index}": array for index, array in enumerate(run(program, feeds))}
    except ExplorerError:
        return {}


def _drawn(program: Graph) -> str:
    try:
        return graph_svg(program)
    except ExplorerError:
        return ""
