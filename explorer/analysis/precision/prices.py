"""What bf16 costs at each op."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from explorer.analysis.precision.accuracy import measure_accuracy
from explorer.analysis.precision.baseline import Baseline, run_sample
from explorer.analysis.precision.decisions import is_compute, precision_of
from explorer.analysis.precision.noise import estimate_shares
from explorer.analysis.table import Table
from explorer.check.verdict import LARGE_LOSS_DB
from explorer.evaluate.difference import Difference, summable
from explorer.evaluate.drift import DriftMeter
from explorer.evaluate.frames import Frame
from explorer.evaluate.recording import Recording
from explorer.evaluate.terms import Term
from explorer.executor.bf16 import is_placed
from explorer.ir import Graph, Op
from explorer.ir.op import OpLabel, buffer_of, frozen
from explorer.progress import Progress, reporter
from explorer.second_core import aside

COLUMNS = (
    "rank",
    "op",
    "layer",
    "precision",
    "own_sqnr_db",
    "accumulated_sqnr_db",
    "output_sqnr_db",
)

# Each suspect costs a run of all that follows it.
_SUSPECTS = 16
_TIE_DB = 2.0


@dataclass(frozen=True, slots=True)
class Price:
    """An error is the largest difference over the tensor's largest magnitude, or None if the op
    never ran. `output_sqnr_db` is the outputs' when only this op is in bf16, for the worst ops.
    """

    op: OpLabel
    layer: str
    precision: str
    own_error: float | None
    own_sqnr_db: float | None
    accumulated_error: float | None
    accumulated_sqnr_db: float | None
    output_sqnr_db: float | None
    rank: int | None
    op_id: int


class Pricer:
    """Prices the compute ops of `graph`, once."""

    def __init__(self, baseline: Baseline, graph: Graph) -> None:
        self.baseline = baseline
        self._graph = graph
        self._rows: list[Price] | None = None
        self._ahead: Callable[[], list[Price] | None] = lambda: None

    @contextmanager
    def pricing_ahead(self, is_wanted: bool) -> Iterator[None]:
        """Price the ops meanwhile. The findings, too, will want that if bf16 loses much."""
        if self._graph.missing_weights or not any(is_placed(op.attrs) for op in self._graph):
            yield
            return
        with aside(lambda: [*self.table()] if is_wanted or self._loses_much() else None) as rows:
            self._ahead = rows
            yield
            if is_wanted:
                self._rows = self._rows or rows()

    def _loses_much(self) -> bool:
        return measure_accuracy(self.baseline, self._graph).overall.sqnr_db < LARGE_LOSS_DB

    def table(self, progress: Progress | None = None) -> Table[Price]:
        if self._rows is None:
            with reporter(progress, "Pricing the ops") as report:
                self._rows = self._ahead() or _price_ops(self.baseline, self._graph, report)
        # Sorting it in place must not disturb the next caller.
        return Table(self._rows, "prices", COLUMNS)


def _price_ops(baseline: Baseline, graph: Graph, report: Progress) -> list[Price]:
    pricing = _Pricing(baseline, graph, report)
    for index in range(len(baseline.samples.feeds)):
        pricing.add_sample(index)
    estimated = pricing.by_estimate()
    alone = pricing.measure_alone(estimated[:_SUSPECTS])
    order = _by_harm(baseline.graph, alone) + estimated[_SUSPECTS:]
    ranks = {id_: rank for rank, id_ in enumerate(order, 1)}
    return [
        Price(
            OpLabel.of(op),
            op.layer,
            precision_of(op),
            *_figures(pricing.own.get(op.id)),
            *_figures(pricing.accumulated.get(op.id)),
            alone.get(op.id),
            ranks.get(op.id),
            op.id,
        )
        for op in graph
        if is_compute(op)
    ]


class _Pricing:
    def __init__(self, baseline: Baseline, graph: Graph, report: Progress) -> None:
        self.baseline = baseline
        self.samples = baseline.samples
        self.graph = graph
        self.report = report
        self.share = 1 / (len(self.samples.feeds) + 1)
        self.own: dict[int, Difference] = defaultdict(Difference)
        self.accumulated: dict[int, Difference] = defaultdict(Difference)
        # Each op that ends in bf16, as it would stand in the float32 graph.
        self.marked: dict[int, Op] = {}
        for op in baseline.graph.copy():
            final = graph.ops_by_id.get(op.id)
            if final is not None and _became_bf16(op, final):
                kept = {k: v for k, v in final.attrs.items() if k in op.attrs and k != "dtype"}
                op.attrs = frozen({**op.attrs, **kept, "mkldnn_data_type": "bfloat16"})
                self.marked[op.id] = op

    def add_sample(self, index: int) -> None:
        """In program order, so that the cache needs to hold only the latest activations."""
        exact = self.samples.record_one(self.baseline.graph, index)
        final = self.samples.record_one(self.graph, index)
        for op in self.baseline.graph:
            self.report(index * self.share, "Pricing the ops")
            self._price(op, exact, final)

    def _price(self, op: Op, exact: Recording, final: Recording) -> None:
        frames = exact.frames.get(op.block.id, [])
        for frame, twin in zip(frames, final.frames.get(op.block.id, []), strict=False):
            self._add(self.accumulated, op, frame.terms, twin.terms)
        if op.id in self.marked:
            for frame in frames:
                plain, marked = (_run(each, exact, frame) for each in (op, self.marked[op.id]))
                self._add(self.own, op, plain, marked)
        elif op.id in self.accumulated:
            self.own.setdefault(op.id, Difference())

    def _add(
        self,
        sums: dict[int, Difference],
        op: Op,
        references: dict[int, Term],
        others: dict[int, Term],
    ) -> None:
        terms = self.samples.terms
        for index, value in enumerate(op.outputs):
            if (index == 0 or value.use_count) and value.id in references and value.id in others:
                reference = terms.value(references[value.id])
                if not references[value.id].failure:
                    sums[op.id] += summable(reference, terms.value(others[value.id]))

    def by_estimate(self) -> list[int]:
        """The bf16 ops that ran, the likeliest to hurt first."""
        shares = estimate_shares(self.baseline.graph, self.own, self.accumulated)
        priced = (id_ for id_ in self.marked if id_ in self.own)
        return sorted(priced, key=lambda id_: (-shares[id_], self.own[id_].sqnr_db))

    def measure_alone(self, suspects: list[int]) -> dict[int, float]:
        """The outputs' SQNR on the worst sample with one op in bf16, in program order."""
        if not suspects:
            return {}

        def report(*_: object) -> None:
            self.report(1 - self.share, "Trying the worst ops alone")

        index = measure_accuracy(self.baseline, self.graph, None, report).worst_sample
        reference = self.baseline.outputs(index)
        graph, found = self.baseline.graph.copy(), {}
        for op in (op for op in graph if op.id in suspects):
            report()
            plain, op.attrs = op.attrs, self.marked[op.id].attrs
            outputs = run_sample(self.samples, graph, index)
            found[op.id] = DriftMeter.of(reference, outputs).drift(simulated=True).sqnr_db
            op.attrs = plain
        return found


