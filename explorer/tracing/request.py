"""What a trace was asked for, so that it can be asked for again with a change."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, replace

from explorer.allocation import collector_paused
from explorer.analysis.precision.baseline import placement_start
from explorer.analysis.precision.pins import Pins, find_pinned, list_pins
from explorer.errors import ExplorerError
from explorer.formats.files import PathLike
from explorer.ir import Graph
from explorer.ir.legacy import is_legacy
from explorer.passes.bf16_placement import PASS as BF16_PLACEMENT
from explorer.passes.pipelines import DEFAULT_PASSES, LEGACY_PASSES
from explorer.passes.targets import Setup, builtin_passes
from explorer.passes.translate_to_pir import PASS as TRANSLATION
from explorer.progress import reporter
from explorer.reduce.reproduction import require_free
from explorer.replay.backend import replay
from explorer.replay.process import PaddleProcess
from explorer.replay.targets import replay_target
from explorer.replay.twins import with_twins
from explorer.rewrite import History, Pass, run_pass
from explorer.rewrite.switches import Switch
from explorer.tracing.mending import Mend

# Is shown the history so far, by whoever wants to draw it before the passes end.
after_each_pass: ContextVar[Callable[[History], None] | None] = ContextVar("pass", default=None)


@dataclass(frozen=True, eq=False)
class Request:
    graph: Graph
    passes: tuple[Pass, ...]
    pins: tuple[int | str, ...] = ()
    off: tuple[Switch, ...] = ()
    paddle: PaddleProcess | None = None
    skipped: tuple[str, ...] = ()
    # The predictor that is followed, and the settings of a `Config` that could not be.
    setup: Setup | None = None
    unfollowed: tuple[str, ...] = ()
    # The scales in which `graph` differs from the model that was loaded.
    mends: tuple[Mend, ...] = ()

    @property
    def backend(self) -> str:
        return "builtin" if self.paddle is None else "paddle"

    @property
    def runs_kernels(self) -> bool:
        return self.paddle is not None and self.setup is not None and self.setup.runs_kernels

    @property
    def takes_fences(self) -> bool:
        """Whether pins can be written into the model, for the predictor that is followed."""
        return self.setup is not None and self.setup.target == "bf16" and not is_legacy(self.graph)

    @property
    def is_for_teaching(self) -> bool:
        """Whether the passes are those of the default pipelines, which no predictor runs so."""
        names = {pass_.name for pass_ in self.passes}
        is_default = bool(names) and names <= {*DEFAULT_PASSES, *LEGACY_PASSES}
        return is_default and self.can_run and self.setup is None

    @property
    def can_run(self) -> bool:
        """The passes of a log or a diff are only names."""
        return self.paddle is not None or not self.passes or any(p.rules for p in self.passes)

    @property
    def can_repeat(self) -> bool:
        """Whether running the passes again gives the same steps, as switching off needs."""
        return self.can_run

    def require_model(self, remedy: str) -> None:
        if not self.can_run:
            raise ExplorerError(f"This trace was read from text, so {remedy}.")

    def pinning(self, *pins: Pins) -> Request:
        return replace(self, pins=(*self.pins, *list_pins(pins)))

    def run(self, sibling: History | None = None) -> History:
        """A `sibling` differs only by its pins. It saves replaying the passes that precede them."""
        names = [pass_.name for pass_ in self.passes]
        if self.paddle is not None:
            if self.pins:
                return self._pinned_replay(sibling)
            if self.setup is not None:
                return with_twins(replay_target(self.graph, self.setup, self.paddle))
            return with_twins(replay(self.graph, names, self.paddle))
        if self.pins and BF16_PLACEMENT.name not in names:
            remedy = "Use target='bf16'." if self.setup else "Add the pipeline 'bf16'."
            raise ExplorerError(
                f"Pins are read by {BF16_PLACEMENT.name}, which is not among the passes. {remedy}"
            )
        return self.resume(History(self.graph), 0)

    def _pinned_replay(self, sibling: History | None) -> History:
        """Paddle's own placement takes no pins, so the built-in passes take over there."""
        if not self.takes_fences or self.setup is None:
            remedy = "Use target='bf16', or backend='builtin', to pin ops."
            if self.setup and is_legacy(self.graph):
                remedy = (
                    "For a legacy model, config.set_bfloat16_op(types) keeps other types of op in "
                    "float32. To pin single ops, export the model with Paddle 3."
                )
            raise ExplorerError(f"Paddle's own placement takes no pins. {remedy}")
        replayed = sibling or replace(self, pins=()).run()
        if all(run.name != BF16_PLACEMENT.name for run in replayed.runs):
            raise ExplorerError(
                f"Pins are read by {BF16_PLACEMENT.name}, which Paddle did not run here. It needs "
                "a CPU with AVX-512. Use backend='builtin' to simulate bf16."
            )
        passes = builtin_passes(self.setup, self.graph)
        first = [pass_.name for pass_ in passes].index(BF16_PLACEMENT.name)
        history = replayed.beginning(placement_start(replayed))
        return replace(self, passes=tuple(passes)).resume(history, first)

    def resume(self, history: History, first: int) -> History:
        """Append the steps of the built-in passes, from the one numbered `first`."""
        placements = (pass_ for pass_ in self.passes if pass_.name == BF16_PLACEMENT.name)
        placement = next(placements, None)
        # A user's rule may make any amount of garbage.
        pause = collector_paused if all(each.is_builtin for each in self.passes) else nullcontext
        with reporter(text="Running the passes") as report, pause():
            for index, pass_ in enumerate(self.passes[first:], first):
                report(index / len(self.passes), f"Running {pass_.name}")
                if pass_ is placement:
                    # Only now is every op there that earlier passes make.
                    history.pins, placement = find_pinned(history.result, self.pins), None
                run_pass(history, pass_, self.off)
                if onlooker := after_each_pass.get():
                    onlooker(history)
        return history

    def require_reducible(self, folder: PathLike) -> None:
        self.require_model(
            "no pass can run on a smaller program. Trace the model itself with backend='paddle', "
            "and reduce that"
        )
        require_free(folder, self.graph)

    def retrace(self, program: Graph) -> History:
        """Run the passes on a part of the model as Paddle would: no pins, only whole passes off."""
        passes = self.passes
        if TRANSLATION in passes and not is_legacy(program):
            passes = passes[passes.index(TRANSLATION) + 1 :]
        return replace(self, graph=program, passes=passes, pins=(), off=()).run()
