"""Works out which predictor a trace is asked to follow."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

from explorer.errors import ExplorerError
from explorer.formats.files import PathLike, load
from explorer.formats.models import as_graph
from explorer.ir import Graph
from explorer.ir.legacy import is_legacy
from explorer.passes import PassChoice
from explorer.passes.targets import Setup, choose_target, pass_names
from explorer.predictor.config import is_config, read_config
from explorer.predictor.locating import as_pir
from explorer.replay.process import PaddleProcess
from explorer.replay.targets import with_known_deletions
from explorer.tracing.request import Request


class Wanted(NamedTuple):
    """`unfollowed` names the settings that no replay can follow."""

    graph: Graph
    setup: Setup
    unfollowed: tuple[str, ...] = ()


def require_backend(backend: str, paddle_python: PathLike | None) -> None:
    if backend not in ("builtin", "paddle"):
        raise ExplorerError(f"There is no backend {backend!r}. Use 'builtin' or 'paddle'.")
    if backend == "builtin" and paddle_python is not None:
        raise ExplorerError("Only backend='paddle' (--backend paddle) uses paddle_python. Add it.")


def wanted_predictor(
    model: Any,
    passes: PassChoice,
    backend: str,
    target: str | None,
    delete_passes: str | Iterable[str] | None,
    feeds: Any = None,
) -> Wanted | None:
    deleted = pass_names(() if delete_passes is None else delete_passes)
    if is_config(model):
        if passes is not None or target is not None:
            raise ExplorerError("A Config has its own set-up. Leave out passes and target.")
        read = read_config(model)
        return Wanted(load(*read.files), read.setup.without(*deleted), read.unfollowed)
    if target is None:
        if deleted:
            raise ExplorerError(
                "delete_passes (--delete-pass) takes passes out of a predictor. Say which with "
                "target= (--target), or use trace.without(...) on other passes."
            )
        return None
    setup = Setup(choose_target(target), deleted)
    if passes is not None:
        raise ExplorerError("A target takes the place of passes. Give one or the other.")
    if backend == "builtin":
        raise ExplorerError(
            f"The target {setup.target!r} needs an installed Paddle. Add backend='paddle' "
            "(--backend paddle)."
        )
    return Wanted(as_graph(model, feeds), setup)


def following(request: Request, wanted: Wanted, paddle: PaddleProcess) -> Request:
    graph, unfollowed = request.graph, wanted.unfollowed
    if not wanted.setup.runs_kernels and is_legacy(graph):
        graph = as_pir(graph)
        unfollowed += ("the legacy GPU passes (the PIR ones are shown, on a translation)",)
    setup = with_known_deletions(graph, wanted.setup, paddle)
    return replace(request, graph=graph, paddle=paddle, setup=setup, unfollowed=unfollowed)
