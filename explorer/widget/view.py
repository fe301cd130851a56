"""The widget itself: it carries requests and answers, and holds the current step."""

from __future__ import annotations

import uuid
from typing import Any

import anywidget
import traitlets
from IPython.display import publish_display_data

from explorer.allocation import reserve
from explorer.errors import ExplorerError
from explorer.tracing import Trace
from explorer.widget import bundle, lifetime, live
from explorer.widget.answers import answer
from explorer.widget.session import Json, Session
from explorer.widget.still import still_html


class Explorer(anywidget.AnyWidget):
    """Steps through a trace. `step` is the index of the step on show: read, set or link it."""

    _esm = bundle.widget_module()
    _css = bundle.stylesheet()

    step = traitlets.Int(0).tag(sync=True)

    # Sent with the widget, so that the first picture needs no answer from a busy kernel.
    # It names the session on show, and the front end swaps when it changes.
    _opening = traitlets.List[Json]().tag(sync=True)

    _still_marker = traitlets.Unicode().tag(sync=True)

    # Set by the front end. ipywidgets' own `_view_count` would still count a page that was closed.
    _views = traitlets.Int(0).tag(sync=True)

    def __init__(self, trace: Trace, step: int = 0) -> None:
        self._family = Session(trace).family
        self._require_step(step)
        marker = f"px-still-{uuid.uuid4().hex}"
        super().__init__(step=step, _opening=self._opening_at(step), _still_marker=marker)
        self.on_msg(self._reply)
        lifetime.keep(self)

    @property
    def _session(self) -> Session:
        return self._family.shown

    @property
    def trace(self) -> Trace:
        """The trace on show."""
        return self._session.trace

    @property
    def what_if(self) -> Trace | None:
        """The trace with changes, such as pins, that was last made or shown in the widget."""
        session = self._family.what_if
        return session.trace if session else None

    def _opening_at(self, step: int) -> list[Json]:
        requests: list[tuple[str, Json]] = [("overview", {}), ("picture", {"step": step})]
        if self._session.waypoints.are_needed:
            # It is asked for at once, and at this size it would hold up the first move.
            requests.append(("near_misses", {}))
        answers = [
            {"kind": kind, "parameters": parameters, **answer(self._session, kind, parameters)}
            for kind, parameters in requests
        ]
        # Only the trace on show is worth the memory.
        for session in self._family.sessions:
            session.waypoints.clear()
        self._session.waypoints.lay_out()
        return [*answers, {"kind": "session", "result": self._session.number}]

    def _show(self, _asker: Session, number: int | None = None) -> Json:
        """Put a trace on show, by default the last what-if, at the step where the user left it.

        The first time, it opens at the same place in the same pass.
        """
        family, leaving = self._family, self._session
        session = family.what_if if number is None else family.find(number)
        if session is None:
            raise ExplorerError("There is no what-if to show. Make a change first.")
        leaving.place = self.step
        step = session.place
        if step is None:
            step = _like_step(self.trace, self.step, session.trace)
        self._stop_checking()
        family.show(session)
        opening = self._opening_at(step)
        with self.hold_sync():
            self.step, self._opening = step, opening
        return {}

    def _stop_checking(self) -> None:
        for session in self._family.sessions:
            session.stop_checking()

    @traitlets.observe("_views")
    def _rest_when_unseen(self, change: Any) -> None:
        if not change["new"]:
            self._stop_checking()

    @traitlets.validate("step")
    def _validate_step(self, proposal: Any) -> int:
        return self._require_step(proposal["value"])

    def _require_step(self, index: int) -> int:
        # A trace without steps rests at 0.
        return index and self._session.step(index).index

    def _reply(self, _widget: object, request: Json, _buffers: object) -> None:
        kind, parameters = request["kind"], request["parameters"]
        if kind == "show":
            reply = answer(self._session, kind, parameters, {kind: self._show})
        else:
            reply = live.reply(self._family, kind, parameters, request.get("session"))
        self.send({"id": request["id"], **reply})

    def close(self) -> None:
        self._family.jobs.cancel_all()
        if any(session.waypoints.are_needed for session in self._family.sessions):
            reserve.give_back()
        super().close()

    def __repr__(self) -> str:
        count = len(self.trace.steps)
        return f"<Explorer of {self.trace.name}: {count} step{'s' * (count != 1)}>"

    def _repr_mimebundle_(self, **kwargs: Any) -> tuple[Json, Json]:
        lifetime.keep(self)
        data, metadata = super()._repr_mimebundle_(**kwargs) or ({}, {})
        still = still_html(self._session, self.step, repr(self)[1:-1], self._still_marker)
        return {**data, "text/plain": repr(self), "text/html": still}, metadata

    def _ipython_display_(self) -> None:
        """The still is an output of its own: with no kernel, JupyterLab would not fall back."""
        data, metadata = self._repr_mimebundle_()
        still = data.pop("text/html")
        for output in ((data, metadata), ({"text/html": still}, {})):
            publish_display_data(*output)  # type: ignore[no-untyped-call]


def _like_step(trace: Trace, index: int, other: Trace) -> int:
    """The step of `other` that is as far into the same pass. The last step stays the last.

    If `other` lacks that pass, it is the first step of the next pass that both have.
    """
    last = max(len(other.steps) - 1, 0)
    if index < len(trace.steps) - 1:
        runs = {run.name: run for run in other.history.runs}
        for run in trace.history.runs:
            if index < run.stop and (like := runs.get(run.name)):
                done = max(index - run.start, 0)
                return min(like.start + done, max(like.stop - 1, like.start), last)
    return last
