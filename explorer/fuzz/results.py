"""What a challenge hands back."""

from __future__ import annotations

from dataclasses import dataclass
from html import escape

from explorer.analysis.table import html_paragraph
from explorer.executor.interpreter import Feeds
from explorer.fuzz.formula import formula
from explorer.ir import Graph
from explorer.tracing import Step, Trace


@dataclass(frozen=True, repr=False)
class Counterexample:
    """A small program on whose `feeds` the `step` is wrong. `summary` says when that happens."""

    graph: Graph
    feeds: Feeds
    trace: Trace
    step: Step
    summary: str

    @property
    def formula(self) -> str:
        return formula(self.graph)

    def __str__(self) -> str:
        return self.summary

    def __repr__(self) -> str:
        return f"<Counterexample: {self.summary}>"

    def _repr_html_(self) -> str:
        program = (
            f'<p class="tex2jax_ignore mathjax_ignore"><code>{escape(self.formula)}</code></p>'
        )
        return html_paragraph("", self.summary) + program + self.step._repr_html_()


@dataclass(frozen=True, repr=False)
class Challenge:
    """Of the programs `tried`, the rule rewrote those that `matched`.

    `cautions` need an in-place op that the rule never looked at. Few rules guard against that.
    """

    tried: int
    matched: int
    counterexamples: list[Counterexample]
    cautions: list[Counterexample]
    summary: str

    def __repr__(self) -> str:
        return self.summary

    def _repr_html_(self) -> str:
        paragraphs = "".join(map(html_paragraph, self.summary.splitlines()))
        return paragraphs + "".join(each._repr_html_() for each in self.counterexamples[:1])
