"""Rows that display as a table in a notebook."""

from __future__ import annotations

import csv
import io
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import fields, is_dataclass
from html import escape
from os import PathLike
from typing import Any, TypeAlias, TypeVar

from explorer.errors import ExplorerError
from explorer.formats.atomic import replacing
from explorer.formats.files import as_path

Row = TypeVar("Row")
# How the values of some columns are displayed.
Formats: TypeAlias = Mapping[str, Callable[[Any], str]]

_SHOWN_ROWS = 30
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


class Table(list[Row]):
    """A list of rows, whose attributes are the columns. `pandas.DataFrame(table)` takes it."""

    def __init__(
        self, rows: Iterable[Row], noun: str, columns: Sequence[str], formats: Formats | None = None
    ) -> None:
        super().__init__(rows)
        self.noun = noun
        self.columns = tuple(columns)
        self._formats = formats or {}

    def to_csv(self, path: str | PathLike[str]) -> None:
        """Write every field of every row. Text that a spreadsheet would run gets a leading `'`."""
        target = as_path(path)
        if target.suffix.lower() != ".csv":
            raise ExplorerError(f"Cannot write {target}: give a file name that ends in .csv.")
        names = self.columns
        if self and is_dataclass(first := self[0]):
            names = tuple(field.name for field in fields(first))
        text = io.StringIO()
        writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(names)
        writer.writerows([_csv_cell(getattr(row, name)) for name in names] for row in self)
        with replacing(target) as file:
            file.write(text.getvalue().encode(errors="backslashreplace"))

    def __repr__(self) -> str:
        return f"<{len(self)} {self.noun}>"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(repr(self))

    def _repr_html_(self) -> str:
        formats = [(name, self._formats.get(name, _cell_text)) for name in self.columns]
        rows = [[text(getattr(row, name)) for name, text in formats] for row in self[:_SHOWN_ROWS]]
        hidden = len(self) - len(rows)
        return html_table(self.columns, rows) + (f"and {hidden} more {self.noun}" if hidden else "")


def html_table(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    def cells(tag: str, values: Sequence[Any]) -> str:
        texts = (escape(_cell_text(value)) for value in values)
        return "".join(f'<{tag} style="text-align:left">{text}</{tag}>' for text in texts)

    body = "".join(f"<tr>{cells('td', row)}</tr>" for row in rows)
    # The classes keep MathJax away from a name that holds dollar signs.
    return (
        '<table class="tex2jax_ignore mathjax_ignore">'
        f"<thead><tr>{cells('th', columns)}</tr></thead><tbody>{body}</tbody></table>"
    )


def html_paragraph(text: str, lead: str = "") -> str:
    opening = f"<b>{escape(lead)}</b> " if lead else ""
    return f'<p class="tex2jax_ignore mathjax_ignore">{opening}{escape(text)}</p>'


def _csv_cell(value: Any) -> Any:
    if isinstance(value, tuple | list):
        value = value[0] if len(value) == 1 else "; ".join(map(str, value))
    if value is None or isinstance(value, int | float):
        return value
    text = str(value)
    return f"'{text}" if text.lstrip(" ").startswith(_FORMULA_STARTS) else text


def _cell_text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.4g}"
    if isinstance(value, tuple | list):
        return ", ".join(map(_cell_text, value[:4])) + (", …" if len(value) > 4 else "")
    return "" if value is None else str(value)
