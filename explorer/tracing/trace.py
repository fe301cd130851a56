"""A model's way through its passes."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from numpy.typing import ArrayLike

from explorer.analysis.precision.accuracy import Accuracy, Metric, measure_accuracy
from explorer.analysis.precision.baseline import Baseline
from explorer.analysis.precision.conversions import Conversion, Conversions
from explorer.analysis.precision.decisions import Decisions, Placement
from explorer.analysis.precision.goal import Goal, require_number
from explorer.analysis.precision.pin_search import PinSearch
from explorer.analysis.precision.pins import Pins, find_pinned, list_pins
from explorer.analysis.precision.prices import Price, Pricer
from explorer.analysis.precision.regions import PrecisionMap, map_precision
from explorer.analysis.precision.workload import Workload
from explorer.analysis.scales import ScaleRow, Scales
from explorer.analysis.statistics import Statistics, summarise
from explorer.analysis.table import Table
from explorer.analysis.why_not.fusions import MissedFusion, MissedFusions
from explorer.analysis.why_not.report import Refusals
from explorer.analysis.why_not.rows import RuleAttempt
from explorer.check.checker import Checker
from explorer.check.verdict import VERDICTS, WRONG
from explorer.errors import ExplorerError
from explorer.evaluate.drift import Drift
from explorer.evaluate.samples import Samples
from explorer.formats.files import PathLike
from explorer.ir import Graph, Op
from explorer.ir.op import OpLabel
from explorer.predictor import Avoidance, PredictorReport
from explorer.progress import Progress, reporter
from explorer.reduce.crashes import reduce_crash
from explorer.reduce.reproduction import Reduction
from explorer.replay.backend import Failure, Replay
from explorer.rewrite import History, ThreadCursor
from explorer.rewrite.switches import Switch
from explorer.tracing import by_hand, pinning
from explorer.tracing.caveats import BUILT_IN, caveats
from explorer.tracing.display import trace_html
from explorer.tracing.findings.finding import COLUMNS as FINDING_COLUMNS
from explorer.tracing.findings.finding import Finding, outcome_of
from explorer.tracing.findings.review import Review
from explorer.tracing.groups import Group, Story
from explorer.tracing.mending import Mend, mend_scale
from explorer.tracing.pin_trials import open_trials
from explorer.tracing.predicting import inquiry_into
from explorer.tracing.repair import Repair, report_repair
from explorer.tracing.request import Request
from explorer.tracing.step import Step
from explorer.tracing.switching import Switchable, switched

_STEP_COLUMNS = ("index", "pass_name", "pattern", "summary")


class Trace:
    """The first graph and the steps that the passes made. Steps are checked on demand, in order.

    A `position` is a number of steps done: 0 is the first graph, and `len(steps)` the result.
    """

    def __init__(self, history: History, samples: Samples, request: Request | None = None) -> None:
        self.history = history
        self.samples = samples
        passes = tuple(run.pass_ for run in history.runs)
        self.request = request or Request(history.first, passes)
        self.baseline = Baseline(samples)
        self.name = history.first.name
        self.scale_report = Scales(samples)
        self._checker = Checker(history, samples)
        predict = self.run_predictor if self.request.runs_kernels else None
        setup = self.request.setup
        self.review = Review(
            self._checker,
            self.scale_report,
            lambda: self.pricer,
            predict,
            self.request.unfollowed,
            may_use_int8=setup is None or setup.target == "int8",
            imitates=setup is not None and self.request.paddle is None,
            remark_on_pins=lambda: self._remark_on_pins,
        )
        steps = (Step(index, self._checker, self.request) for index in range(len(history.rewrites)))
        self.steps = Table(steps, "steps", _STEP_COLUMNS)

    @property
    def model(self) -> Graph:
        """A copy of the model before any pass, in the format that it came in."""
        return self.request.graph.copy()

    @property
    def result(self) -> Graph:
        return self.history.result

    @property
    def backend(self) -> str:
        return self.request.backend

    @property
    def target(self) -> str | None:
        """The predictor's set-up that the trace follows."""
        return self.request.setup.target if self.request.setup else None

    @property
    def failure(self) -> Failure | None:
        """The pass in which Paddle threw, crashed or hung, with its message."""
        return self.history.failure if isinstance(self.history, Replay) else None

    @property
    def skipped_passes(self) -> list[str]:
        """The passes of the predictor that were not replayed."""
        return list(self.request.skipped)

    @property
    def notes(self) -> list[str]:
        """What limits the checks of the whole trace."""
        failure = str(self.failure).rstrip(".")
        kept = [f"{failure}. The steps before that pass are kept."] if self.failure else []
        return kept + self.caveats

    @property
    def caveats(self) -> list[str]:
        """The notes, apart from that on a `failure`."""
        return list(caveats(self.request, self.samples))

    def check(self, upto: int | None = None, *, progress: Progress | None = None) -> Trace:
        """Check every step now, or the first `upto`. An interrupt keeps the verdicts so far."""
        self._checker.check(upto, progress)
        return self

    @property
    def checked(self) -> int:
        """How many steps have a verdict."""
        return len(self._checker.verdicts)

    @property
    def tally(self) -> dict[str, int]:
        """How many of the steps checked so far have each verdict."""
        counts = Counter(map(str, self._checker.verdicts))
        return {name: counts[name] for name in VERDICTS}

    @property
    def outcome(self) -> str:
        """One of "pass", "warn", "inconclusive" and "fail". It checks every step."""
        return outcome_of(self.findings)

    @property
    def findings(self) -> Table[Finding]:
        """What is wrong or in doubt, worst first, each with what to do next."""
        return Table(self.review.findings(), "findings", FINDING_COLUMNS)

    @property
    def groups(self) -> Table[Group]:
        """Like steps, folded into one row each. It checks every step."""
        self.check()
        return self.story.groups(self._checker.verdicts)

    @cached_property
    def story(self) -> Story:
        return Story(self.history)

    def first_wrong(self) -> Step | None:
        with reporter(text="Looking for a wrong step") as report:
            for step in self.steps:
                if step.verdict == WRONG:
                    return step
                report(step.index / len(self.steps), "Looking for a wrong step")
        return None

    def reduce(self, folder: PathLike, progress: Progress | None = None) -> Reduction:
        """Reduce Paddle's `failure` if there is one, or else the first wrong step.

        With a target, a fault of the real predictor is reduced too.
        """
        if self.request.runs_kernels and (self.failure or not self.first_wrong()):
            self.request.require_reducible(folder)
            if not (real := self.run_predictor()).ok:
                return real.reduce(folder)
        if (failure := self.failure) and (paddle := self.request.paddle):
            self.request.require_reducible(folder)
            with reporter(progress, "Reducing") as report:
                retrace = self.request.retrace
                return reduce_crash(self.samples, failure, folder, retrace, paddle, report)
        if step := self.first_wrong():
            return step.reduce(folder, progress)
        self.review.require_not_foreseen()
        raise ExplorerError("No step is wrong and no pass failed, so there is nothing to reduce.")

    def why_not(self, op: Op | int | str) -> Table[RuleAttempt]:
        """What each rule made of an op, given by id or label, or of every op of a type."""
        return self.refusals.why_not(op)

    def near_misses(self, pass_name: str | None = None) -> Table[RuleAttempt]:
        """The ops that a pass, or any pass, looked at and left alone, the closest first."""
        return self.refusals.near_misses(pass_name)

    @property
    def missed_fusions(self) -> Table[MissedFusion]:
        """What did not fuse: a row for each reason, with its ops' share of the multiply-adds."""
        return self.fusion_report.table()

    @cached_property
    def fusion_report(self) -> MissedFusions:
        is_whole = self.target is not None
        return MissedFusions(self.history, self.refusals, lambda: self._workload, is_whole)

    @cached_property
    def refusals(self) -> Refusals:
        return Refusals(self.history)

    def matches(self, position: int | None = None) -> Table[by_hand.Available[Trace]]:
        """The matches that any rule has after `position` steps. Each has `apply()`.

        The default is the first graph or, in a trace that `apply()` gave, the last.
        """
        return by_hand.list_matches(self.request, self.history, position, self._varied)

    def finish(self) -> Trace:
        """After matches applied by hand: a trace in which the passes go on to their end."""
        if not by_hand.is_unfinished(self.request):
            return self
        return self._varied(*by_hand.finished(self.request, self.history))

    def without(self, *what: Switchable) -> Trace:
        """A new trace with these passes, patterns or steps off. A step means that one match."""
        request = switched(self.request, self.history, what)
        return self._varied(request, request.run())

    def _varied(self, request: Request, history: History) -> Trace:
        return Trace(history, self.samples.shared_with(history), request)

    @property
    def switched_off(self) -> tuple[Switch, ...]:
        """Names, each with a `kind`: "pass", "pattern" or "match"."""
        return self.request.off

    @property
    def drifts(self) -> list[Drift | None]:
        """The outputs' drift at the end of each pass, or None where the checks have not got to."""
        known = list(self._checker.drifts)
        return [*known, *[None] * (len(self.history.runs) - len(known))]

    @property
    def drift(self) -> Drift | None:
        """How far the result's outputs are from the original's. Checks every step."""
        return next(reversed(self.check().drifts), None)

    @property
    def scales(self) -> Table[ScaleRow]:
        return self.scales_at(len(self.steps))

    def scales_at(self, position: int) -> Table[ScaleRow]:
        """Every scale after `position` steps. The first call runs the model on all the samples."""
        with self._checker.defects.suspected():
            return self.scale_report.table(position)

    def with_scale(
        self,
        row_or_parameter: ScaleRow | str,
        value: ArrayLike | None = None,
        *,
        progress: Progress | None = None,
    ) -> Trace:
        """A new trace of the model with one scale changed. Save its `model` to keep that.

        Without a `value`, it takes the one with which the tensor has the best SQNR on the samples.
        """
        request = self.request
        request.require_model("there is no model to mend. Trace the model itself")
        with reporter(progress, "Mending the scale") as report:
            graph, mend = mend_scale(
                request.graph, self.scale_report, row_or_parameter, value, report
            )
            report(1.0, "Running the passes again")
            request = replace(request, graph=graph, mends=(*request.mends, mend))
            return self._varied(request, request.run())

    @property
    def mends(self) -> tuple[Mend, ...]:
        """What each `with_scale` changed, with the outputs' accuracy before and after."""
        return self.request.mends

    @property
    def placements(self) -> Table[Placement]:
        return self.decisions.table(self.result, len(self.steps))

    def placements_at(self, position: int) -> Table[Placement]:
        return self.decisions.table(self._cursor.seek(position), position)

    @property
    def conversions(self) -> Table[Conversion]:
        """The `quantize` and `dequantize` ops that survive, and why each was not squashed."""
        return self.conversions_at(len(self.steps))

    def conversions_at(self, position: int) -> Table[Conversion]:
        return self._conversions.table(self._cursor.seek(position), self._workload)

    def precision_map(self, position: int | None = None) -> PrecisionMap:
        """The regions of each precision in the result, or after `position` steps."""
        graph = self.result if position is None else self._cursor.seek(position)
        return map_precision(graph, self._workload)

    @property
    def prices(self) -> Table[Price]:
        """Each op's bf16 error against the float32 run. The first use runs all the samples."""
        with self._checker.defects.suspected():
            return self.pricer.table()

    @cached_property
    def pricer(self) -> Pricer:
        return Pricer(self.baseline, self.result)

    def accuracy(self, metric: Metric | None = None) -> Accuracy:
        """The outputs against the float32 run: the graph just before the bf16 placement.

        `metric(reference, outputs)` gets one sample's lists of arrays. Lower must be better.
        """
        with reporter(text="Running the samples"):
            accuracy = measure_accuracy(self.baseline, self.result, metric)
            return replace(accuracy, note=self._remark_on_pins)

    @cached_property
    def _remark_on_pins(self) -> str:
        return pinning.remark_on_pins(self.request, self.history, self.baseline)

    @property
    def pins(self) -> tuple[OpLabel, ...]:
        """The ops that are pinned to float32, in program order."""
        return self.history.pins

    def pinned_model(self) -> Graph:
        """The model with the pins written into it, so that Paddle's predictor honours them."""
        return pinning.pinned_model(self.request, self.history)

    def pin(self, *pins: Pins) -> Trace:
        """A new trace that also keeps these ops, op types or layers in float32."""
        return self._with_pins(self.request.pinning(*pins))

    def unpin(self, *pins: Pins) -> Trace:
        """A new trace without these pins."""
        freed = find_pinned(self.baseline.graph, list_pins(pins))
        return self._with_pins(
            replace(self.request, pins=tuple(op for op in self.pins if op not in freed))
        )

    def repair(
        self,
        sqnr_db: float | None = None,
        *,
        max_abs: float | None = None,
        metric: Metric | None = None,
        limit: float | None = None,
        seconds: float = 60,
        progress: Progress | None = None,
    ) -> Repair[Trace]:
        """Look for a few pins with which `accuracy` meets every limit that is given.

        With target="bf16", each set is measured in Paddle's predictor, if that can run it here.
        When `seconds` run out, or on an interrupt, it gives the best so far.
        `progress(fraction, text)` replaces the progress bar, and may raise to cancel.
        """
        goal, request = Goal(sqnr_db, max_abs, metric, limit), self.request
        require_number("seconds", seconds, 0)
        with (
            reporter(progress, "Running the model") as report,
            open_trials(request, self.history, self.baseline, metric) as trials,
        ):
            search = PinSearch(self.history, self.pricer, trials, goal, seconds, report)
            best = search.run()
        ops = sorted(best.ops)
        pinned = self._with_pins(request.pinning(ops), best.history) if ops else self
        notes = [note for note in self.notes if note != BUILT_IN]
        return report_repair(search, pinned, trials.untried, notes)

    def _with_pins(self, request: Request, history: History | None = None) -> Trace:
        twin = self._varied(request, history or request.run(self.history))
        twin.baseline = self.baseline
        return twin

    def run_predictor(self) -> PredictorReport:
        """Run Paddle's real predictor on the samples. If it fails, find the op and a way round.

        From then on, `findings` and `outcome` take in what it did.
        """
        if self.review.predictor is None:
            with inquiry_into(self.request, self._checker) as inquiry:
                self.review.predictor = inquiry.report()
        return self.review.predictor

    def avoid(self, pass_name: str | None = None) -> Avoidance:
        """Try the predictor without a pass: by default, one whose deletion avoids the fault."""
        with inquiry_into(self.request, self._checker) as inquiry:
            return inquiry.avoid(pass_name)

    def to_html(self, path: PathLike, progress: Progress | None = None) -> Path:
        """Check every step, and write one file that shows the trace with no kernel or network.

        `progress(fraction, text)` replaces the progress bar, and may raise to cancel.
        """
        # The widget is built on traces, so it is imported late.
        from explorer.widget.export.page import write_html

        with self._checker.defects.suspected():
            return write_html(self, path, progress)

    def statistics(self, position: int, value_id: int) -> Statistics | None:
        """A summary of what a value holds on the feeds, or None if it is never computed."""
        return summarise(self.samples.tensors(position, value_id))

    @cached_property
    def _cursor(self) -> ThreadCursor:
        return ThreadCursor(self.history)

    @cached_property
    def decisions(self) -> Decisions:
        return Decisions(self.history)

    @cached_property
    def _conversions(self) -> Conversions:
        return Conversions(self.history)

    @cached_property
    def _workload(self) -> Workload:
        return Workload(self.result, self.samples.feeds[0])

    def __repr__(self) -> str:
        ops = f"{len(self.history.first)} → {len(self.result)} ops"
        return f"<Trace of {self.name}: {len(self.steps)} steps, {ops}>"

    def _repr_html_(self) -> str:
        return trace_html(repr(self)[1:-1], self.caveats, self._checker, self.review)
