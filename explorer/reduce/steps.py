"""Reduces a wrong step, and writes the result."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from explorer.check.checker import Checker
from explorer.check.verdict import LOSSY, WRONG, Ground, Verdict
from explorer.draw import step_svg
from explorer.errors import ExplorerError
from explorer.evaluate.samples import Samples
from explorer.executor.interpreter import Feeds
from explorer.formats.feeds import read_feeds
from explorer.formats.files import PathLike, load
from explorer.ir import Graph
from explorer.ir.legacy import is_legacy
from explorer.passes.pipelines import LEGACY_PASSES, PASSES
from explorer.passes.targets import Setup
from explorer.passes.translate_to_pir import PASS as TRANSLATION
from explorer.progress import Progress
from explorer.reduce.activations import recorded_runs
from explorer.reduce.origins import origins
from explorer.reduce.reproduction import FEEDS, Reduction, write_reproduction
from explorer.reduce.script import Script
from explorer.reduce.search import Candidate, Retrace, Test, grown, smallest
from explorer.replay.process import PaddleProcess
from explorer.rewrite import Cursor, History, PassRun, Rewrite

# How many programs shrinking may try. Each one starts Paddle afresh on its back end.
_TRIES, _TRIES_IN_PADDLE = 500, 12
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
    checker: Checker,
    index: int,
    folder: PathLike,
    retrace: Retrace,
    paddle: PaddleProcess | None,
    report: Progress,
    setup: Setup | None = None,
) -> Reduction:
    history, verdict = checker.history, checker.verdicts[index]
    # A legacy model is reduced as translated, unless the step comes before that.
    translations = (run.stop for run in history.runs if run.name == TRANSLATION.name)
    position = next((stop for stop in translations if stop <= index), 0)
    graph = Cursor(history).seek(position)
    seeds = origins(history, index, position, verdict.involved)
    blocks = [graph.ops_by_id[id_].block for id_ in seeds] or [graph.block]
    block = max(blocks, key=lambda block: len(block.lineage))

    fault = _Fault(history.rewrites[index], verdict, retrace, report)
    sources = list(recorded_runs(checker.samples, graph, block))
    start = fault.test(None)(grown(graph, seeds, sources))
    if start is None:
        raise ExplorerError(
            f"Step {index} is not wrong when the model is traced afresh, without pins and with "
            "every pattern and match on. Reduce a step of such a trace."
        )
    best = smallest(start, fault.test(_TRIES_IN_PADDLE if paddle else _TRIES))
    seen = fault.last_seen
    picture = step_svg(Cursor(seen.history), seen.step, seen.verdict.involved, seen.verdict)
    report(0.9, f"Checking the program of {len(best.program)} ops")
    script = _script(seen, paddle is not None, best.program)
    if setup and setup.runs_kernels:
        script = script._replace(kind="predictor", passes=setup.deleted, setup=setup)
    # A step that is wrong only at other sizes needs those in its feeds.
    feeds, other = best.feeds, seen.verdict.counterexample or {}
    if other.keys() == feeds.keys() and any(other[k].shape != feeds[k].shape for k in feeds):
        feeds = other
    return write_reproduction(folder, best.program, feeds, script, paddle, picture, fault.is_in)


class _Fault:
    """A wrong step of one pattern of one pass."""

    last_seen: _Sighting

    def __init__(
        self, rewrite: Rewrite, verdict: Verdict, retrace: Retrace, report: Progress
    ) -> None:
        self.rewrite = rewrite
        self.is_of_interface = verdict.ground is Ground.INTERFACE
        self.retrace = retrace
        self.report = report
        self._traced: tuple[str, History] | None = None

    def test(self, tries: int | None) -> Test:
        spent = 0

        def first(candidates: Iterator[Candidate]) -> Candidate | None:
            nonlocal spent
            for candidate in candidates:
                if spent == tries:
                    return None
                spent += 1
                self.report(0.9 * spent / (spent + 8), f"Trying {len(candidate.program)} ops")
                if self._shows(candidate.program, candidate.feeds):
                    return candidate
            return None

        return first

    def is_in(self, folder: Path) -> bool:
        self._traced = None
        program = load(folder)
        return self._shows(program, read_feeds(program, folder / FEEDS))

    def _shows(self, program: Graph, feeds: Feeds) -> bool:
        if is_legacy(program) and any(op.blocks for op in program):
            # It could not be written.
            return False
        # Other feeds for the same program need only another check.
        if self._traced is None or self._traced[0] != str(program):
            self._traced = str(program), self.retrace(program)
        history = self._traced[1]
        checker = Checker(history, Samples(history, [feeds]))
        for index in (i for i, step in enumerate(history.rewrites) if self._is_alike(step)):
            while len(checker.verdicts) <= index:
                checker.advance()
            verdict = checker.verdicts[index]
            # A cut makes new inputs. A step that deletes one of those has another fault.
            if verdict == WRONG and (verdict.ground is Ground.INTERFACE) == self.is_of_interface:
                self.last_seen = _Sighting(history, index, checker.verdicts)
                return True
        return False

    def _is_alike(self, other: Rewrite) -> bool:
        own = self.rewrite
        same_kind = (own.failure is None) == (other.failure is None)
        same_pattern = not set(own.patterns).isdisjoint(other.patterns)
        return own.pass_name == other.pass_name and same_pattern and same_kind


def _script(seen: _Sighting, is_replay: bool, program: Graph) -> Script:
    rewrite = seen.history.rewrites[seen.step]
    fault = f"{rewrite.pass_name} goes wrong here. {rewrite.summary} {seen.verdict.reason}"
    runs = _needed_runs(seen)
    names = [run.name for run in runs]
    shipped = [*PASSES.values(), *LEGACY_PASSES.values()]
    is_paddles = is_replay or all(run.pass_ in shipped for run in runs)
    if not is_paddles or TRANSLATION.name in names:
        return Script("explorer", fault, names)
    half = (seen.verdict.error or 0.0) / 2
    rounds = LOSSY in seen.verdicts or any(run.pass_.precision for run in runs)
    tolerance = half if half and (rounds or half < _TOLERANCE) else _TOLERANCE
    return Script("legacy" if is_legacy(program) else "passes", fault, names, min(tolerance, 0.05))


def _needed_runs(seen: _Sighting) -> list[PassRun]:
    """Those that change the program, up to the culprit. The bf16 passes make sense only whole."""
    runs = seen.history.runs
    last = next(number for number, run in enumerate(runs) if seen.step < run.stop)
    settling = [number for number, run in enumerate(runs) if run.pass_.settles_types]
    if settling and any(run.pass_.precision == "bf16" for run in runs[: last + 1]):
        last = max(last, *settling)
    return [run for run in runs[: last + 1] if run.stop > run.start]
