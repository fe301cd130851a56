"""Joins the front end's ES modules into one script, so that there is no build step.

A module may use `import { a, b } from "./file.js"`, and `export` before a function, a class or
a constant. Each keeps its own scope.
"""

from __future__ import annotations

import json
import posixpath
import re
from pathlib import Path

from explorer.draw.pictures import stylesheet as drawing_stylesheet
from explorer.widget.tabs import TABS

STATIC = Path(__file__).parent / "static"

_IMPORT = re.compile(r'^import (\{\s*\w+(?:,\s*\w+)*,?\s*\}) from "(\.[^"]+)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:async )?(?:function|class|const) (\w+))", re.MULTILINE)
_OTHER_FORM = re.compile(r"^(?:import|export)\b.*", re.MULTILINE)


def script(entry: str, folder: Path = STATIC) -> str:
    """Code that defines `entry`, the exports of that module, and `tabs`, which `mount` takes."""
    done: dict[str, str] = {}
    for name in (entry, *(f"tabs/{tab}.js" for tab in TABS)):
        _add_module(name, folder, done, ())
    tabs = ", ".join(
        f'{{ name: "{name}", title: {json.dumps(tab.title)}, ...modules["tabs/{name}.js"] }}'
        for name, tab in TABS.items()
    )
    ending = f'const entry = modules["{entry}"];\nconst tabs = [{tabs}];\n'
    return "\n".join(["const modules = {};", *done.values(), ending])


def widget_module() -> str:
    return script("notebook.js") + "export default { render: (view) => entry.render(view, tabs) };"


def stylesheet() -> str:
    """base.css comes first, and the others may override it but not each other."""
    files = sorted((STATIC / "styles").glob("*.css"), key=lambda file: (file.stem != "base", file))
    return drawing_stylesheet() + "".join(file.read_text(encoding="utf-8") for file in files)


def _add_module(name: str, folder: Path, done: dict[str, str], importers: tuple[str, ...]) -> None:
    if name in importers:
        raise ValueError(f"The modules import each other: {' → '.join((*importers, name))}")
    if name in done:
        return

    def link(found: re.Match[str]) -> str:
        target = posixpath.normpath(posixpath.join(posixpath.dirname(name), found[2]))
        _add_module(target, folder, done, (*importers, name))
        return f'const {found[1]} = modules["{target}"];'

    source = _IMPORT.sub(link, (folder / name).read_text(encoding="utf-8"))
    exports = ", ".join(found[2] for found in _EXPORT.finditer(source))
    source = _EXPORT.sub(r"\1", source)
    if other := _OTHER_FORM.search(source):
        raise ValueError(f"{name} uses a form of import or export that is not joined: {other[0]}")
    done[name] = f'modules["{name}"] = (() => {{\n{source}\nreturn {{ {exports} }};\n}})();'
