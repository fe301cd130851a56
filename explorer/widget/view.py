"""The widget itself: it carries requests and answers, and holds the current step."""

from __future__ import annotations

import uuid
from typing import Any

import anywidget
import traitlets
from IPython.display import publish_display_data

from explorer.tracing import Trace
from explorer.widget import bundle, live
from explorer.widget.answers import answer
from explorer.widget.session import Json, Session
from explorer.widget.still import still_html


class Explorer(anywidget.AnyWidget):
    """Steps through a trace. `step` is the index of the step on show: read, set or link it."""

    _esm = bundle.widget_module()
    _css = bundle.stylesheet()

    step = traitlets.Int(0).tag(sync=True)

    # Sent with the widget, so that the first picture needs no answer from a busy kernel.
    # The front end starts afresh when it changes.
    _opening = traitlets.List[Json]().tag(sync=True)

    _still_marker = traitlets.Unicode().tag(sync=True)

    def __init__(self, trace: Trace, step: int = 0) -> None:
        self._session = Session(trace)
        self._require_step(step)
        marker = f"px-still-{uuid.uuid4().hex}"
        super().__init__(step=step, _opening=self._opening_at(step), _still_marker=marker)
        self.on_msg(self._reply)

    @property
    def trace(self) -> Trace:
        """The trace on show."""
        return self._session.trace

    @property
    def what_if(self) -> Trace | None:
        """The trace with the changes that were made in the widget, such as pins, if any were."""
        session = self._session.original.what_if
        return session.trace if session else None

    def _opening_at(self, step: int) -> list[Json]:
        requests: list[tuple[str, Json]] = [("overview", {}), ("picture", {"step": step})]
        answers = [
            {"kind": kind, "parameters": parameters, **answer(self._session, kind, parameters)}
            for kind, parameters in requests
        ]
        # Two traces may open alike, and a trait that is set to an equal value is not sent.
        return [*answers, {"kind": "session", "result": id(self._session)}]

    def _show(self, what_if: bool) -> Json:
        """Put the what-if or the original on show, at the same place in the same pass."""
        original = self._session.original
        session = original.what_if if what_if else original
        if session is None:
            return {"error": "There is no what-if to show. Make a change first."}
        step = _like_step(self.trace, self.step, session.trace)
        live.stop_checking(self._session)
        self._session = session
        opening = self._opening_at(step)
        with self.hold_sync():
            self.step, self._opening = step, opening
        return {"result": {}}

    @traitlets.validate("step")
    def _validate_step(self, proposal: Any) -> int:
        return self._require_step(proposal["value"])

    def _require_step(self, index: int) -> int:
        # A trace without steps rests at 0.
        return index and self._session.step(index).index

    def _reply(self, _widget: object, request: Json, _buffers: object) -> None:
        kind, parameters = request["kind"], request["parameters"]
        is_show = kind == "show"
        reply = self._show(**parameters) if is_show else live.reply(self._session, kind, parameters)
        self.send({"id": request["id"], **reply})

    def close(self) -> None:
        self._session.jobs.cancel_all()
        super().close()

    def __repr__(self) -> str:
        count = len(self.trace.steps)
        return f"<Explorer of {self.trace.name}: {count} step{'s' * (count != 1)}>"

    def _repr_mimebundle_(self, **kwargs: Any) -> tuple[Json, Json]:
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
    """The step of `other` that is as far into the same pass. The last step stays the last."""
    last = max(len(other.steps) - 1, 0)
    if index < len(trace.steps) - 1:
        runs = {run.name: run for run in other.history.runs}
        for run in trace.history.runs:
            if run.start <= index < run.stop and (like := runs.get(run.name)):
                return min(like.start + index - run.start, max(like.stop - 1, like.start), last)
    return last
