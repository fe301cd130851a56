"""Frees a widget once its cell has run again, unless it is still on show or in a variable.

Two things would keep it, and its trace, for ever: ipywidgets' registry and IPython's `Out`.
Losing the last view is not enough, since closing the notebook's tab or moving a cell does that too.
"""

from __future__ import annotations

import ctypes
import sys
import threading
import weakref
from typing import Any

from IPython.core.getipython import get_ipython
from ipywidgets.widgets.widget import Widget, _instances

from explorer.allocation import reserve

_COLLECT_AFTER_SECONDS = 1.0

# The cells that made or displayed each widget, each with the id of the run in which it did.
_cells: weakref.WeakKeyDictionary[Any, dict[str | None, str]] = weakref.WeakKeyDictionary()


def keep(widget: Widget) -> None:
    """Keep `widget` at least until the cell that is running now runs again.

    Its trait `_views` counts its views.
    """
    shell = _shell()
    if not hasattr(shell, "get_parent") or widget.comm is None:
        return
    if _after_cell not in shell.events.callbacks["post_run_cell"]:
        shell.events.register("post_run_cell", _after_cell)
    if widget not in _cells:
        widget.observe(_after_views_change, "_views")
    cell, run = _running(shell)
    _cells.setdefault(widget, {})[cell] = run
    _register(widget, widget)


def _shell() -> Any:
    return get_ipython()


def _running(shell: Any) -> tuple[str | None, str]:
    """There is no cell in a callback, or with a host that does not name its cells."""
    message = shell.get_parent() or {}
    return message.get("metadata", {}).get("cellId"), message.get("header", {}).get("msg_id", "")


def _after_cell(_result: object) -> None:
    cell, run = _running(_shell())
    if cell is not None and _replace_earlier_runs(cell, run):
        _collect()


def _collect() -> None:
    # A trace is full of cycles, and the size of its arrays does not hurry the collector.
    reserve.collect()
    # glibc would keep the memory for the thread that ran the checks, and the next may be another.
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def _replace_earlier_runs(cell: str, run: str) -> bool:
    """Gives whether any widget was let go."""
    replaced = [widget for widget, cells in list(_cells.items()) if cells.get(cell, run) != run]
    for widget in replaced:
        del _cells[widget][cell]
    return sum(map(_let_go_if_unused, replaced)) > 0


def _after_views_change(change: Any) -> None:
    """The news that a view is gone may come after the cell has finished."""
    if _let_go_if_unused(change["owner"]):
        # The widget is in use until its message has been handled.
        timer = threading.Timer(_COLLECT_AFTER_SECONDS, _collect)
        timer.daemon = True
        timer.start()


def _let_go_if_unused(widget: Widget) -> bool:
    is_open = widget.comm is not None
    if _cells[widget] or (is_open and widget._views):
        return False
    _drop_from_outputs(_shell(), widget)
    if is_open:
        _register(widget, weakref.proxy(widget))
    return True


def _register(widget: Widget, reference: Any) -> None:
    """With a weak `reference` the widget works as before, and closes itself when it is freed."""
    _instances[widget.model_id] = reference
    widget.comm.on_msg(lambda message: reference._handle_msg(message))


def _drop_from_outputs(shell: Any, widget: Widget) -> None:
    """IPython keeps a cell's result as `Out[3]` and `_3`, and for a while as `_`, `__` or `___`."""
    names, hidden = shell.user_ns, shell.user_ns_hidden
    outputs = names.get("_oh", {})
    for number in [number for number, value in list(outputs.items()) if value is widget]:
        del outputs[number]
        for space in (names, hidden):
            if space.get(f"_{number}") is widget:
                del space[f"_{number}"]
    for name in ("_", "__", "___"):
        if getattr(shell.displayhook, name) is widget:
            for space in (vars(shell.displayhook), names, hidden):
                if space.get(name) is widget:
                    space[name] = ""
