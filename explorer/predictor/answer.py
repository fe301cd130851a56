"""What is asked of the predictor, and what it answers."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from explorer.executor.interpreter import Feeds
from explorer.ir import Array, Graph
from explorer.passes.pipelines import known_by_name
from explorer.passes.targets import Setup
from explorer.replay.match_log import PASS_BEGINS
from explorer.replay.pipeline import registered_name

_MATCHES = re.compile(r"detected \[?[1-9]|[Ff]used [1-9]")
_PASSES_END = re.compile(r"optimization completed|optimize end|predictor created")
# This pass cannot fail. What follows it, with no line in the log, is the choice of kernels.
_BEFORE_LOWERING = "replace_fetch_with_shadow_output_pass"


@dataclass(frozen=True, slots=True)
class Answer:
    """`ending` is "done", "error", "crash" or "hang". `outputs` holds a list for each sample.

    `passes` tells, for each pass that started, whether it reported a match. `stopped_in` is the
    one that never finished. `stack` is Paddle's C++ trace.
    """

    ending: str
    message: str = ""
    outputs: list[list[Array]] = field(default_factory=list)
    passes: dict[str, bool] = field(default_factory=dict)
    stopped_in: str | None = None
    latency_ms: float | None = None
    stack: tuple[str, ...] = ()

    @property
    def used_bf16(self) -> bool:
        """Asking is not enough: on a CPU without AVX-512, Paddle stays in float32."""
        return any(map(is_bf16_pass, self.passes))

    @property
    def used_int8(self) -> bool:
        """A PIR program has no int8 passes."""
        return "cpu_quantize_pass" in self.passes


class OpResult(NamedTuple):
    """`op` is Paddle's: a legacy op's type, or a PIR op's name and number, as in `pd_op.relu:3`."""

    op: str
    variable: str
    read: Callable[[], Array]


class Watched(NamedTuple):
    """`program` is the one that legacy passes left, with this predictor's names for variables."""

    results: Sequence[OpResult]
    program: Graph | None


class Runner(Protocol):
    @property
    def version(self) -> str: ...

    def run(
        self, graph: Graph, samples: Sequence[Feeds], setup: Setup, timed: bool = False
    ) -> Answer: ...

    def watch(
        self, graph: Graph, feeds: Feeds, setup: Setup
    ) -> AbstractContextManager[Watched]: ...


def is_bf16_pass(name: str) -> bool:
    return known_by_name(name).precision == "bf16"


def read_passes(log: str) -> tuple[dict[str, bool], str | None]:
    """An `Answer`'s `passes` and `stopped_in`, under the names that `delete_pass` takes."""
    passes: dict[str, bool] = {}
    pieces = PASS_BEGINS.split(log)[1:]
    name = None
    for printed, said in zip(pieces[::2], pieces[1::2], strict=True):
        name = printed if "Running IR pass" in log else registered_name(printed)
        passes[name] = passes.get(name, False) or bool(_MATCHES.search(said))
    return passes, None if _PASSES_END.search(log) or name == _BEFORE_LOWERING else name
