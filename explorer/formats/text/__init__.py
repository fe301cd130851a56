"""PIR as text: single programs, and logs that print one around each pass."""

from explorer.formats.text.dumps import Dump, split_dumps
from explorer.formats.text.program import parse, read_dump

__all__ = ["Dump", "parse", "read_dump", "split_dumps"]
