"""Draws a large model's first step while its later passes are still being traced."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from IPython.display import display

from explorer.draw import step_svg
from explorer.draw.embed import as_img
from explorer.errors import ExplorerError
from explorer.progress import is_watched_in_a_cell
from explorer.rewrite import Cursor, History
from explorer.tracing.request import after_each_pass

# A smaller model's widget is there within a second or two.
_LARGE_OPS = 3000


@contextmanager
def foretaste() -> Iterator[None]:
    """The picture goes when the block ends."""
    shown: list[Any] = []

    def show(history: History) -> None:
        if shown or not history.rewrites or len(history.first) < _LARGE_OPS:
            return
        with suppress(ExplorerError):
            picture = as_img(step_svg(Cursor(history), 0), "Step 0, before and after")
            words = "<p>This is the first step. The widget opens once every pass has run.</p>"
            html = {"text/html": f'<div class="px-foretaste">{words}{picture}</div>'}
            shown.append(display(html, raw=True, display_id=True))  # type: ignore[no-untyped-call]

    token = after_each_pass.set(show if is_watched_in_a_cell() else None)
    try:
        yield
    finally:
        after_each_pass.reset(token)
        for handle in shown:
            handle.update({"text/plain": ""}, raw=True)
