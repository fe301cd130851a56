"""The inputs on which a history is checked, and the tensors that they give at any step."""

from __future__ import annotations

import threading
from collections.abc import Container, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from explorer.evaluate.outputs import SampleOutputs, read_outputs
from explorer.evaluate.recording import Recording
from explorer.evaluate.terms import DEFAULT_BUDGET, Term, Terms
from explorer.executor.interpreter import Feeds
from explorer.executor.registry import REAL, Arithmetic
from explorer.executor.seeded import seeded_feeds
from explorer.ir import Array, Graph
from explorer.rewrite import Cursor, History


class Occurrence(NamedTuple):
    """What a value holds in one sample and, inside a loop, in one iteration."""

    term: Term
    sample: int
    iteration: int | None


class Samples:
    """Threads may share it: a widget checks on one and inspects on another."""

    def __init__(
        self, history: History, feeds: list[Feeds] | None, budget: int = DEFAULT_BUDGET
    ) -> None:
        self.history = history
        self.seeded = feeds is None
        self.terms = Terms(budget)
        self._lock = threading.Lock()
        self._given = feeds
        # Each sample's outputs, if the user knows what they should be.
        self.expected: list[list[Array]] | None = None
        # What the user should know about how the feeds were made.
        self.notes: Sequence[str] = ()
        self._outputs: dict[tuple[int, Arithmetic], list[SampleOutputs]] = {}
        self._room = budget // 8
        self._recorded: tuple[int, list[Recording]] | None = None

    @cached_property
    def feeds(self) -> list[Feeds]:
        # Finding sizes that fit runs the model, so it waits until something is checked.
        return self._given or [seeded_feeds(self.history.first)]

    @cached_property
    def _feed_terms(self) -> list[dict[str, Term]]:
        return [{name: Term(array) for name, array in feeds.items()} for feeds in self.feeds]

    @cached_property
    def _cursor(self) -> Cursor:
        return Cursor(self.history)

    def record(self, graph: Graph) -> list[Recording]:
        return [Recording(self.terms, graph, feeds) for feeds in self._feed_terms]

    def record_one(
        self,
        graph: Graph,
        index: int,
        arithmetic: Arithmetic = REAL,
        rounding: Container[int] = (),
        jitter: int = 0,
    ) -> Recording:
        return Recording(self.terms, graph, self._feed_terms[index], arithmetic, rounding, jitter)

    def outputs_at(
        self, position: int, recordings: Sequence[Recording] = (), arithmetic: Arithmetic = REAL
    ) -> list[SampleOutputs]:
        """Each sample's outputs after `position` steps. `recordings` of that graph save a run.

        They are kept while there is room: activations would soon push them out of the cache.
        """
        with self._lock:
            if (found := self._outputs.get((position, arithmetic))) is None:
                count = range(len(self.feeds))
                graph = (
                    self.history.first
                    if recordings or not position
                    else self._cursor.seek(position)
                )
                runs = recordings or (self.record_one(graph, each, arithmetic) for each in count)
                found = [read_outputs(run) for run in runs]
                size = sum(each.nbytes for each in found)
                if size <= self._room or not position:
                    self._outputs[position, arithmetic], self._room = found, self._room - size
            return found

    def shared_with(self, history: History) -> Samples:
        """The same inputs and cache for another history, so only what differs is computed again."""
        twin = Samples(history, self._given)
        twin.terms, twin.feeds, twin._feed_terms = self.terms, self.feeds, self._feed_terms
        twin.expected, twin.notes = self.expected, self.notes
        return twin

    def tensors(self, position: int, value: int) -> list[Array]:
        """What a value holds after `position` steps: an array per sample and sampled iteration.

        There are none for a value that is never computed, or is only a seeded stand-in.
        """
        terms = dict.fromkeys(each.term for each in self.occurrences(position, value))
        found = [(self.terms.value(term), term.failure) for term in terms]
        return [data for data, failed in found if isinstance(data, np.ndarray) and not failed]

    def occurrences(self, position: int, value: int) -> list[Occurrence]:
        """Those of `tensors`, not yet computed. A value that no feed affects has only one."""
        with self._lock:
            graph = self._cursor.seek(position)
            if (defined := graph.values_by_id.get(value)) is None:
                return []
            if (name := defined.parameter_name) in graph.weights:
                # Recording would run the model's loops.
                return [Occurrence(self.terms.constant(graph.weights[name]), 0, None)]
            if self._recorded is None or self._recorded[0] != position:
                self._recorded = position, self.record(graph)
            found = [
                Occurrence(frame.terms[value], sample, frame.iteration)
                for sample, recording in enumerate(self._recorded[1])
                for frame in recording.frames.get(defined.block.id, [])
                if value in frame.terms
            ]
        return found[:1] if all(each.term.fixed for each in found) else found

    def index_of(self, feeds: Mapping[str, Term]) -> int | None:
        """Which sample a recording's feeds are. None if they were made at other sizes."""
        return next((at for at, each in enumerate(self._feed_terms) if each is feeds), None)
