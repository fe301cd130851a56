"""The ways of setting up Paddle's predictor."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from typing import NamedTuple

from explorer.errors import ExplorerError
from explorer.passes.pipelines import plain_name
from explorer.words import listed

TARGETS = {
    "cpu": "oneDNN off",
    "onednn": "oneDNN",
    "bf16": "oneDNN and bf16",
    "int8": "oneDNN and int8",
    "gpu": "the GPU passes",
}


class Setup(NamedTuple):
    """A target, less the `deleted` passes.

    `listed` replaces the target's passes, for a `Config` that has a list of its own. If there are
    `onednn_ops` or `bf16_ops`, only those types of legacy op are handed to oneDNN or to bf16.
    """

    target: str = "onednn"
    deleted: tuple[str, ...] = ()
    listed: tuple[str, ...] | None = None
    onednn_ops: tuple[str, ...] = ()
    bf16_ops: tuple[str, ...] = ()

    @property
    def runs_kernels(self) -> bool:
        return self.target != "gpu"

    def without(self, *passes: str) -> Setup:
        return self._replace(deleted=tuple(dict.fromkeys((*self.deleted, *passes))))

    def __str__(self) -> str:
        without = f", without {listed(self.deleted)}" if self.deleted else ""
        return TARGETS[self.target] + without


def choose_target(given: object) -> str:
    name = plain_name(given).replace("mkldnn", "onednn") if isinstance(given, str) else ""
    if name not in TARGETS:
        nearest = difflib.get_close_matches(name, TARGETS, n=1)
        hint = f"Did you mean {nearest[0]!r}?" if nearest else f"Use {listed([*TARGETS], 'or')}."
        raise ExplorerError(f"There is no target {given!r}. {hint}")
    return name


def pass_names(given: str | Iterable[str]) -> tuple[str, ...]:
    """One name or several. A string may list them with commas between."""
    items = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if stray := [item for item in items if not isinstance(item, str)]:
        raise ExplorerError(f"delete_passes takes the names of passes, not {stray[0]!r:.60}.")
    return tuple(plain_name(name) for item in items for name in item.split(",") if name.strip())
