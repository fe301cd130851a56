"""Step through a PaddlePaddle model's compiler passes, drawn and checked."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from explorer.building import Builder
    from explorer.entry import explore, run
    from explorer.errors import ExplorerError
    from explorer.examples import example, example_feeds
    from explorer.formats import load, save
    from explorer.formats.images import images
    from explorer.formats.text import parse
    from explorer.fuzz.challenging import challenge
    from explorer.ir import Graph, Op, Value
    from explorer.rewrite import Match, Pass
    from explorer.rewrite.rule import rule
    from explorer.tracing import Step, Trace, diff
    from explorer.tracing.comparing import compare
    from explorer.tracing.pictures import save_picture
    from explorer.tracing.start import trace

__all__ = [
    "Builder",
    "ExplorerError",
    "Graph",
    "Match",
    "Op",
    "Pass",
    "Step",
    "Trace",
    "Value",
    "challenge",
    "compare",
    "diff",
    "example",
    "example_feeds",
    "explore",
    "images",
    "load",
    "parse",
    "rule",
    "run",
    "save",
    "save_picture",
    "trace",
]

# Each name is imported when it is first used, so that `import explorer` is quick.
_HOMES = {
    "building": ("Builder",),
    "entry": ("explore", "run"),
    "errors": ("ExplorerError",),
    "examples": ("example", "example_feeds"),
    "formats": ("load", "save"),
    "formats.images": ("images",),
    "formats.text": ("parse",),
    "fuzz.challenging": ("challenge",),
    "ir": ("Graph", "Op", "Value"),
    "rewrite": ("Match", "Pass", "rule"),
    "tracing": ("Step", "Trace", "diff", "trace"),
    "tracing.comparing": ("compare",),
    "tracing.pictures": ("save_picture",),
}


def __dir__() -> list[str]:
    return list(__all__)


# Hidden from type checkers, which would then accept any name.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names:
                globals()[name] = found = getattr(import_module(f"{__name__}.{home}"), name)
                return found
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
