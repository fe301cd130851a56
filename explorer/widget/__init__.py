"""The Jupyter widget: presenters that answer requests in plain JSON, and a front end."""

from explorer.widget.view import Explorer

__all__ = ["Explorer"]
