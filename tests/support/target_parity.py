"""Compares a built-in target with the replay of Paddle's predictor, after each pass.

python -m tests.support.target_parity TARGET MODEL... [--cache FOLDER] [--delete PASS]...

After a difference, the built-in passes go on from Paddle's graph, so each pass is judged alone.
"""

import argparse
import copyreg
import pickle
from collections import defaultdict
from hashlib import blake2b
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

import explorer
from explorer.ir import Graph, OpState
from explorer.ir.op import SHARES_MEMORY, frozen
from explorer.ir.traits import LAYOUT, PARAMETER
from explorer.passes.targets import (
    GENERAL_PASSES,
    NEEDS_AVX512,
    PASS_LISTS,
    Setup,
    builtin_passes,
    has_avx512,
)
from explorer.replay.general import LOWERING
from explorer.replay.process import PaddleProcess
from explorer.replay.targets import replay_target
from explorer.rewrite import Cursor, History, run_pass
from tests.support.parity import differences, notes_failure, signatures

copyreg.pickle(MappingProxyType, lambda attrs: (frozen, (dict(attrs),)))

_FOLDING = "constant_folding_pass"
# In a program with nested blocks, Paddle runs each of these groups on one block after another.
_GROUPS = (
    PASS_LISTS["onednn"][: -len(GENERAL_PASSES)],
    GENERAL_PASSES[:-2],
    (LOWERING.name,),
    GENERAL_PASSES[-2:],
)


class Stored(NamedTuple):
    """A graph in a form that can be pickled."""

    version: int
    states: list
    weights: dict
    scales: dict

    @classmethod
    def of(cls, graph):
        states = [OpState.of(op) for op in graph]
        return cls(graph.version, states, dict(graph.weights), dict(graph.scales))

    def graph(self):
        graph = Graph(version=self.version)
        graph.weights, graph.scales = dict(self.weights), dict(self.scales)
        for state in self.states:
            graph.insert(state._replace(inputs=()))
        for state in self.states:
            graph.wire(graph.ops_by_id[state.id], state.inputs)
        return graph


class Replayed(NamedTuple):
    """`after` holds each pass's name, and the graph after it. Paddle may end in a `failure`."""

    first: Stored
    after: list
    failure: object


class Parity(NamedTuple):
    """`differences` maps a pass to its lines. `unforeseen` is a failure that no step notes."""

    compared: int
    differences: dict
    failure: object
    unforeseen: bool
    result: Graph

    def __str__(self):
        lines = [f"{self.compared - len(self.differences)} of {self.compared} graphs are equal."]
        for name, found in self.differences.items():
            lines += [f"after {name}:", *(f"  {line}" for line in found[:8])]
        if self.failure:
            lines.append(f"{str(self.failure)[:300]}{' No step says so.' * self.unforeseen}")
        return "\n".join(lines)


def replayed(graph, setup, paddle=None, cache=None):
    path = cache and Path(cache) / f"{_key(graph, setup)}.pickle"
    if path and path.exists():
        first, after, failure = pickle.loads(path.read_bytes())
        return Replayed(Stored(*first), [(n, Stored(*each)) for n, each in after], failure)
    history = replay_target(graph, with_bf16_passes(setup), paddle or PaddleProcess())
    cursor, stored, after = Cursor(history), Stored.of(history.first), []
    first = stored
    for run in (run for run in history.runs if run.ending != "failed"):
        stored = Stored.of(cursor.seek(run.stop)) if run.stop > run.start else stored
        after.append((run.name, stored))
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        plain = tuple(first), [(name, tuple(each)) for name, each in after], history.failure
        path.write_bytes(pickle.dumps(plain))
    return Replayed(first, after, history.failure)


def with_bf16_passes(setup):
    """Without AVX-512 the predictor leaves out the bf16 passes, unless they are listed."""
    if setup.target != "bf16" or has_avx512():
        return setup
    return setup._replace(listed=PASS_LISTS["bf16"][: -len(GENERAL_PASSES)])


def _key(graph, setup):
    key = blake2b(f"{graph}{graph.version}{setup!r}".encode(), digest_size=12)
    for name in sorted(graph.weights):
        key.update(graph.weights[name].tobytes())
    return key.hexdigest()


