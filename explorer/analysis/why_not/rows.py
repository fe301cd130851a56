"""The answers to "why not?", as rows that read as sentences."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

from explorer.analysis.table import Formats, Table, html_paragraph
from explorer.ir.op import OpLabel

Row = TypeVar("Row")

_PRINTED_ROWS = 30


@dataclass(frozen=True, repr=False)
class RuleAttempt:
    """What one rule made of one op, or why a whole pass had nothing to say of it.

    `position` is the number of steps done by then. `progress` counts the conditions that held
    before a refusal, and `culprit` is the op at fault, if it is another. An ignored op
    `is_out_of_scope` if all there is to say is that the pass is about other types of op.
    """

    op: OpLabel
    pass_name: str
    outcome: Literal["applied", "refused", "ignored"]
    reason: str
    position: int
    rule: str = ""
    pattern: str = ""
    steps: tuple[int, ...] = ()
    progress: int = 0
    culprit: OpLabel | None = None
    is_out_of_scope: bool = False

    @property
    def step(self) -> int | None:
        return self.steps[0] if self.steps else None

    def __str__(self) -> str:
        if self.outcome == "applied":
            more = f" and {len(self.steps) - 1} more" if self.steps[1:] else ""
            said = f"{self.rule} rewrote {self.op} in step {self.step}{more}. {self.reason}"
        elif self.outcome == "refused":
            said = f"{self.rule} refused {self.op}: {self.reason}."
        else:
            said = f"{self.op} was passed over: {self.reason}."
        return f"{self.pass_name}: {said}"

    def __repr__(self) -> str:
        return f"<{self}>"


class Sentences(Table[Row]):
    """A table that prints as one sentence a row, under `notes` that sum it up."""

    def __init__(
        self,
        rows: Iterable[Row],
        noun: str,
        columns: Sequence[str],
        notes: Iterable[str] = (),
        formats: Formats | None = None,
    ) -> None:
        super().__init__(rows, noun, columns, formats)
        self.notes = list(notes)

    def __str__(self) -> str:
        lines = [*self.notes, *[""] * bool(self.notes and self), *map(str, self[:_PRINTED_ROWS])]
        if hidden := len(self[_PRINTED_ROWS:]):
            lines.append(f"… and {hidden} more {self.noun}.")
        return "\n".join(lines) or f"There are no {self.noun}."

    def _repr_html_(self) -> str:
        notes = self.notes or ([] if self else [str(self)])
        said = "".join(map(html_paragraph, notes))
        return said + (super()._repr_html_() if self else "")


class Attempts(Sentences[RuleAttempt]):
    """A predictor has forty passes. When the rows are too many, only the telling ones are shown."""

    def __str__(self) -> str:
        return Sentences.__str__(self._shown())

    def _repr_html_(self) -> str:
        return Sentences._repr_html_(self._shown())

    def _shown(self) -> Sentences[RuleAttempt]:
        rows = [row for row in self if row.progress or row.outcome == "applied"]
        rows = rows or [row for row in self if not row.is_out_of_scope]
        if len(self) <= _PRINTED_ROWS or len(rows) == len(self):
            return self
        left_out = f"Not shown: {len(self) - len(rows)} attempts of rules that are about other ops."
        return Sentences(rows, self.noun, self.columns, [*self.notes, left_out])
