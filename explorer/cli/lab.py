"""Prepares notebooks in a folder of the user's, and starts JupyterLab on them."""

from __future__ import annotations

import importlib
import itertools
import json
import os
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote

from explorer.examples import shipped
from explorer.formats.atomic import replacing
from explorer.formats.feeds import read_samples
from explorer.ir import Graph
from explorer.passes import choose_passes
from explorer.replay.process import PaddleProcess
from explorer.tracing.following import require_backend, wanted_predictor

DEFAULT_FOLDER = Path("pir-explorer-notebooks")


def copy_lessons(folder: Path) -> Path:
    """Gives the first lesson. A copy that is there already may hold the user's work, and stays."""
    lessons = sorted(shipped("notebooks").glob("*.ipynb"))
    for lesson in lessons:
        if not (folder / lesson.name).exists():
            with replacing(folder / lesson.name) as file:
                file.write(lesson.read_bytes())
    return folder / lessons[0].name


def paddle_arguments(
    graph: Graph,
    passes: str | None,
    backend: str,
    python: Path | None,
    target: str | None,
    deleted: list[str],
) -> dict[str, object]:
    """Those of `explore` that are not at their defaults."""
    require_backend(backend, python)
    wanted_predictor(graph, passes, backend, target, deleted)
    given = {
        "target": target,
        "delete_passes": deleted,
        "backend": backend != "builtin" and backend,
        "paddle_python": python and PaddleProcess(python).python,
    }
    return {name: value for name, value in given.items() if value}


def write_notebook(
    folder: Path,
    graph: Graph,
    passes: str | None,
    feeds: Path | None,
    paddle: Mapping[str, object] | None = None,
) -> Path:
    """A notebook that explores `graph`. Bad arguments are refused now, and not in the browser."""
    arguments = [repr(str(graph.sources[0]))]
    if passes is not None:
        if not paddle:
            choose_passes(passes)
        arguments.append(f"passes={passes!r}")
    arguments += [f"{name}={value!r}" for name, value in (paddle or {}).items()]
    if feeds := feeds or graph.sample_feeds:
        read_samples(graph, feeds)
        arguments.append(f"feeds={str(feeds.resolve())!r}")
    lines = "".join(f"    {argument},\n" for argument in arguments)
    content = _notebook(f"import explorer\n\nexplorer.explore(\n{lines})")
    names = (f"{graph.name}{f'-{n}' if n > 1 else ''}.ipynb" for n in itertools.count(1))
    paths = (folder / name for name in names)
    path = next(path for path in paths if not path.exists() or path.read_bytes() == content)
    with replacing(path) as file:
        file.write(content)
    return path


def _notebook(source: str) -> bytes:
    cell: dict[str, object] = {
        "cell_type": "code",
        "id": "explore",
        "metadata": {},
        "source": source,
        "execution_count": None,
        "outputs": [],
    }
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = {"cells": [cell], "metadata": {"kernelspec": kernel}}
    return json.dumps({**notebook, "nbformat": 4, "nbformat_minor": 5}, indent=1).encode()


def jupyter_arguments(notebook: Path, port: int | None, browser: bool) -> list[str]:
    """The server stays on localhost and keeps Jupyter's token."""
    notebook = notebook.resolve()
    arguments = [
        f"--ServerApp.root_dir={notebook.parent}",
        # A file given as an argument would be opened in the browser, but not by the printed URL.
        f"--LabApp.default_url=/lab/tree/{quote(notebook.name)}",
        "--ip=127.0.0.1",
    ]
    if port is not None:
        arguments.append(f"--port={port}")
    if not browser:
        arguments.append("--no-browser")
    # Containers and hosted machines run as root, where Jupyter would otherwise refuse to start.
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        arguments.append("--allow-root")
    return arguments


def start(notebook: Path, port: int | None, browser: bool) -> None:
    labapp = importlib.import_module("jupyterlab.labapp")
    labapp.main(argv=jupyter_arguments(notebook, port, browser))
