"""Finds the programs in a text, among banners, colour codes, log prefixes and other output."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from explorer.formats.decoding import UNDECODED

_COLOUR = re.compile(r"(?:\x1b|\^\[|\\033|␛)\[[0-9;]*[A-Za-z]")
_BANNER = re.compile(rf"IRPrinting on (\S+) (before|after) ([^\s{UNDECODED}]+) pass")
_TITLE = re.compile(r"\b(before|after) (\w+)", re.IGNORECASE)

# Whatever a logger puts before a line is passed over, so each form is searched for.
_OP = re.compile(r"(?:\((?:%[\w%, ]*)?\)|%\w+(?:, *%\w+)*) *= *[\"A-Za-z]")
_BRACES = re.compile(r"(?:^|(?<=[\s\]|:=]))(?:\{|\}|\} *else *\{)$")
_ARGUMENTS = re.compile(r"\^%\w+")
_MANGLED_OP = re.compile(rf"^\(?%[\w{UNDECODED}]")


@dataclass
class Dump:
    """One printed program, as (line number, text). `moment` is "before" or "after" `pass_name`.

    Paddle runs its passes again on each nested block, and prints the whole program each time.
    """

    moment: str | None = None
    pass_name: str | None = None
    lines: list[tuple[int, str]] = field(default_factory=list)
    is_whole: bool = True
    is_nested: bool = False


def split_dumps(text: str) -> list[Dump]:
    """A program is the ops between outermost braces, or a run of ops without them."""
    splitter = _Splitter()
    for number, line in enumerate(_COLOUR.sub("", text).splitlines(), start=1):
        splitter.read(number, line.strip())
    splitter.close(is_whole=splitter.depth == 0)
    return splitter.dumps


class _Splitter:
    def __init__(self) -> None:
        self.dumps: list[Dump] = []
        self.current = Dump()
        self.depth = 0
        self.is_braced = False

    def read(self, number: int, line: str) -> None:
        if found := _OP.search(line) or _ARGUMENTS.search(line) or _MANGLED_OP.search(line):
            self.current.lines.append((number, line[found.start() :]))
            self.depth += line.endswith("{")
        elif banner := _BANNER.search(line):
            self.close(is_whole=self.depth == 0)
            self.current = Dump(banner[2], banner[3], is_nested=banner[1] != "builtin.module")
        elif braces := _BRACES.search(line):
            self._braces(number, braces[0], line)
        elif not self.current.lines and not self.depth:
            self._read_title(line)

    def _braces(self, number: int, braces: str, line: str) -> None:
        if not self.current.lines:
            # Braces around no op belong to some other output.
            self.is_braced = braces == "{"
            self.depth = int(self.is_braced)
            self._read_title(line)
            return
        self.depth += braces.count("{") - braces.count("}")
        if self.depth < 0 or (self.depth == 0 and self.is_braced):
            self.close(is_whole=True)
        else:
            self.current.lines.append((number, braces))

    def _read_title(self, line: str) -> None:
        if self.current.pass_name is None and (title := _TITLE.search(line)):
            self.current.moment, self.current.pass_name = title[1].lower(), title[2]

    def close(self, is_whole: bool) -> None:
        if self.current.lines:
            self.current.is_whole = is_whole
            self.dumps.append(self.current)
        self.current, self.depth, self.is_braced = Dump(), 0, False
