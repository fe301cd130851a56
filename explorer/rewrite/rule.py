"""Rules, and the passes that are made of them."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Literal, TypeAlias

from explorer.errors import ExplorerError
from explorer.ir import Block, Op, Value
from explorer.ir.builder import full_name
from explorer.rewrite.match import Match

RuleFunction: TypeAlias = Callable[[Op, Match], Value | None]

_SECONDS = 5.0


@dataclass(frozen=True, eq=False)
class Rule:
    """A function that is tried at each op named by `roots`, which may hold wildcards.

    It refuses through `match`, or rewrites. If it returns a value, that takes the place of the
    op's first result, and the matched ops that are left unused are erased.
    """

    function: RuleFunction
    roots: tuple[str, ...]
    paddle_name: str = ""
    seconds: float = _SECONDS

    @property
    def is_builtin(self) -> bool:
        return str(getattr(self.function, "__module__", "")).startswith("explorer.")

    @property
    def name(self) -> str:
        return getattr(self.function, "__name__", "rule")

    @property
    def pattern(self) -> str:
        return self.paddle_name or self.name

    @property
    def doc(self) -> str:
        return (inspect.getdoc(self.function) or "").partition("\n\n")[0].replace("\n", " ")

    def applies_to(self, op_name: str) -> bool:
        return _fits_any(op_name, self.roots)

    def __repr__(self) -> str:
        return f"<Rule {self.name}>"


@lru_cache(maxsize=2**15)
def _fits_any(op_name: str, roots: tuple[str, ...]) -> bool:
    return any(fnmatchcase(op_name, root) for root in roots)


def rule(
    *roots: str, paddle_name: str = "", seconds: float = _SECONDS
) -> Callable[[RuleFunction], Rule]:
    """Make a rule of a function `(op, match)`. A root without a dialect means `pd_op`.

    A rule of your own is stopped if it spends more than `seconds` at one op.
    """
    if not roots or not all(isinstance(root, str) for root in roots):
        raise ExplorerError('Name the ops at which to try the rule, as in @rule("relu", "relu6").')

    def decorate(function: RuleFunction) -> Rule:
        try:
            inspect.signature(function).bind("op", "match")
        except TypeError:
            raise ExplorerError(
                "A rule is a function of two arguments. Define it as `def my_rule(op, match):`."
            ) from None
        return Rule(function, tuple(map(full_name, roots)), paddle_name, seconds)

    return decorate


def not_a_rule(given: object) -> ExplorerError:
    if callable(given):
        name = getattr(given, "__name__", "It")
        return ExplorerError(
            f"{name} is a plain function. Make it a rule by naming the ops at which to try it: "
            'put a line such as @explorer.rule("relu") above its def.'
        )
    return ExplorerError(f"{given!r:.60} is not a rule. Make one with @explorer.rule.")


@dataclass(frozen=True, eq=False)
class Pass:
    """Rules that run together until none applies. At each op, the first that applies wins.

    The graph is scanned at most `scans` times. A pass of one scan is not meant to converge.

    The bf16 passes leave declared types stale for a while. After the last pass that
    `settles_types`, the dtype on every edge must be the one that its reader takes.
    `precision` is "int8" or "bf16" for a pass that is part of moving to or from that precision.
    With a `depth`, it scans only the blocks that lie in that many loops or branches.
    """

    name: str
    rules: Sequence[Rule]
    doc: str = ""
    settles_types: bool = False
    scans: int = 10
    precision: Literal["int8", "bf16"] | None = None
    depth: int | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not isinstance(self.rules, list | tuple):
            raise ExplorerError('A pass is a name and a list of rules: Pass("tidy", [a, b]).')
        for each in self.rules:
            if not isinstance(each, Rule):
                raise not_a_rule(each)
        if not isinstance(self.scans, int) or self.scans < 1:
            raise ExplorerError(f"A pass cannot make {self.scans!r} scans. Give 1 or more.")

    @property
    def is_builtin(self) -> bool:
        return all(rule.is_builtin for rule in self.rules)

    def scans_block(self, block: Block) -> bool:
        return self.depth is None or self.depth == block.depth

    def __repr__(self) -> str:
        return f"<Pass {self.name}: {len(self.rules)} rules>"