def compare(graph, target, deleted=(), paddle=None, cache=None):
    setup = Setup(target, tuple(deleted))
    theirs = replayed(graph, setup, paddle, cache)
    if _needs_bf16_kernels(theirs, setup):
        return compare(graph, target, (*deleted, _FOLDING), paddle, cache)
    pending = builtin_passes(setup if has_avx512() else setup.without(NEEDS_AVX512), graph)
    history, found = History(graph), {}
    stops = _stops(theirs, is_nested=len(graph.blocks_by_id) > 1)
    for names, stored in stops:
        start, wanted = len(history.rewrites), list(names)
        while pending and pending[0].name in wanted:
            if pending[0].depth is None:
                wanted.remove(pending[0].name)
            run_pass(history, pending.pop(0))
        expected = stored.graph()
        lines = [rewrite.failure for rewrite in history.rewrites[start:] if rewrite.failure]
        if lines := lines or unlike(history.result, expected, graph):
            found.setdefault(names[-1], lines)
            history = History(expected)
    # Folding an int8 weight throws. A finding of the trace tells of those weights.
    has_int8 = any(scale.kind == "weight" for scale in history.result.scales.values())
    is_foreseen = has_int8 and getattr(theirs.failure, "pass_name", "") == _FOLDING
    while theirs.failure and pending and not is_foreseen:
        is_foreseen = notes_failure(history, run := run_pass(history, pending.pop(0)))
        if run.name == theirs.failure.pass_name:
            break
    unforeseen = bool(theirs.failure) and not is_foreseen
    return Parity(len(stops), found, theirs.failure, unforeseen, history.result)


def _needs_bf16_kernels(theirs, setup):
    """Folding runs ops. Where this CPU cannot run them, both sides leave that pass out."""
    has_failed = theirs.failure and theirs.failure.pass_name == _FOLDING
    return has_failed and setup.target == "bf16" and not has_avx512()


def _stops(theirs, is_nested):
    """The passes to run, and the graph to expect after them."""
    stops = []
    for name, stored in theirs.after:
        group = next((group for group in _GROUPS if is_nested and name in group), None)
        if stops and (stops[-1][0] is group or name == "between passes"):
            stops[-1] = stops[-1][0], stored
        else:
            stops.append((group or (name,), stored))
    if theirs.failure and is_nested:
        # The replay takes the predictor's order of blocks from the program that it prints next.
        has_printed = theirs.failure.pass_name in (*GENERAL_PASSES, LOWERING.name)
        return [stop for stop in stops if has_printed and theirs.failure.pass_name not in stop[0]]
    return stops


def unlike(ours, theirs, given):
    """As `differences`, with the weights. Those that `given` lacks are known by their place."""
    ours, theirs = (_with_plain_names(each, given) for each in (ours, theirs))
    # Paddle widens the attributes of an older program, and prints the last ones with no widths.
    return differences(ours[0], theirs[0], kinds=False) or _other_weights(ours, theirs)


def _with_plain_names(graph, given):
    twin, weights = graph.copy(), {}
    # This is not Paddle's attribute: the replay measures it, and the built-in passes predict it.
    for op in twin.find(LAYOUT):
        op.attrs = frozen({k: v for k, v in op.attrs.items() if k != SHARES_MEMORY})
    for op in twin.find(PARAMETER):
        name = op.attrs["parameter_name"]
        weights[op] = twin.weights.get(name)
        if name not in given.weights:
            op.attrs = frozen({"parameter_name": "new"})
    return twin, weights


def _other_weights(ours, theirs):
    places, candidates, lines = signatures(ours[0], False), defaultdict(list), []
    for op, array in ours[1].items():
        candidates[places[op]].append(array)
    places = signatures(theirs[0], False)
    for op, array in theirs[1].items():
        # The replay has no values for a constant that Paddle folded again.
        if array is not None and not any(_is_near(a, array) for a in candidates[places[op]]):
            lines.append(f"other values in a {op.output.type} to {op.output.users}")
    return lines


def _is_near(ours, theirs):
    """A fold is computed in numpy here, so floats may differ in their last bits."""
    if ours is theirs:
        return True
    if ours is None or (ours.dtype, ours.shape) != (theirs.dtype, theirs.shape):
        return False
    if ours.dtype.kind in "biu":
        return np.array_equal(ours, theirs)
    relative = 1e-5 if ours.dtype.itemsize > 2 else 2**-7
    ours, theirs = ours.astype(np.float64), theirs.astype(np.float64)
    floor = 1e-6 * np.abs(theirs[np.isfinite(theirs)]).max(initial=0)
    return np.allclose(ours, theirs, relative, floor, equal_nan=True)


def _main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=PASS_LISTS)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--cache", help="a folder in which to keep the replays")
    parser.add_argument("--delete", action="append", default=[])
    given = parser.parse_args()
    for model in given.models:
        graph = explorer.load(model) if Path(model).exists() else explorer.example(model)
        print(f"{model}: {compare(graph, given.target, given.delete, cache=given.cache)}")


if __name__ == "__main__":
    _main()