def _became_bf16(op: Op, final: Op) -> bool:
    # Paddle also narrows casts that it has not placed.
    narrowed = op.attrs.get("dtype") == "float32" and final.attrs.get("dtype") == "bfloat16"
    return narrowed or (is_placed(final.attrs) and not is_placed(op.attrs))


def _run(op: Op, recording: Recording, frame: Frame) -> dict[int, Term]:
    """The results of `op` on the operands that `frame` holds."""
    operands = Frame(frame.block, frame)
    for value in filter(None, op.inputs):
        # A scope reads buffers, and an in-place op's result has replaced what its buffer held.
        if term := frame.find(value.id):
            operands.terms[buffer_of(value).id] = term
    scope = recording.scope(operands)
    scope.execute(op)
    return scope.defined


def _by_harm(graph: Graph, alone: dict[int, float]) -> list[int]:
    """A tensor's maker and its reader both round it, at about one cost. The maker is the cause."""
    left, order = dict(alone), []

    def cause(id_: int, bound: float) -> int:
        makers = (value.op.id for value in graph.ops_by_id[id_].inputs if value and value.op)
        tied = next((maker for maker in makers if maker in left and left[maker] <= bound), None)
        return id_ if tied is None else cause(tied, bound)

    while left:
        worst = min(left, key=left.__getitem__)
        order.append(cause(worst, left[worst] + _TIE_DB))
        del left[order[-1]]
    return order


def _figures(found: Difference | None) -> tuple[float | None, float | None]:
    return (None, None) if found is None else (found.relative, found.sqnr_db)
