"""The script that goes with a reduced program: its text, and what happens when it runs."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Literal, NamedTuple

from explorer.errors import ExplorerError
from explorer.passes.targets import Setup
from explorer.replay.process import SCRIPTS, PaddleProcess, tidy_error, workspace

_ENDINGS = ("Fault: ", "No fault: ", "Cannot tell: ")
# Each script prints this as its passes begin, since a crash leaves no other sign.
_BEGINS = "Optimising"
_MAX_MESSAGE = 300


class Script(NamedTuple):
    """`fault` is a sentence. `tolerance` is a share of an output's largest magnitude.

    "passes" and "legacy" compare runs before and after `passes`, "crash" only applies them, and
    "explorer" traces them. "predictor" compares the predictor of `setup`, less `passes`, with the
    expected outputs. Each may be off by what is `allowed`, or else by the tolerance.
    """

    kind: Literal["passes", "legacy", "crash", "predictor", "explorer"]
    fault: str
    passes: Sequence[str] = ()
    tolerance: float = 1e-3
    setup: Setup = Setup()
    allowed: Sequence[float] = ()

    @property
    def compares(self) -> bool:
        return self.kind not in ("crash", "explorer")

    @property
    def text(self) -> str:
        # Names reach the script only as string literals, so none can become code.
        lines = textwrap.wrap(self.fault, 84, drop_whitespace=False, break_on_hyphens=False)
        frame = "compare" if self.kind in ("passes", "legacy") else self.kind
        body = Template(_template(frame)).substitute(
            fault="(\n" + "".join(f"    {line!a}\n" for line in lines or [""]) + ")",
            passes="[\n" + "".join(f"    {str(name)!a},\n" for name in self.passes) + "]",
            tolerance=f"{self.tolerance:.2g}",
            begins=_BEGINS,
            target=ascii(self.setup.target),
            listed=ascii(self.setup.listed and list(self.setup.listed)),
            allowed=list(self.allowed),
            run=_template(self.kind),
        )
        return _template("head") + body


class ScriptRun(NamedTuple):
    """`shows_fault` is None where the script was not run, or could not tell."""

    shows_fault: bool | None
    sentence: str


def is_ours(path: Path) -> bool:
    return path.is_file() and path.read_bytes().startswith(_template("head").encode()[:40])


def run_script(path: Path, paddle: PaddleProcess) -> ScriptRun:
    with workspace() as folder:
        try:
            outcome = paddle.run(SCRIPTS / "reproduce.py", str(path.resolve()), folder)
        except ExplorerError:
            return ScriptRun(None, "The script was not run, because Paddle is not installed.")
        output = folder / "printed.txt"
        printed = output.read_text("utf-8", errors="replace") if output.exists() else ""
    if outcome.ok:
        shows = {0: False, 1: True}.get(outcome.result)
        words = next((w for end in _ENDINGS for w in printed.split(f"\n{end}", 1)[1:]), "")
    else:
        # A death counts only once the passes have begun.
        shows = (outcome.ending != "error" and f"\n{_BEGINS}" in printed) or None
        words = outcome.message
    said = {True: "shows the fault", False: "shows no fault", None: "cannot tell"}[shows]
    words = textwrap.shorten(tidy_error(words), _MAX_MESSAGE, placeholder=" …")
    return ScriptRun(shows, f"Run in Paddle {paddle.version}, the script {said}: {words}")


def _template(name: str) -> str:
    return (files(__package__) / "templates" / f"{name}.txt").read_text(encoding="utf-8")
