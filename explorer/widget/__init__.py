"""The Jupyter widget: presenters that answer requests in plain JSON, and a front end."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from explorer.widget.view import Explorer

__all__ = ["Explorer"]


def __getattr__(name: str) -> object:
    """Only the view needs Jupyter's libraries, so the HTML export does without them."""
    if name != "Explorer":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from explorer.widget.view import Explorer

    return Explorer
