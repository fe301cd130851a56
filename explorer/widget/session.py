"""What every presenter is handed: the trace, and a private graph that moves through it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

from explorer.errors import ExplorerError
from explorer.ir import Graph
from explorer.rewrite import ThreadCursor
from explorer.tracing import Step, Trace
from explorer.widget.jobs import Jobs

Json: TypeAlias = dict[str, Any]

# A presenter takes the session, then a request's parameters by name.
Presenter: TypeAlias = Callable[..., Json]

# A request's kind, and its parameters exactly as the script sends them.
Request: TypeAlias = tuple[str, Json]


class Tab(NamedTuple):
    """A tab's title, and the presenters of the requests that its script makes.

    `jobs` run in the background. They take a `Progress` after the session.

    `offline` yields the requests whose answers `trace.to_html` embeds, once the trace is checked:

    - A job is `("start_job", {"job": name, ...})`.
    - A request for a `position` that is not embedded gets the answer of the last one before it
      that is, with the same other parameters, and that position as its `storedAt`. So yield the
      positions where the answer changes, or a few, and have the script say which it shows.
    - Any other request is rejected with an error whose `needsKernel` is true. `app.fail` and
      `createRunner` show that calmly. `app.offline` is true in the file.
    - Answers hold no weights, feeds or paths. Equal answers are stored once.
    """

    title: str
    presenters: Mapping[str, Presenter]
    jobs: Mapping[str, Presenter] = {}
    offline: Callable[[Session], Iterable[Request]] = lambda session: ()


class Session:
    """A what-if's session has the `original` that it varies, and a `change` that says how."""

    def __init__(self, trace: Trace, original: Session | None = None, change: str = "") -> None:
        self.trace = trace
        self.cursor = ThreadCursor(trace.history)
        self.original: Session = original or self
        self.change = change
        self.jobs: Jobs = original.jobs if original else Jobs()
        # The id of the job that checks the trace, while there is one.
        self.checking: int | None = None
        self.what_if: Session | None = None
        # Whether the answers go into an export, which may be handed to anyone.
        self.is_shared = False
        # What tabs keep between requests, each under its own name.
        self.kept: dict[str, Json] = {}

    def propose(self, trace: Trace, change: str) -> Session:
        """Make `trace` the what-if, which the user may then put on show."""
        self.original.what_if = Session(trace, self.original, change)
        return self.original.what_if

    def step(self, index: int) -> Step:
        count = len(self.trace.steps)
        if not 0 <= index < count:
            known = f"Choose one from 0 to {count - 1}." if count else "No pass matched."
            raise ExplorerError(f"There is no step {index}. {known}")
        return self.trace.steps[index]

    def graph_at(self, position: int) -> Graph:
        """The graph after `position` steps. It is good until this thread asks again."""
        return self.cursor.seek(max(0, min(position, len(self.trace.steps))))
