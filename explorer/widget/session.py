"""What every presenter is handed: the trace, and a private graph that moves through it."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

from explorer.errors import ExplorerError
from explorer.ir import Graph
from explorer.rewrite import ThreadCursor
from explorer.rewrite.waypoints import Waypoints
from explorer.tracing import Step, Trace
from explorer.widget.jobs import Jobs

Json: TypeAlias = dict[str, Any]

# A presenter takes the session, then a request's parameters by name.
Presenter: TypeAlias = Callable[..., Json]

# A request's kind, and its parameters exactly as the script sends them.
Request: TypeAlias = tuple[str, Json]

MAX_WHAT_IFS = 8

# The name under which a what-if that pins made keeps its comparison with the original.
PINNED = "pinned"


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
    """A what-if's session is in the `family` of the original, and has a `change` that says how."""

    def __init__(self, trace: Trace, family: Family | None = None, change: str = "") -> None:
        self.trace = trace
        self.cursor = ThreadCursor(trace.history)
        self.waypoints = Waypoints(trace.history)
        self.family: Family = family or Family(self)
        # The original is 0. A number is never used again.
        self.number = next(self.family.numbers)
        self.change = change
        # What makes this what-if, so that the same change is not listed twice.
        self.recipe: Hashable = None
        self.jobs: Jobs = self.family.jobs
        # The id of the job that checks the trace, while there is one.
        self.checking: int | None = None
        self.check_failure: str | None = None
        # The step that was on show when the user went to another trace.
        self.place: int | None = None
        # Whether the answers go into an export, which may be handed to anyone.
        self.is_shared = False
        # What tabs keep between requests, each under its own name.
        self.kept: dict[str, Json] = {}

    @property
    def original(self) -> Session:
        return self.family.sessions[0]

    @property
    def what_if(self) -> Session | None:
        return self.family.what_if

    @property
    def is_checked(self) -> bool:
        return self.trace.review.is_done or self.check_failure is not None

    def stop_checking(self) -> None:
        checking, self.checking = self.checking, None
        if checking is not None:
            self.jobs.cancel(checking)

    def propose(self, trace: Trace, change: str, recipe: Hashable = None) -> Session:
        """Add `trace` to the what-ifs, for the user to put on show.

        If one with an equal `recipe` is listed already, that one is given instead.
        """
        return self.family.add(trace, change, recipe)

    def step(self, index: int) -> Step:
        count = len(self.trace.steps)
        if not 0 <= index < count:
            known = f"Choose one from 0 to {count - 1}." if count else "No pass matched."
            raise ExplorerError(f"There is no step {index}. {known}")
        return self.trace.steps[index]

    def graph_at(self, position: int) -> Graph:
        """The graph after `position` steps. It is good until this thread asks again."""
        return self.cursor.seek(max(0, min(position, len(self.trace.steps))))


class Family:
    """The original and its what-ifs, in the order in which they were made."""

    def __init__(self, original: Session) -> None:
        self.sessions: tuple[Session, ...] = (original,)
        self.numbers = itertools.count()
        self.jobs = Jobs()
        self.shown = original
        # The what-if that was last made or put on show.
        self.what_if: Session | None = None
        # The what-if that has the pins which the Precision tab lists.
        self.pinned: Session | None = None
        # Jobs add what-ifs from their own threads.
        self._lock = threading.RLock()

    def find(self, number: int) -> Session:
        for session in self.sessions:
            if session.number == number:
                return session
        raise ExplorerError(f"What-if {number} is no longer in the list. Make that change again.")

    def add(self, trace: Trace, change: str, recipe: Hashable) -> Session:
        with self._lock:
            known = (each for each in self.sessions if recipe is not None and each.recipe == recipe)
            if (session := next(known, None)) is None:
                self._make_room()
                session = Session(trace, self, change)
                session.recipe = recipe
                self.sessions += (session,)
            self.what_if = session
            return session

    def show(self, session: Session) -> None:
        self.shown = session
        if session.number:
            self.what_if = session
        if PINNED in session.kept:
            self.pinned = session

    def remove(self, session: Session) -> None:
        if session in (self.sessions[0], self.shown):
            raise ExplorerError("The original and the trace on show cannot be removed.")
        with self._lock:
            session.stop_checking()
            self.sessions = tuple(each for each in self.sessions if each is not session)
            if self.pinned is session:
                self.pinned = None
            if self.what_if is session:
                self.what_if = self.shown if self.shown.number else self._newest()

    def _newest(self) -> Session | None:
        return self.sessions[-1] if len(self.sessions) > 1 else None

    def _make_room(self) -> None:
        """The oldest goes, but one that was never on show goes before one that was."""
        if len(self.sessions) > MAX_WHAT_IFS:
            spare = (each for each in self.sessions[1:] if each not in (self.shown, self.pinned))
            self.remove(min(spare, key=lambda each: each.place is not None))
