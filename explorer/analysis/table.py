"""Rows that display as a table in a notebook."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from html import escape
from typing import Any, TypeVar

Row = TypeVar("Row")

_SHOWN_ROWS = 30


class Table(list[Row]):
    """A list of rows, whose attributes are the columns. `pandas.DataFrame(table)` takes it."""

    def __init__(self, rows: Iterable[Row], noun: str, columns: Sequence[str]) -> None:
        super().__init__(rows)
        self.noun = noun
        self.columns = tuple(columns)

    def __repr__(self) -> str:
        return f"<{len(self)} {self.noun}>"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(repr(self))

    def _repr_html_(self) -> str:
        rows = [[getattr(row, column) for column in self.columns] for row in self[:_SHOWN_ROWS]]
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


def _cell_text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.4g}"
    if isinstance(value, tuple | list):
        return ", ".join(map(_cell_text, value[:4])) + (", …" if len(value) > 4 else "")
    return "" if value is None else str(value)
