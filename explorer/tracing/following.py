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
from explorer.passes.targets import (
    PADDLE_VERSION,
    PASS_LISTS,
    Setup,
    builtin_passes,
    choose_target,
    pass_names,
    with_known_deletions,
)
from explorer.predictor.config import is_config, read_config
from explorer.predictor.locating import as_pir
from explorer.replay.process import PaddleProcess
from explorer.replay.targets import every_pass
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
    graph = as_graph(model, feeds)
    return Wanted(graph, _built_in(graph, setup) if backend == "builtin" else setup)


def _built_in(graph: Graph, setup: Setup) -> Setup:
    remedy = "needs an installed Paddle. Add backend='paddle' (--backend paddle)."
    if setup.target not in PASS_LISTS:
        raise ExplorerError(f"The target {setup.target!r} is not built in, and {remedy}")
    if is_legacy(graph):
        raise ExplorerError(
            "Paddle runs other passes on a legacy model than the built-in ones, so the target "
            f"{setup.target!r} {remedy}"
        )
    return with_known_deletions(setup, PASS_LISTS[setup.target], PADDLE_VERSION)


def imitating(request: Request, setup: Setup) -> Request:
    """The built-in passes stand in for the predictor's."""
    return replace(request, passes=tuple(builtin_passes(setup, request.graph)), setup=setup)


def following(request: Request, wanted: Wanted, paddle: PaddleProcess) -> Request:
    graph, unfollowed = request.graph, wanted.unfollowed
    if not wanted.setup.runs_kernels and is_legacy(graph):
        graph = as_pir(graph)
        unfollowed += ("the legacy GPU passes (the PIR ones are shown, on a translation)",)
    setup = wanted.setup
    if setup.deleted:
        every = every_pass(is_legacy(graph), setup._replace(deleted=()), paddle)
        setup = with_known_deletions(setup, every, paddle.version)
    return replace(request, graph=graph, paddle=paddle, setup=setup, unfollowed=unfollowed)
