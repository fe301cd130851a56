"""What a trace was asked for, so that it can be asked for again with a change."""

from __future__ import annotations

from dataclasses import dataclass

from explorer.analysis.precision.pins import find_pinned
from explorer.errors import ExplorerError
from explorer.executor.interpreter import Feeds
from explorer.ir import Graph
from explorer.passes.bf16_placement import PASS as BF16_PLACEMENT
from explorer.progress import Progress, reporter
from explorer.replay.backend import replay
from explorer.replay.process import PaddleProcess
from explorer.rewrite import History, Pass, run_pass
from explorer.rewrite.switches import Switch


@dataclass(frozen=True, eq=False)
class Request:
    graph: Graph
    passes: tuple[Pass, ...]
    samples: list[Feeds] | None = None
    pins: tuple[int | str, ...] = ()
    off: tuple[Switch, ...] = ()
    paddle: PaddleProcess | None = None
    skipped: tuple[str, ...] = ()

    @property
    def backend(self) -> str:
        return "builtin" if self.paddle is None else "paddle"

    @property
    def can_run(self) -> bool:
        """The passes of a log or a diff are only names."""
        return self.paddle is not None or not self.passes or any(p.rules for p in self.passes)

    @property
    def can_repeat(self) -> bool:
        """Whether running the passes again gives the same steps, as switching off needs."""
        return self.can_run

    def run(self) -> History:
        names = [pass_.name for pass_ in self.passes]
        if self.paddle is not None:
            if self.pins:
                raise ExplorerError(
                    "Paddle's own placement takes no pins. Trace with backend='builtin' to pin ops."
                )
            return replay(self.graph, names, self.paddle)
        placement = names.index(BF16_PLACEMENT.name) if BF16_PLACEMENT.name in names else None
        if self.pins and placement is None:
            raise ExplorerError(
                f"Pins are read by {BF16_PLACEMENT.name}, which is not among the passes. "
                "Add the pipeline 'bf16'."
            )
        with reporter(text="Running the passes") as report:
            return self._run_rules(placement, report)

    def _run_rules(self, placement: int | None, report: Progress) -> History:
        history = History(self.graph)
        history.first.pinned = history.result.pinned = ()
        for index, pass_ in enumerate(self.passes):
            report(index / len(self.passes), f"Running {pass_.name}")
            if index == placement:
                # Only now is every op there that earlier passes make.
                pinned = find_pinned(history.result, self.pins)
                history.first.pinned = history.result.pinned = pinned
            run_pass(history, pass_, self.off)
        return history
