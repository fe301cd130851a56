"""Makes a sketch into a valid program with its feeds. One sketch always gives the same program."""

from __future__ import annotations

import math
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from explorer import ir
from explorer.building import Maker
from explorer.errors import ExplorerError
from explorer.executor.call import Data, prepare
from explorer.executor.interpreter import Feeds
from explorer.fuzz.forms import by_signature, vary_the_rest
from explorer.fuzz.leaves import DYNAMIC, SOURCE, SOURCES, Leaf, choose_leaf, filled
from explorer.fuzz.originals import Original
from explorer.fuzz.site import (
    CONSTANT,
    FORMS,
    INPUT,
    Choice,
    Chooser,
    Form,
    Shape,
    Site,
    Tensor,
    Unfit,
    Want,
)
from explorer.fuzz.sketch import (
    IN_PLACE,
    KIND,
    OLD_MATMUL,
    ORIGINAL,
    RANK,
    ROOT,
    WHOLE,
    Place,
    Sketch,
)
from explorer.ir import Graph, Op, TensorType, Value, VectorType
from explorer.ir.op import buffer_of
from explorer.ir.traits import INPUT_OPS, is_constant
from explorer.ir.types import is_float
from explorer.passes.in_place_ops import IN_PLACE_FORMS, VIEWS

DTYPE, DTYPES = "dtype", ("float32", "float64", "int64", "int32")
_SIZES: dict[str, dict[int, Shape]] = {
    "unequal": {1: (6,), 2: (3, 4), 3: (2, 3, 4), 4: (2, 4, 5, 6), 5: (2, 4, 3, 5, 6)},
    "all equal": {rank: (4 if rank < 5 else 3,) * rank for rank in range(1, 6)},
    "1 in the first axis": {2: (1, 4), 3: (1, 3, 4), 4: (1, 4, 5, 6), 5: (1, 4, 3, 5, 6)},
    "1 in axis 1": {3: (2, 1, 4), 4: (2, 1, 5, 6), 5: (2, 1, 3, 5, 6)},
    "1 in the last axes": {1: (1,), 2: (3, 1), 3: (2, 3, 1), 4: (2, 4, 1, 1)},
    "multiples of 16": {1: (32,), 2: (16, 32), 3: (2, 16, 32), 4: (1, 32, 16, 16)},
}
_ONLY_READER, _OUTPUT = "read by nothing else", "also an output"
READERS, READ_LATER, _EARLIER = "readers", "also read by a later op", "also read by an earlier op"
_TWICE, _UNREAD = "also computed a second time", "also made a second time, for nothing to read"
# Their other results mean something at inference too.
_SEVERAL_RESULTS = ("topk", "argsort", "layer_norm")
_LARGEST_VALUE, _LARGEST_TENSOR = 1e8, 2**16


class Program(NamedTuple):
    """`sketch` holds only the entries that had an effect. `places` is by the ids of values."""

    sketch: Sketch
    graph: Graph
    feeds: Feeds
    choices: list[Choice]
    places: dict[int, Place]

    @property
    def shapes(self) -> dict[Place, Shape]:
        values = self.graph.values_by_id
        return {place: values[id_].shape or () for id_, place in self.places.items()}


def realise(sketch: Sketch) -> Program:
    """Raises `Unfit` if the sketch is no valid program."""
    if ROOT not in sketch.kinds:
        raise Unfit
    draft = _Draft(sketch)
    try:
        with np.errstate(all="ignore"):
            return draft.program()
    except ExplorerError:
        raise Unfit from None
    except Unfit as unfit:
        unfit.choices = draft.choices
        raise


def result_of(kind: str) -> str:
    """The source of an operand that is the result of the first such op in the program."""
    return f"also the result of {kind}"


