"""Rules, and the passes that are made of them."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import TypeAlias

from explorer.ir import Op, Value
from explorer.ir.builder import full_name
from explorer.rewrite.match import Match

RuleFunction: TypeAlias = Callable[[Op, Match], Value | None]


@dataclass(frozen=True, eq=False)
class Rule:
    """A function that is tried at each op named by `roots`, which may hold wildcards.

    It refuses through `match`, or rewrites. If it returns a value, that takes the place of the
    op's first result, and the matched ops that are left unused are erased.
    """

    function: RuleFunction
    roots: tuple[str, ...]
    paddle_name: str = ""

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def pattern(self) -> str:
        return self.paddle_name or self.name

    @property
    def doc(self) -> str:
        return (inspect.getdoc(self.function) or "").partition("\n\n")[0].replace("\n", " ")

    def applies_to(self, op_name: str) -> bool:
        return any(fnmatchcase(op_name, root) for root in self.roots)

    def __repr__(self) -> str:
        return f"<Rule {self.name}>"


def rule(*roots: str, paddle_name: str = "") -> Callable[[RuleFunction], Rule]:
    """Make a rule of a function `(op, match)`. A root without a dialect means `pd_op`."""
    return lambda function: Rule(function, tuple(map(full_name, roots)), paddle_name)


@dataclass(frozen=True, eq=False)
class Pass:
    """Rules that run together until none applies. At each op, the first that applies wins.

    The graph is scanned at most `scans` times. A pass of one scan is not meant to converge.

    The bf16 passes leave declared types stale for a while. After the last pass that
    `settles_types`, the dtype on every edge must be the one that its reader takes.
    """

    name: str
    rules: Sequence[Rule]
    doc: str = ""
    settles_types: bool = False
    scans: int = 10

    def __repr__(self) -> str:
        return f"<Pass {self.name}: {len(self.rules)} rules>"
