"""Presents the files that the header's Export menu hands to the browser."""

from __future__ import annotations

import re
from base64 import b64encode
from collections.abc import Sequence

from explorer.draw.saving import MEDIA_TYPES, graph_picture, step_picture
from explorer.errors import ExplorerError
from explorer.progress import Progress
from explorer.widget.export.page import html_page
from explorer.widget.session import Json, Session


def picture_file(session: Session, step: int, format: str, expanded: Sequence[int] = ()) -> Json:
    """The step as it is drawn, or the graph if there are no steps."""
    if format not in MEDIA_TYPES:
        raise ExplorerError(f"There is no picture format {format!r}. Choose svg, png or dot.")
    if not session.trace.steps:
        content = graph_picture(session.graph_at(0), format)
        return _file(session, f".{format}", MEDIA_TYPES[format], content)
    verdict = session.step(step).known_verdict
    involved = verdict.involved if verdict else ()
    content = step_picture(
        session.cursor, step, format, involved, expanded, verdict or "not checked yet"
    )
    return _file(session, f"-step-{step}.{format}", MEDIA_TYPES[format], content)


def page_file(session: Session, progress: Progress) -> Json:
    return _file(session, ".html", "text/html", html_page(session.trace, progress).encode())


def _file(session: Session, ending: str, media_type: str, content: bytes) -> Json:
    stem = re.sub(r"[^\w-]+", "_", session.trace.name)[:80].strip("_") or "model"
    return {"name": stem + ending, "type": media_type, "base64": b64encode(content).decode()}
