"""What a hunt runs its programs through, and the built-in passes that guide their growth."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from explorer.formats.files import PathLike
from explorer.fuzz.growth import Grower
from explorer.fuzz.legacy import as_legacy
from explorer.fuzz.programs import realise
from explorer.fuzz.sketch import Sketch
from explorer.ir import Graph
from explorer.passes.pipelines import PASSES
from explorer.passes.targets import PASS_LISTS, Setup, builtin_passes, choose_target
from explorer.tracing import trace
from explorer.tracing.request import Request
from explorer.words import listed


class Pipeline(NamedTuple):
    """`request` is that of a trace of some program, and serves for any other."""

    request: Request
    is_legacy: bool

    @classmethod
    def of(
        cls,
        passes: str | None,
        target: str | None,
        deleted: Sequence[str] | None,
        backend: str,
        paddle_python: PathLike | None,
        is_legacy: bool,
    ) -> Pipeline:
        """Tracing one program refuses whatever `check` would refuse, and in the same words."""
        target = "onednn" if passes is None and target is None else target
        # Paddle has int8 passes only for the legacy format.
        is_legacy |= target is not None and choose_target(target) == "int8"
        sample = realise(Sketch.of("relu"))
        traced = trace(
            (as_legacy(sample) if is_legacy else sample).graph,
            passes,
            backend=backend,
            paddle_python=paddle_python,
            target=target,
            delete_passes=deleted,
        )
        return cls(traced.request, is_legacy)

    def __str__(self) -> str:
        request = self.request
        owner = f"Paddle {request.paddle.version}'s" if request.paddle else "the built-in"
        if request.setup:
            return f"{owner} {request.setup.target} target"
        names = [pass_.name for pass_ in request.passes]
        return f"{owner} {listed(names) if len(names) < 4 else 'passes'}"

    def request_for(self, graph: Graph) -> Request:
        return replace(self.request, graph=graph)

    def grower(self, seed: int) -> Grower:
        """Paddle's own passes say nothing when they refuse, so their built-in twins guide.

        A pass with no twin gets the programs of the oneDNN fusions, with the ops in its name.
        """
        setup, names = self.request.setup, [pass_.name for pass_ in self.request.passes]
        if setup and setup.target in PASS_LISTS:
            passes = builtin_passes(Setup(setup.target, setup.deleted), Graph())
        else:
            passes = [PASSES[name] for name in names if name in PASSES]
        hints: list[str] = []
        if (setup is None or setup.target not in PASS_LISTS) and (
            not passes or len(passes) < len(names)
        ):
            hints = [word for name in names for word in name.split("_")]
            passes = [*passes, *builtin_passes(Setup(), Graph())]
        rules = [*dict.fromkeys(rule for pass_ in passes for rule in pass_.rules)]
        return Grower(passes, rules, seed, hints=hints, old_matmuls=0.3 * self.is_legacy)
