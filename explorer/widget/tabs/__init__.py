"""The tabs. Each is a module here that defines `TAB`, and a script of its name in static/tabs."""

from importlib import import_module

from explorer.widget.session import Tab

_NAMES = (
    "step",
    "tensor",
    "scales",
    "precision",
    "why_not",
    "whole_graph",
    "ir_text",
)

TABS: dict[str, Tab] = {name: import_module(f"{__name__}.{name}").TAB for name in _NAMES}
