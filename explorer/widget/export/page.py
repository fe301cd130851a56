"""One HTML file that steps through a trace: the widget's front end, and the answers it needs."""

from __future__ import annotations

import hashlib
import json
import re
import zlib
from base64 import b64encode
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from html import escape
from pathlib import Path

from explorer.draw.wording import clipped
from explorer.formats.atomic import replacing
from explorer.formats.files import PathLike, as_path
from explorer.formats.overwriting import require_page_path
from explorer.progress import Progress, reporter
from explorer.tracing import Trace
from explorer.widget import bundle
from explorer.widget.export.answers import Stored, stored_answers

# Large enough to compress well, and small enough to unpack between two frames.
_CHUNK_CHARACTERS = 400_000

_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; \
script-src 'sha256-{digest}'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; \
form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{name} · pir-explorer</title>
<style>{styles}</style>
</head>
<body>
<noscript>This page steps through the passes of {name}. It needs JavaScript.</noscript>
{data}
<script type="module">{script}</script>
</body>
</html>
"""


def write_html(trace: Trace, path: PathLike, progress: Progress | None = None) -> Path:
    target = as_path(path)
    require_page_path(target, trace.history.first)
    with reporter(progress) as report, replacing(target) as file:
        file.write(html_page(trace, report).encode())
    return target


def html_page(trace: Trace, progress: Progress) -> str:
    code = bundle.script("export.js") + "entry.openPage(tabs);"
    # These would end the element, or hide its end.
    script = re.sub(r"<(?=/script|!--)", r"\\x3c", code, flags=re.IGNORECASE)
    return _PAGE.format(
        digest=b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        name=escape(clipped(trace.name, 200)),
        styles=bundle.stylesheet() + (bundle.STATIC / "export.css").read_text(encoding="utf-8"),
        data="\n".join(_data_elements(stored_answers(trace, progress))),
        script=script,
    )


def _data_elements(answers: Iterable[Stored]) -> Iterator[str]:
    """Chunks, each a list of replies, and last an index of [kind, parameters, chunk, place]."""
    chunks: list[list[str]] = []
    filling: dict[str, tuple[int, int]] = {}
    places: dict[str, tuple[int, int]] = {}
    index = []
    for kind, parameters, reply in answers:
        if reply not in places:
            chunk, size = filling.get(kind, (-1, _CHUNK_CHARACTERS))
            if size >= _CHUNK_CHARACTERS:
                chunk, size = len(chunks), 0
                chunks.append([])
            places[reply] = chunk, len(chunks[chunk])
            chunks[chunk].append(reply)
            filling[kind] = chunk, size + len(reply)
        index.append((kind, parameters, *places[reply]))
    with ThreadPoolExecutor(2) as pool:
        yield from pool.map(
            lambda number: _packed(f"chunk-{number}", f"[{','.join(chunks[number])}]"),
            range(len(chunks)),
        )
    yield _packed("index", json.dumps(index, separators=(",", ":")))


def _packed(name: str, text: str) -> str:
    """Base64 has no character that means anything in HTML, whatever the model's names hold."""
    content = b64encode(zlib.compress(text.encode())).decode()
    return f'<script type="application/octet-stream" id="{name}">{content}</script>'
