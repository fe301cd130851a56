"""A picture inside a notebook's HTML output."""

from __future__ import annotations

from base64 import b64encode
from html import escape


def as_img(svg: str, description: str) -> str:
    """An `img` element, since a notebook's sanitiser strips inline SVG."""
    source = f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}"
    return f'<img alt="{escape(description)}" src="{source}">'
