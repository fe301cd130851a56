"""Where the widget's buttons write."""

from __future__ import annotations

import re
from itertools import count
from pathlib import Path


def new_folder(prefix: str, model: str) -> Path:
    """A name that is free in the working directory."""
    stem = f"{prefix}_" + re.sub(r"[^\w-]+", "_", model)[:40]
    names = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
    return next(path for path in map(Path, names) if not path.exists())