class _Draft:
    def __init__(self, sketch: Sketch) -> None:
        self.sketch = sketch
        self.builder = ir.Builder("generated")
        self.graph = self.builder.graph
        self.maker = Maker(self.graph, self._add, self.builder.weight)
        self.choices: list[Choice] = []
        self.kept: dict[tuple[Place, str], Hashable] = {}
        self.data: dict[Value, Data] = {}
        self.feeds: Feeds = {}
        self.places: dict[int, Place] = {}
        # The tensors that a later operand may share, by what a sentence calls them.
        self.earlier: dict[Hashable, Tensor] = {}
        self.outputs: list[Value] = []
        self.read_later: list[Value] = []
        self.dynamic = next(iter(DYNAMIC))

    def program(self) -> Program:
        whole = Chooser(self.sketch, self.choices, WHOLE)
        original: Any = self.sketch.entries.get((ROOT, ORIGINAL))
        if original is not None:
            want = original.want
        else:
            rank = whole.choose(RANK, (3, 4, 2, 5, 1), "the result has rank {}")
            sizes = {name: shapes[rank] for name, shapes in _SIZES.items() if rank in shapes}
            dtype = whole.choose(DTYPE, DTYPES, "the dtype is {}")
            want = Want(whole.pick("sizes", sizes, "the sizes are {}"), dtype)
        says = "each input leaves {} open until run time"
        self.dynamic = whole.choose("dynamic", DYNAMIC, says, is_incidental=True)
        self.outputs.insert(0, self._tensor(ROOT, want).value)
        if (WHOLE, OLD_MATMUL) in self.sketch.entries and self.graph.find("matmul"):
            whole.choose(OLD_MATMUL, (False, True), "the product is a matmul, not a matmul_v2")
        self.outputs += map(self._reader_of, self.read_later)
        self.builder.finish(*dict.fromkeys(self.outputs))
        if any(map(_spoils_its_operand, self.graph)):
            raise Unfit
        unusual = (each for each in self.choices if each.taken != each.labels[0])
        entries = self.kept | {(each.place, each.name): each.taken for each in unusual}
        return Program(Sketch(entries), self.graph, self.feeds, self.choices, self.places)

    def _operand(self, place: Place, want: Want) -> Tensor:
        tensor = self._tensor(place, want)
        if (tensor.array.ndim, tensor.value.dtype) != (len(want.shape), want.dtype):
            raise Unfit(place)
        return tensor

    def _tensor(self, place: Place, want: Want) -> Tensor:
        chooser = Chooser(self.sketch, self.choices, place)
        original: Any = self.sketch.entries.get((place, ORIGINAL))
        if original is None:
            chooser.require(math.prod(want.shape) <= _LARGEST_TENSOR)
        else:
            self.kept[place, ORIGINAL] = original
            if original in self.earlier:
                return self.earlier[original]
        kind = None if want.is_given else self.sketch.kinds.get(place)
        count = len(self.graph)
        if kind is None:
            tensor = self._leaf(chooser, want, original)
        else:
            self.kept[place, KIND] = kind
            site = Site(self.sketch, self.choices, place, kind, want, self._operand)
            tensor = self._op(site, original)
        if len(self.graph) > count:
            self.places[tensor.value.id] = place
            self._remember(tensor, place, kind, original)
            self._add_readers(chooser, tensor.value, is_computed=kind is not None)
        return tensor

    def _remember(self, tensor: Tensor, place: Place, kind: str | None, original: Any) -> None:
        reader = self.sketch.kinds.get(place[:-1])
        name = result_of(kind) if kind else f"also operand {place[-1]} of {reader}"
        while name in self.earlier:
            name = f"{name}'"
        self.earlier[name] = tensor
        if original is not None:
            self.earlier[original] = tensor

    def _leaf(self, chooser: Chooser, want: Want, original: Original | None) -> Tensor:
        fitting = {
            name: tensor
            for name, tensor in self.earlier.items()
            if isinstance(name, str) and (tensor.shape, tensor.value.dtype) == want[:2]
        }
        if want.is_fixed:
            fitting = {k: v for k, v in fitting.items() if np.array_equal(v.array, filled(want, 0))}
        sources = [want.source, *(() if want.is_given else SOURCES), *fitting]
        source = chooser.choose(SOURCE, sources, "{it} is {}")
        if source in fitting:
            return fitting[source]
        real = None if original is None else original.leaf(source)
        leaf = choose_leaf(chooser, want, source, self.dynamic, len(self.graph), real)
        return Tensor(self._add_leaf(leaf), leaf.array)

    def _add_leaf(self, leaf: Leaf) -> Value:
        dtype = leaf.array.dtype.name
        if leaf.source == CONSTANT:
            attrs = {"value": leaf.array.flat[0].item(), "shape": leaf.shape, "dtype": dtype}
            return self.maker.make("full", [], attrs).output
        if leaf.source == INPUT:
            name = f"x{len(self.feeds) or ''}"
            self.feeds[name], value = leaf.array, self.builder.input(name, leaf.shape, dtype)
        else:
            value = self.builder.weight(f"w{len(self.graph.weights) or ''}", leaf.array)
        self.data[value] = leaf.array
        return value

    def _op(self, site: Site, original: Original | None) -> Tensor:
        if original is not None:
            original.fill(site)
        else:
            form = FORMS.get(site.kind, Form(by_signature, takes_integers=True))
            site.require(form.takes_integers or is_float(np.dtype(site.want.dtype)))
            form.fill(site)
            vary_the_rest(site)
        name = site.kind if original is None else original.op.name
        if original is None and self._works_in_place(site):
            name += "_"
            site.operands[0] = self._overwritable(site.operands[0], site.kind)
        op = self.maker.make(name, site.operands, site.attrs)
        if (old := op.overwritten) and old.type != op.output.type and site.kind not in VIEWS:
            raise Unfit
        results = list(op.outputs if site.kind in _SEVERAL_RESULTS else op.outputs[:1])
        if isinstance(op.output.type, VectorType):
            results = list(self.maker.make("builtin.split", [op.output], {}).outputs)
        site.require(results and isinstance(results[0].type, TensorType))
        for index, value in enumerate(results[1:], 1):
            self.earlier[f"also result {index} of {site.kind}"] = Tensor(value, self.data[value])
        says = "the other results of {op} are read"
        if results[1:] and site.choose("others", (False, True), says, is_incidental=True):
            self.read_later += results[1:]
        return Tensor(results[0], self.data[results[0]])

    def _works_in_place(self, site: Site) -> bool:
        has_form = IN_PLACE_FORMS.get(site.kind) == [(0, 0)] or site.kind == "batch_norm"
        says = "{op} works in place"
        return has_form and site.choose(IN_PLACE, (False, True), says, is_incidental=True)

    def _overwritable(self, value: Value, kind: str) -> Value:
        """An input or a weight must outlast the run, so it is a copy that is overwritten."""
        assert value.op is not None
        if kind != "batch_norm" and _is_source(value.op):
            place = self.places.get(value.id)
            value = self.maker.make("assign", [value], {}).output
            self.places |= {} if place is None else {value.id: place}
        return value

    def _add_readers(self, chooser: Chooser, value: Value, is_computed: bool) -> None:
        options = [_ONLY_READER, _OUTPUT] if is_computed else [_ONLY_READER]
        options += [READ_LATER, _EARLIER] + [_TWICE] * is_computed
        options += [_UNREAD] * (is_computed or value.parameter_name is not None)
        also = chooser.choose(READERS, options, "{it} is {}", is_incidental=True)
        assert value.op is not None
        if also == _OUTPUT:
            self.outputs.append(value)
        elif also == READ_LATER:
            self.read_later.append(value)
        elif also == _EARLIER:
            self.outputs.append(self._reader_of(value))
        elif also == _UNREAD and value.parameter_name:
            self.builder.weight(f"unread_{value.label}", self.data[value])
        elif also in (_TWICE, _UNREAD):
            op = value.op
            twin = self._add(op.name, op.inputs, dict(op.attrs), [v.type for v in op.outputs])
            self.outputs += [self._reader_of(twin.output)] if also == _TWICE else []

    def _reader_of(self, value: Value) -> Value:
        """An op that few patterns hold, and whose result shows any change in `value`."""
        is_plain = value.dtype in ("float32", "float64")
        return self.maker.make("atan" if is_plain else "assign", [value], {}).output

    def _add(self, name: str, inputs: Any, attrs: dict[str, Any], types: Any) -> Op:
        """Append an op and run it. The program is valid only if its results are as declared."""
        op = self.builder.add(name, inputs, attrs, types)
        results = prepare(op).compute([value and self.data[value] for value in op.inputs])
        for value, data in zip(op.outputs, results, strict=False):
            if isinstance(value.type, TensorType) and not _is_sound(value.type, data):
                raise Unfit
            self.data[value] = data
        return op


def _is_sound(type_: TensorType, array: Data) -> bool:
    if array is None or not type_.admits(array.shape):
        return False
    # A setting may be an empty list, or stand for "no limit".
    if array.size <= 1 and array.ndim == 1 and np.isfinite(array).all():
        return True
    return bool(array.size and (np.abs(array.astype(np.float64)) < _LARGEST_VALUE).all())


def _is_source(op: Op) -> bool:
    return op.name in INPUT_OPS or is_constant(op.name)


def _spoils_its_operand(op: Op) -> bool:
    """An exported program never reads a value after it has been overwritten."""
    if (value := op.overwritten) is None:
        return False
    source = buffer_of(value).op
    return any(user.rank > op.rank for user in value.users) or not source or _is_source(source)
