"""One match of one pattern."""

from __future__ import annotations

from html import escape

from explorer.check.checker import Checker
from explorer.check.verdict import UNCHECKED, WRONG, Verdict
from explorer.draw import step_svg
from explorer.draw.embed import as_img
from explorer.errors import ExplorerError
from explorer.formats.files import PathLike
from explorer.ir import Graph
from explorer.progress import Progress, reporter
from explorer.reduce.reproduction import Reduction
from explorer.reduce.steps import reduce_step
from explorer.rewrite import Cursor
from explorer.tracing.request import Request


class Step:
    """A step of a trace. `index` counts from 0, and `summary` says in a sentence what it does."""

    def __init__(self, index: int, checker: Checker, request: Request) -> None:
        self.index = index
        self.history = checker.history
        self.rewrite = checker.history.rewrites[index]
        self._checker = checker
        self._request = request

    @property
    def pass_name(self) -> str:
        return self.rewrite.pass_name

    @property
    def pattern(self) -> str:
        return self.rewrite.pattern

    @property
    def summary(self) -> str:
        return self.rewrite.summary

    @property
    def before(self) -> Graph:
        """The whole graph before the step: a copy, made on each call."""
        return Cursor(self.history).seek(self.index)

    @property
    def after(self) -> Graph:
        return Cursor(self.history).seek(self.index + 1)

    @property
    def verdict(self) -> Verdict:
        """Checks the trace up to this step, if that has not been done."""
        if len(self._checker.verdicts) <= self.index:
            self._checker.check(self.index + 1)
        return self._checker.verdicts[self.index]

    @property
    def known_verdict(self) -> Verdict | None:
        """The verdict, or None if the step has not been checked yet. It never waits."""
        verdicts = self._checker.verdicts
        return verdicts[self.index] if self.index < len(verdicts) else None

    @property
    def notes(self) -> list[str]:
        """What the rule and the check have to add. Unlike `rewrite.notes`, it waits for both."""
        verdict = self.verdict
        finding = [verdict.reason] if verdict in (WRONG, UNCHECKED) else []
        return [*finding, *self.rewrite.notes, *verdict.notes]

    def reduce(self, folder: PathLike, progress: Progress | None = None) -> Reduction:
        """Write the smallest program found on which this step is still wrong, and try it.

        `progress(fraction, text)` is told of each attempt, and may raise to cancel.
        """
        if self.verdict != WRONG:
            raise ExplorerError(
                f"Step {self.index} is {self.verdict}, and only a wrong step can be reduced. "
                "trace.first_wrong() finds one."
            )
        request = self._request
        request.require_reducible(folder)
        with reporter(progress, "Reducing") as report:
            return reduce_step(
                self._checker,
                self.index,
                folder,
                request.retrace,
                request.paddle,
                report,
                request.setup,
            )

    def __repr__(self) -> str:
        return f"<Step {self.index} of {self.pass_name}: {self.summary}>"

    def _repr_html_(self) -> str:
        verdict = self.verdict
        svg = step_svg(Cursor(self.history), self.index, verdict.involved, verdict)
        lines = [verdict.reason, *self.rewrite.notes, *verdict.notes]
        return (
            f'<p class="tex2jax_ignore"><b>Step {self.index} is {verdict}.</b> '
            f"{escape(' '.join(lines))}</p>{as_img(svg, self.summary)}"
        )
