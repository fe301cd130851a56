"""Tensors as recipes, computed on demand and kept within a memory budget.

Equal recipes are one term. So an op that a step leaves computing the same thing is run once, and
an array that the budget pushed out comes back bit for bit.
"""

from __future__ import annotations

import threading
from collections import Counter, OrderedDict
from collections.abc import Callable, Container, Hashable, Iterator, Sequence
from operator import attrgetter
from weakref import WeakValueDictionary

from explorer.evaluate.difference import is_flat
from explorer.executor.call import Call, Data, prepare
from explorer.executor.registry import Arithmetic
from explorer.ir import Attrs, Op
from explorer.progress import pulse

DEFAULT_BUDGET = 512 * 2**20
_REMEMBERED_CALLS = 100_000

Recipe = Callable[[list[Data]], Data]


class CannotCompute(Exception):
    """A recipe failed. `stand_in` takes the place of its result, so that the rest can go on."""

    def __init__(self, reason: str, stand_in: Data, unsupported: bool) -> None:
        self.reason = reason
        self.stand_in = stand_in
        self.unsupported = unsupported


class Term:
    """A given array, or a `recipe` over other terms.

    `fixed` terms do not depend on the feeds, and `rounded` ones hold bfloat16 values. Once it has
    been computed, `failure` is the term's own, and `seeded` says why it rests on made-up values.
    """

    __slots__ = (
        "__weakref__",
        "args",
        "failure",
        "fixed",
        "given",
        "is_flat",
        "recipe",
        "rounded",
        "seeded",
    )

    def __init__(self, given: Data = None, fixed: bool = False, seeded: str | None = None) -> None:
        self.given = given
        self.recipe: Recipe | None = None
        self.args: tuple[Term, ...] = ()
        self.fixed = fixed
        self.rounded = False
        self.failure: tuple[str, bool] | None = None
        self.seeded = seeded
        self.is_flat: bool | None = None


ABSENT = Term(fixed=True)


class Terms:
    """Makes terms and computes them. The least recently used arrays go first.

    Threads may share it.
    """

    def __init__(self, budget: int = DEFAULT_BUDGET) -> None:
        self.budget = budget
        self.held_bytes = 0
        # Whether a loop was endless when it first ran on a sample, before any step touched it.
        self.endless: dict[Hashable, bool] = {}
        self._lock = threading.RLock()
        self._terms: WeakValueDictionary[Hashable, Term] = WeakValueDictionary()
        self._calls: dict[Hashable, tuple[Call, Attrs]] = {}
        self._held: OrderedDict[Term, Data] = OrderedDict()

    def call(self, op: Op, arithmetic: Arithmetic) -> Call:
        """`prepare(op)`, remembered: every step meets the same few ops again and again."""
        # Attributes are replaced and never changed. Keeping them keeps their id from being reused.
        key = op.name, id(op.attrs), arithmetic.rounding, arithmetic.wide
        if (known := self._calls.get(key)) is None:
            if len(self._calls) > _REMEMBERED_CALLS:
                self._calls.clear()
            known = self._calls[key] = prepare(op, arithmetic), op.attrs
        return known[0]

    def constant(self, data: Data) -> Term:
        """The one term for an array that never changes, such as a weight."""
        with self._lock:
            return self._terms.setdefault(id(data), Term(data, fixed=True))

    def derive(self, meaning: Hashable, args: Sequence[Term], recipe: Recipe) -> Term:
        key = (meaning, *args)
        term = self._terms.get(key)
        if term is None:
            term = Term(fixed=all(arg.fixed for arg in args))
            term.recipe, term.args = recipe, tuple(args)
            # Last, so that an interrupt leaves no term without its recipe.
            with self._lock:
                term = self._terms.setdefault(key, term)
        return term

    def value(self, term: Term) -> Data:
        if term.recipe is None:
            return term.given
        with self._lock:
            return self._computed(term)

    def is_flat(self, term: Term) -> bool:
        if term.is_flat is None:
            term.is_flat = is_flat(self.value(term))
        return term.is_flat

    def _computed(self, term: Term) -> Data:
        if term in self._held:
            self._held.move_to_end(term)
            return self._held[term]
        order, ready = self._plan(term)
        readers = Counter(arg for each in order for arg in each.args)
        for each in order:
            pulse()
            ready[each] = self._compute(each, [ready[arg] for arg in each.args])
            for arg in each.args:
                readers[arg] -= 1
                if not readers[arg]:
                    del ready[arg]
            self._make_room(in_use=ready)
        self._make_room(in_use=())
        return ready[term]

    def _make_room(self, in_use: Container[Term]) -> None:
        """Dropping an array that is in use would free nothing, and hide it from the budget."""
        for _ in range(len(self._held)):
            if self.held_bytes <= self.budget:
                return
            oldest = next(iter(self._held))
            if oldest in in_use:
                self._held.move_to_end(oldest)
            else:
                self.held_bytes -= _size(self._held.pop(oldest))

    def _plan(self, goal: Term) -> tuple[list[Term], dict[Term, Data]]:
        """What must be computed, arguments first, and the arrays at hand. Models are too deep
        for recursion."""
        order: list[Term] = []
        ready: dict[Term, Data] = {}
        seen = {goal}
        stack = [(goal, _weights_last(goal))]
        while stack:
            term, args = stack[-1]
            arg = next(args, None)
            if arg is None:
                order.append(term)
                stack.pop()
            elif arg not in seen:
                seen.add(arg)
                if arg.recipe is None or arg in self._held:
                    ready[arg] = self.value(arg)
                else:
                    stack.append((arg, _weights_last(arg)))
        return order, ready

    def _compute(self, term: Term, args: list[Data]) -> Data:
        assert term.recipe is not None
        term.seeded = next((arg.seeded for arg in term.args if arg.seeded), None)
        try:
            data = term.recipe(args)
        except CannotCompute as error:
            data, term.failure = error.stand_in, (error.reason, error.unsupported)
            term.seeded = term.seeded or error.reason
        self._held[term] = data
        self.held_bytes += _size(data)
        return data


def _weights_last(term: Term) -> Iterator[Term]:
    """Its arguments. A weight that came first would wait in memory for all the earlier layers."""
    return iter(sorted(term.args, key=attrgetter("fixed")))


def _size(data: Data) -> int:
    if isinstance(data, list):
        return sum(map(_size, data))
    return 0 if data is None else int(data.nbytes)
