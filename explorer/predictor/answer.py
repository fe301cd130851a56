"""What is asked of the predictor, and what it answers."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from explorer.executor.interpreter import Feeds
from explorer.ir import Array, Graph
from explorer.passes.pipelines import known_by_name

_PASS_STARTS = re.compile(r"--- Running (?:PIR|IR) pass \[(\w+)\]")
_MATCHES = re.compile(r"detected \[?[1-9]|[Ff]used [1-9]")
_PASSES_END = re.compile(r"optimization completed|predictor created")


class Settings(NamedTuple):
    """How the predictor differs from Paddle's default for a CPU, which has oneDNN on."""

    bf16: bool = False
    deleted: tuple[str, ...] = ()

    def without(self, *passes: str) -> Settings:
        return self._replace(deleted=tuple(dict.fromkeys((*self.deleted, *passes))))


@dataclass(frozen=True, slots=True)
class Answer:
    """`ending` is "done", "error", "crash" or "hang". `outputs` holds a list for each sample.

    `passes` tells, for each pass that started, whether it reported a match. `stopped_in` is the
    one that never finished.
    """

    ending: str
    message: str = ""
    outputs: list[list[Array]] = field(default_factory=list)
    passes: dict[str, bool] = field(default_factory=dict)
    stopped_in: str | None = None
    latency_ms: float | None = None

    @property
    def used_bf16(self) -> bool:
        """Asking is not enough: on a CPU without AVX-512, Paddle stays in float32."""
        return any(map(is_bf16_pass, self.passes))


class Runner(Protocol):
    @property
    def version(self) -> str: ...

    def run(
        self, graph: Graph, samples: Sequence[Feeds], settings: Settings, timed: bool = False
    ) -> Answer: ...


def is_bf16_pass(name: str) -> bool:
    return known_by_name(name).precision == "bf16"


def read_passes(log: str) -> tuple[dict[str, bool], str | None]:
    """An `Answer`'s `passes` and `stopped_in`, under the names that `delete_pass` takes."""
    passes: dict[str, bool] = {}
    pieces = _PASS_STARTS.split(log)[1:]
    name = None
    for printed, said in zip(pieces[::2], pieces[1::2], strict=True):
        name = registered_name(printed)
        passes[name] = passes.get(name, False) or bool(_MATCHES.search(said))
    return passes, None if _PASSES_END.search(log) else name


def registered_name(printed: str) -> str:
    """Two passes print one name and are registered, and deleted, under another."""
    return re.sub(r"^(conv_(?:concat_)?activation)_mkldnn_", r"\1_onednn_", printed)
