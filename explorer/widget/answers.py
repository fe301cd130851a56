"""The Python end of the transport: a request by name in, plain JSON out."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from explorer.allocation import collector_paused
from explorer.errors import ExplorerError
from explorer.widget import details, overview, picture
from explorer.widget.session import Json, Presenter, Session
from explorer.widget.tabs import TABS

_ALREADY_PLAIN = frozenset({str, int, bool, type(None)})

JOBS: dict[str, Presenter] = {name: job for tab in TABS.values() for name, job in tab.jobs.items()}
PRESENTERS: dict[str, Presenter] = {
    "overview": overview.overview,
    "checks": overview.checks,
    "picture": picture.picture,
    "op": details.op_details,
    "statistics": details.statistics,
    **{kind: presenter for tab in TABS.values() for kind, presenter in tab.presenters.items()},
}


def answer(
    session: Session,
    kind: str,
    parameters: Mapping[str, Any],
    presenters: Mapping[str, Presenter] = PRESENTERS,
) -> Json:
    """`{"result": ...}`, or `{"error": message}`: an exception in a callback would go unseen."""
    try:
        if kind not in presenters:
            raise ExplorerError(f"The widget has no request {kind!r}. Run its cell again.")
        with collector_paused():
            return {"result": plain(presenters[kind](session, **parameters))}
    except Exception as error:
        return {"error": describe(error)}


def describe(error: Exception) -> str:
    return str(error) if isinstance(error, ExplorerError) else f"{type(error).__name__}: {error}"


def plain(value: Any) -> Any:
    """`value` in JSON's types. It has no infinity or NaN, so they go as JavaScript spells them."""
    if type(value) in _ALREADY_PLAIN:
        return value
    if isinstance(value, list | tuple):
        return [item if type(item) in _ALREADY_PLAIN else plain(item) for item in value]
    if isinstance(value, dict):
        return {
            k: item if type(item) in _ALREADY_PLAIN else plain(item) for k, item in value.items()
        }
    if isinstance(value, np.generic | np.ndarray):
        return plain(value.tolist())
    if isinstance(value, str):
        return str(value)
    if isinstance(value, float) and not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    if is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in fields(value)}
    return value
