"""The `.tar`, `.tar.gz` and `.zip` files in which model zoos hand a model out."""

from __future__ import annotations

import lzma
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import IO, NamedTuple

from explorer.errors import ExplorerError
from explorer.formats.locate import holds_a_program
from explorer.limits import MAX_ARCHIVE_BYTES, MAX_ARCHIVE_FILES

_SUFFIXES = (".tar", ".tgz", ".gz", ".bz2", ".xz", ".zip")
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, EOFError, zlib.error, lzma.LZMAError)


class _Member(NamedTuple):
    name: str
    size: int
    open: Callable[[], IO[bytes] | None]


def is_archive(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(262)
    is_packed = start.startswith((b"PK\3\4", b"\x1f\x8b", b"BZh", b"\xfd7zXZ"))
    return start.endswith(b"ustar") or (is_packed and path.suffix.lower() in _SUFFIXES)


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """The folder of the one model in the archive, which goes afterwards."""
    with tempfile.TemporaryDirectory(prefix="pir-explorer-") as name:
        # A model takes its name from its folder.
        root = Path(name, path.stem.removesuffix(".tar").strip(".") or "model")
        root.mkdir()
        try:
            _unpack(path, root)
        except _DAMAGE:
            raise ExplorerError("the archive is damaged or cut off. Download it again") from None
        except (RuntimeError, NotImplementedError) as error:
            raise ExplorerError(f"it cannot be unpacked here ({error}). Unpack it") from None
        folders = [each for each in (root, *sorted(root.rglob("*"))) if each.is_dir()]
        models = list(filter(holds_a_program, folders))
        if not models:
            raise ExplorerError("the archive holds no program, such as inference.json")
        if len(models) > 1:
            names = ", ".join(each.relative_to(root).as_posix() for each in models)
            raise ExplorerError(f"it holds several models ({names}). Unpack it, and name one")
        yield models[0]


def _unpack(path: Path, root: Path) -> None:
    total = 0
    for count, member in enumerate(_members(path), 1):
        total += member.size
        if total > MAX_ARCHIVE_BYTES or count > MAX_ARCHIVE_FILES:
            raise ExplorerError(
                f"unpacked, it is over the limit of {MAX_ARCHIVE_BYTES >> 30} GiB or "
                f"{MAX_ARCHIVE_FILES:,} files. Unpack it yourself, and give the folder"
            )
        # This reading of a name knows both kinds of slash, and drives.
        name = PureWindowsPath(member.name)
        if name.anchor or ".." in name.parts or not name.parts:
            raise ExplorerError(f"its member {member.name!r} leads out of the archive's folder")
        target = root.joinpath(*name.parts)
        target.parent.mkdir(parents=True, exist_ok=True)
        if source := member.open():
            with source, target.open("wb") as file:
                shutil.copyfileobj(source, file)


def _members(path: Path) -> Iterator[_Member]:
    """Plain files only. A link could lead anywhere."""
    with path.open("rb") as file:
        is_zip = file.read(2) == b"PK"
    if is_zip:
        with zipfile.ZipFile(path) as packed:
            for entry in (each for each in packed.infolist() if not each.is_dir()):
                yield _Member(entry.filename, entry.file_size, partial(packed.open, entry))
    else:
        with tarfile.open(path) as tar:
            for info in (each for each in tar if each.isfile()):
                yield _Member(info.name, info.size, partial(tar.extractfile, info))
