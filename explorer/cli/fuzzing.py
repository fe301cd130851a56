"""What `fuzz --json` prints."""

from __future__ import annotations

from typing import Any

from explorer.cli.report import FORMAT
from explorer.fuzz.hunting import Hunt


def as_data(hunt: Hunt) -> dict[str, Any]:
    faults = [
        {
            "kind": fault.kind,
            "pass": fault.pass_name,
            "summary": fault.summary,
            "folder": str(fault.folder),
            "program": fault.formula,
            "in_paddle": fault.in_paddle,
        }
        for fault in hunt.faults
    ]
    return {
        "format": FORMAT,
        "programs": hunt.programs,
        "faults": faults,
        "seconds": round(hunt.seconds, 1),
        "refused": hunt.refused,
        "interrupted": hunt.is_interrupted,
        "notes": list(hunt.notes),
    }
