"""Writing a file so that a failure leaves the old one whole."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from explorer.errors import ExplorerError


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it has been written in full."""
    draft = path.parent / draft_name()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as file:
                yield file
            put_in_place(draft, path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise ExplorerError(f"Cannot write {path}: {error.strerror or error}.") from None


def draft_name() -> str:
    return f".{uuid.uuid4().hex}.tmp"


def is_draft(path: Path) -> bool:
    """A process that is killed outright leaves its draft behind."""
    return re.fullmatch(r"\.[0-9a-f]{32}\.tmp", path.name) is not None


def put_in_place(draft: Path, path: Path) -> None:
    if path.is_file():
        shutil.copymode(path, draft)
    draft.replace(path)


def require_writable(path: Path) -> None:
    """For a file that is written only after long work. It creates nothing."""
    folder = next(each for each in path.absolute().parents if os.path.lexists(each))
    if os.path.isdir(path):  # noqa: PTH112  (Path.is_dir raises on a name that is too long)
        raise ExplorerError(f"Cannot write {path}: it is a folder.")
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise ExplorerError(f"Cannot write {path}: {error.strerror or error}.") from None
