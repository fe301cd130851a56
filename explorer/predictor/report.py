"""What the real predictor made of a model."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from html import escape
from typing import Literal

from explorer.errors import ExplorerError
from explorer.evaluate.drift import Drift
from explorer.executor.interpreter import Feeds
from explorer.formats.files import PathLike
from explorer.ir import Array, Graph
from explorer.ir.op import OpLabel
from explorer.predictor.avoidance import Avoidance
from explorer.predictor.op_errors import OpError
from explorer.reduce.reproduction import Reduction
from explorer.replay.process import describe_stack

NO_BF16 = "Paddle does not enable bf16 on this CPU, so no bf16 kernel was run."


@dataclass(frozen=True, repr=False)
class PredictorReport:
    """`ok` is False if the predictor threw, crashed, hung or gave wrong values.

    It is `conclusive` unless a wrong value could have gone unseen. `message` is Paddle's own, and
    `drift` is from the outputs of the `reference`. A fault of the `kind` "rewrite" has a
    `pass_name`. `program` is the smallest one that fails in the same way, on `feeds`. `stack` is
    Paddle's C++ trace, and `ops` has each op's real error.
    """

    ok: bool
    version: str
    findings: tuple[str, ...]
    conclusive: bool = True
    message: str | None = None
    drift: Drift | None = None
    latency_ms: float | None = None
    kind: Literal["kernel", "rewrite"] | None = None
    pass_name: str | None = None
    culprit: OpLabel | None = None
    program: Graph | None = None
    feeds: Feeds | None = None
    avoidance: Avoidance | None = None
    # Those of the findings that limit what was run.
    notes: tuple[str, ...] = ()
    # Whether bf16 was asked for on a CPU where Paddle stays in float32.
    lacks_bf16: bool = False
    stack: tuple[str, ...] = ()
    ops: Sequence[OpError] = ()
    reference: str = "the executor"
    # For each sample. There are none of either where that run failed.
    outputs: Sequence[Sequence[Array]] = ()
    reference_outputs: Sequence[Sequence[Array]] = ()
    _write: Callable[[PathLike], Reduction] | None = None

    @property
    def summary(self) -> str:
        """The findings, then the advice, a line each."""
        advice = [self.avoidance.summary] if self.avoidance else []
        return "\n".join([*self.findings, *filter(None, [describe_stack(self.stack)]), *advice])

    def reduce(self, folder: PathLike) -> Reduction:
        """Write `program`, its feeds and a script that shows the fault with Paddle alone."""
        if self._write is None:
            raise ExplorerError(
                "There is nothing to reduce: no failing program was cut out. If a step is wrong, "
                "use trace.first_wrong().reduce(folder)."
            )
        return self._write(folder)

    def __repr__(self) -> str:
        if self.ok:
            finding = "no fault" if self.conclusive else "it runs, but its values are unchecked"
        else:
            place = self.pass_name or self.culprit
            finding = f"{self.kind} fault" + (f" in {place}" if place else "")
        return f"<Predictor of Paddle {self.version}: {finding}>"

    def _repr_html_(self) -> str:
        lines = (f'<p class="tex2jax_ignore">{escape(s)}</p>' for s in self.summary.splitlines())
        return f"<b>{escape(repr(self)[1:-1])}</b>{''.join(lines)}"
