"""Which of Paddle's passes a replay runs."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterator
from typing import NamedTuple

from explorer.errors import ExplorerError
from explorer.passes import PASSES, PassChoice
from explorer.passes.pipelines import LEGACY_PASSES, ONEDNN, PIPELINES, flatten, plain_name
from explorer.passes.targets import spellings
from explorer.replay.process import SCRIPTS, PaddleProcess
from explorer.rewrite import Pass

_LAST_ONEDNN_PASS = "onednn_placement_pass"
_TRANSLATION = "translate_to_pir"
# It comes first, and only keeps unused parameters alive by making them outputs.
_HOUSEKEEPING = "add_shadow_output_after_dead_parameter_pass"
_NEEDS_A_PLACE = "constant_folding_pass"

_predictor_passes: dict[str, list[str]] = {}


class Chosen(NamedTuple):
    """`skipped` are the predictor's passes that `"onednn"` leaves out."""

    names: list[str]
    skipped: list[str]


def choose(choice: PassChoice, process: PaddleProcess) -> Chosen:
    chosen = Chosen([], [])
    for name in list(_names(choice)):
        if name == ONEDNN:
            every = predictor_passes(process)
            own = every[: every.index(_LAST_ONEDNN_PASS) + 1]
            chosen.names.extend(each for each in own if each != _HOUSEKEEPING)
            chosen.skipped[:] = [e for e in every if e not in own or e == _HOUSEKEEPING]
        elif name in PIPELINES:
            chosen.names.extend(pass_.name for pass_ in PIPELINES[name])
        elif _NEEDS_A_PLACE in spellings(name):
            raise ExplorerError(
                f"Paddle cannot run {_NEEDS_A_PLACE} from Python, which has no way to give it a "
                "device. Leave it out: only the predictor runs it."
            )
        elif name != _TRANSLATION:
            chosen.names.append(name)
    chosen.skipped[:] = [name for name in chosen.skipped if name not in chosen.names]
    return chosen


def _names(choice: PassChoice) -> Iterator[str]:
    for item in flatten(PIPELINES if choice is None else choice):
        if isinstance(item, Pass) and PASSES.get(item.name) is not item:
            raise ExplorerError(
                f"Paddle cannot run {item.name}, which is written in Python. Give backend='paddle' "
                "the names of Paddle's passes, or run this one with backend='builtin'."
            )
        yield plain_name(item) if isinstance(item, str) else item.name


def predictor_passes(process: PaddleProcess) -> list[str]:
    """All that this Paddle's predictor runs with oneDNN, in order, by the names that it prints."""
    if process.python not in _predictor_passes:
        outcome = process.run(SCRIPTS / "list_passes.py")
        process.require(3)
        names = re.findall(r"--- Running PIR pass \[(\w+)\]", outcome.log)
        if _LAST_ONEDNN_PASS not in names:
            raise ExplorerError(
                f"The predictor of Paddle {process.version} runs no oneDNN passes on PIR. "
                f"{outcome.message} Use an x86-64 build of Paddle 3, or name the passes."
            )
        _predictor_passes[process.python] = names
    return _predictor_passes[process.python]


def unknown_pass(name: str, process: PaddleProcess) -> ExplorerError:
    missing = f"Paddle {process.version} has no PIR pass {name!r}."
    if {*spellings(name)} & {*PASSES, *LEGACY_PASSES}:
        return ExplorerError(f"{missing} backend='builtin' has it.")
    try:
        known = predictor_passes(process)
    except ExplorerError:
        known = []
    nearest = difflib.get_close_matches(name, [ONEDNN, *PIPELINES, *PASSES, *known], n=1)
    hint = f"Did you mean {nearest[0]!r}?" if nearest else f"{ONEDNN!r} runs the predictor's."
    return ExplorerError(f"{missing} {hint}")


def registered_name(printed: str) -> str:
    """Two PIR passes print one name and are registered, and deleted, under another."""
    return re.sub(r"^(conv_(?:concat_)?activation)_mkldnn_", r"\1_onednn_", printed)
