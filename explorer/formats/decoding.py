"""Bytes to text. No byte is replaced, since two names could then become one."""

from __future__ import annotations

import json

from explorer.errors import ExplorerError

# For a regular expression's class: lone surrogates, which stand for bytes that did not decode.
UNDECODED = r"\ud800-\udfff"


def decode(content: bytes) -> str:
    """As `json.loads` does. Other output in a log may be any bytes, so those stay `UNDECODED`."""
    try:
        return content.decode(json.detect_encoding(content), "surrogateescape")
    except UnicodeDecodeError as error:
        raise ExplorerError(f"{bad_bytes(error)}. Save it as UTF-8, or copy it again") from None


def bad_bytes(error: UnicodeDecodeError) -> str:
    near = error.object[max(error.start - 24, 0) : error.end]
    return f"the end of {near!r} is not {error.encoding.upper()}"
