"""Reduces a wrong step, or a crash of Paddle's, and writes the result."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from explorer.check.checker import Checker
from explorer.check.verdict import LOSSY, WRONG, Verdict
from explorer.draw import step_svg
from explorer.errors import ExplorerError
from explorer.evaluate.samples import Samples
from explorer.executor.interpreter import Feeds
from explorer.formats.feeds import read_feeds
from explorer.formats.files import PathLike, load
from explorer.ir import Graph
from explorer.ir.legacy import is_legacy
from explorer.passes.pipelines import LEGACY_PASSES, PASSES
from explorer.passes.translate_to_pir import PASS as TRANSLATION
from explorer.progress import Progress
from explorer.reduce.activations import occasions
from explorer.reduce.origins import origins
from explorer.reduce.reproduction import FEEDS, Reduction, require_free, write_reproduction
from explorer.reduce.script import Script
from explorer.reduce.search import Candidate, Test, grown, shrink
from explorer.rewrite import Cursor, History, PassRun
from explorer.tracing.request import Request

# How many programs shrinking may try. Each one starts Paddle afresh on its back end.
_TRIES = {"builtin": 500, "paddle": 12}
_TOLERANCE = 1e-3


class _Sighting(NamedTuple):
    """The fault, found again at a `step` of a smaller program's history."""

    history: History
    step: int
    verdicts: list[Verdict]

    @property
    def verdict(self) -> Verdict:
        return self.verdicts[self.step]


def reduce_step(
    request: Request, checker: Checker, index: int, folder: PathLike, progress: Progress | None
) -> Reduction:
    history, verdict = checker.history, checker.verdicts[index]
    require_reducible(request, folder)
    position, request = _starting_point(request, history, index)
    graph = Cursor(history).seek(position)
    seeds = origins(history, index, position, verdict.involved)
    blocks = [graph.ops_by_id[id_].block for id_ in seeds] or [graph.block]
    block = max(blocks, key=lambda block: len(block.lineage))

    fault = _Fault(request, history, index)
    sources = list(occasions(checker.samples, graph, block))
    start = fault.test(None, progress)(grown(graph, seeds, sources))
    if start is None:
        raise ExplorerError(
            f"Step {index} is not wrong when the model is traced afresh, without pins and with "
            "every pattern and match on. Reduce a step of such a trace."
        )
    best = shrink(start, fault.test(_TRIES[request.backend], progress))
    seen = fault.last_seen
    picture = step_svg(Cursor(seen.history), seen.step, seen.verdict.involved)
    report(progress, 0.9, f"Checking the program of {len(best.program)} ops")
    script = _script(seen, request, best.program)
    return write_reproduction(
        folder, best.program, best.feeds, script, request.paddle, picture, fault.is_in
    )


def require_reducible(request: Request, folder: PathLike) -> None:
    if not request.can_run:
        raise ExplorerError(
            "This trace was read from text, so no pass can run on a smaller program. Trace the "
            "model itself with backend='paddle', and reduce that."
        )
    require_free(folder, request.graph)


def report(progress: Progress | None, done: float, text: str) -> None:
    if progress is not None:
        progress(done, text)


def plain(request: Request) -> Request:
    """As Paddle would run it. It has no pins, and only whole passes can be off."""
    return replace(request, pins=(), off=(), samples=None)


def _starting_point(request: Request, history: History, index: int) -> tuple[int, Request]:
    """A legacy model is reduced as translated, unless the step comes before that."""
    for run in history.runs:
        if run.name == TRANSLATION.name and run.stop <= index:
            names = [pass_.name for pass_ in request.passes]
            done = names.index(run.name) + 1 if run.name in names else 0
            return run.stop, replace(plain(request), passes=request.passes[done:])
    return 0, plain(request)


class _Fault:
    """A wrong step of one pattern of one pass."""

    last_seen: _Sighting

    def __init__(self, request: Request, history: History, index: int) -> None:
        self.request = request
        self.rewrite = history.rewrites[index]
        self._traced: tuple[str, History] | None = None

    def test(self, tries: int | None, progress: Progress | None) -> Test:
        spent = 0

        def first(candidates: Iterator[Candidate]) -> Candidate | None:
            nonlocal spent
            for candidate in candidates:
                if spent == tries:
                    return None
                spent += 1
                report(progress, 0.9 * spent / (spent + 8), f"Trying {len(candidate.program)} ops")
                if self._shows(candidate.program, candidate.feeds):
                    return candidate
            return None

        return first

    def is_in(self, folder: Path) -> bool:
        self._traced = None
        program = load(folder)
        return self._shows(program, read_feeds(program, folder / FEEDS))

    def _shows(self, program: Graph, feeds: Feeds) -> bool:
        # Other feeds for the same program need only another check.
        if self._traced is None or self._traced[0] != str(program):
            self._traced = str(program), replace(self.request, graph=program).run()
        history = self._traced[1]
        checker = Checker(history, Samples(history, [feeds]))
        for index in filter(self._is_alike(history), range(len(history.rewrites))):
            while len(checker.verdicts) <= index:
                checker.advance()
            if checker.verdicts[index] == WRONG:
                self.last_seen = _Sighting(history, index, checker.verdicts)
                return True
        return False

    def _is_alike(self, history: History) -> Callable[[int], bool]:
        def is_alike(index: int) -> bool:
            ours, theirs = self.rewrite, history.rewrites[index]
            # A replayed step may hold several matches, under a name that lists them.
            patterns = set(ours.pattern.split(", ")) & set(theirs.pattern.split(", "))
            same_kind = (ours.failure is None) == (theirs.failure is None)
            return ours.pass_name == theirs.pass_name and bool(patterns) and same_kind

        return is_alike


def _script(seen: _Sighting, request: Request, program: Graph) -> Script:
    rewrite = seen.history.rewrites[seen.step]
    fault = f"{rewrite.pass_name} goes wrong here. {rewrite.summary} {seen.verdict.reason}"
    runs = _needed_runs(seen)
    names = [run.name for run in runs]
    shipped = [*PASSES.values(), *LEGACY_PASSES.values()]
    is_paddles = request.backend == "paddle" or all(run.pass_ in shipped for run in runs)
    if not is_paddles or TRANSLATION.name in names:
        return Script("explorer", fault, names)
    half = (seen.verdict.error or 0.0) / 2
    rounds = LOSSY in seen.verdicts or any("quant" in name or "bfloat16" in name for name in names)
    tolerance = half if half and (rounds or half < _TOLERANCE) else _TOLERANCE
    return Script("legacy" if is_legacy(program) else "passes", fault, names, min(tolerance, 0.05))


def _needed_runs(seen: _Sighting) -> list[PassRun]:
    """Those that change the program, up to the culprit. The bf16 passes make sense only whole."""
    runs = seen.history.runs
    last = next(number for number, run in enumerate(runs) if seen.step < run.stop)
    settling = [number for number, run in enumerate(runs) if run.pass_.settles_types]
    if settling and any("bfloat16" in run.name for run in runs[: last + 1]):
        last = max(last, *settling)
    return [run for run in runs[: last + 1] if run.stop > run.start]
