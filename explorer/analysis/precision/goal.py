"""The limits that a repair must meet."""

from __future__ import annotations

import math
from dataclasses import dataclass
from numbers import Real

from explorer.analysis.precision.accuracy import Accuracy, Metric
from explorer.errors import ExplorerError


@dataclass(frozen=True, slots=True)
class Goal:
    """Limits on the outputs over all the samples. Each one that is given must hold."""

    sqnr_db: float | None = None
    max_abs: float | None = None
    metric: Metric | None = None
    limit: float | None = None

    def __post_init__(self) -> None:
        limits = {"sqnr_db": self.sqnr_db, "max_abs": self.max_abs, "limit": self.limit}
        if (self.metric is None) != (self.limit is None):
            raise ExplorerError("A metric and its limit go together. Give both, or neither.")
        if all(value is None for value in limits.values()):
            raise ExplorerError(
                "A repair needs a limit. Give sqnr_db, max_abs, or metric and limit."
            )
        for name, value in limits.items():
            if value is not None:
                require_number(name, value, 0 if name == "max_abs" else -math.inf)

    def shortfall(self, accuracy: Accuracy) -> tuple[float, float, float]:
        """How far each limit is missed."""
        drift = accuracy.overall
        return (
            _excess(accuracy.metric, self.limit),
            _excess(self.sqnr_db, drift.sqnr_db),
            _excess(drift.max_abs, self.max_abs),
        )

    def is_met(self, accuracy: Accuracy) -> bool:
        return not any(self.shortfall(accuracy))

    def __str__(self) -> str:
        limits = {
            "an SQNR of at least {:.3g} dB": self.sqnr_db,
            "a largest difference of at most {:.3g}": self.max_abs,
            "a metric of at most {:.3g}": self.limit,
        }
        return " and ".join(text.format(float(v)) for text, v in limits.items() if v is not None)


def require_number(name: str, value: object, least: float) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not float(value) >= least:
        bound = "" if least == -math.inf else f" of at least {least:g}"
        raise ExplorerError(f"{name} is {value!r}. Give a number{bound}.")


def _excess(value: float | None, bound: float | None) -> float:
    return 0.0 if value is None or bound is None or value <= bound else value - bound
