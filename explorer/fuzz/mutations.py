"""Ways to get from one program to the next."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator, Sequence
from itertools import chain, combinations, product, zip_longest
from random import Random

from explorer.fuzz.leaves import SOURCE, VALUES
from explorer.fuzz.legacy import plain_kind
from explorer.fuzz.programs import READ_LATER, READERS, Program, realise, result_of
from explorer.fuzz.site import CONSTANT, FORMS, WEIGHT, Choice, Unfit, can_make
from explorer.fuzz.sketch import IN_PLACE, KIND, RANK, ROOT, Place, Sketch
from explorer.ir.traits import base_kind, kind_of
from explorer.rewrite.facts import Wish

_REPAIRS, _PAIRED = 40, 6
# What a rule may work out as it runs, as with `1 / math.sqrt(2)`.
_DERIVED = (math.sqrt(2), math.sqrt(0.5), math.sqrt(2 / math.pi), 1 / 6, 1 / 3)
# An op that brings along one that is never made by itself.
_COMES_WITH = {"parameter": "matmul", "data": "relu", "fetch": "relu", "combine": "concat"}
_COMES_WITH |= {"full": "scale", "full_int_array": "reshape"}
_FOLLOWING = ("sigmoid", "add")
_SOURCES = {"parameter": WEIGHT, "full": CONSTANT}
_BIASED = Sketch.of("add", "matmul").choosing(ROOT, "shape of y", "a vector along the last axis")
_PER_CHANNEL = "shape of y", "laid along axis 1"
# Exporters write none of these ops. Earlier passes make each of the ops that stand for it.
_STANDS_FOR = {
    "fc": _BIASED,
    "fused_matmul": Sketch.of("matmul", "scale"),
    "fused_conv2d": Sketch.of("add", "conv2d").choosing(ROOT, *_PER_CHANNEL),
    "fused_conv3d": Sketch.of("add", "conv3d").choosing(ROOT, *_PER_CHANNEL),
    "conv2d_transpose_bias": _BIASED.replacing((0, 0), "conv2d_transpose"),
    "fused_transpose": Sketch.of("transpose", "squeeze"),
    "fused_softplus": Sketch.of("relu", "softplus"),
    "fused_elementwise_add": Sketch.of("relu", "add"),
    "fused_elementwise_sub": Sketch.of("relu", "subtract"),
    "fused_elementwise_mul": Sketch.of("relu", "multiply"),
    "fused_elementwise_div": Sketch.of("scale", "divide"),
    "quantize": Sketch.of("sigmoid", "relu"),
    "dequantize": Sketch.of("sigmoid", "relu"),
}
# What networks are mostly made of. These are drawn as often as all other ops together.
_COMMON = "add add multiply subtract matmul conv2d relu sigmoid scale transpose reshape concat"
_COMMON += " batch_norm pool2d softmax cast"


def makeable(names: Sequence[str]) -> list[str]:
    """Those of the op names that the generator can make, or have earlier passes make."""
    kinds = (plain_kind(name) for name in names)
    return [
        kind for kind in dict.fromkeys(kinds) if base_kind(kind) in _STANDS_FOR or can_make(kind)
    ]


def first_ops(roots: Sequence[str]) -> list[str]:
    """The ops to start from. One with no form is a last resort: its operands are a guess."""
    kinds = makeable([_COMES_WITH.get(kind_of(root), root) for root in roots])
    return [kind for kind in kinds if base_kind(kind) in FORMS or kind in _STANDS_FOR] or kinds


def is_made_by_a_pass(name: str) -> bool:
    return name.startswith("onednn_op.") or kind_of(name) in _STANDS_FOR


def putting(sketch: Sketch, place: Place, kind: str) -> Sketch:
    """With an op of this kind at `place`, in the stead of what stands there."""
    stand_in = _STANDS_FOR.get(kind)
    if stand_in is None:
        return sketch.pruning(place).replacing(place, kind)
    if stand_in.kinds[ROOT] == "add":
        stand_in = stand_in.choosing((0, 1), SOURCE, WEIGHT)
    return sketch.grafting(place, stand_in)


class Mutator:
    """`kinds` and `numbers` are those that the rule is likely to look for."""

    def __init__(self, random: Random, kinds: Sequence[str], numbers: Sequence[float]) -> None:
        self.random = random
        self.kinds = [kind for kind in kinds if base_kind(kind) in FORMS]
        self.numbers = numbers

    def fitted(self, sketch: Sketch) -> Program | None:
        """If an op cannot give what is wanted of it, the choices that led there are made anew."""
        candidates: Iterator[Sketch] = iter([sketch])
        furthest: Place | None = None
        for _ in range(_REPAIRS):
            if (tried := next(candidates, None)) is None:
                break
            try:
                return realise(tried)
            except Unfit as unfit:
                if unfit.place is not None and (furthest is None or unfit.place > furthest):
                    furthest = unfit.place
                    candidates = self._repairs(tried, furthest, unfit.choices)
        return None

    def _repairs(self, sketch: Sketch, place: Place, choices: list[Choice]) -> Iterator[Sketch]:
        """Most often it is the rank that does not fit."""
        leading = (each for each in choices if each.place == place[: len(each.place)])
        changes = [
            (each, label) for each in leading for label in each.labels if label != each.taken
        ]
        self.random.shuffle(changes)
        changes.sort(key=lambda change: change[0].name != RANK)
        return (sketch.choosing(each.place, each.name, label) for each, label in changes)

    def granting(self, program: Program, wish: Wish) -> Iterator[Sketch]:
        """The sketches that have what a refusal missed."""
        place, sketch = program.places.get(wish.value), program.sketch
        if place is None:
            return
        for name in wish.names:
            if source := _SOURCES.get(kind_of(name)):
                yield sketch.pruning(place).choosing(place, SOURCE, source)
        kinds = makeable(wish.names)
        for kind in [*kinds[:1], *self.random.sample(kinds[1:], len(kinds[1:][:3]))]:
            if wish.is_reader:
                yield from (sketch.inserting(place, kind, side) for side in (0, 1))
            else:
                yield putting(sketch, place, kind)

    def towards_a_match(self, program: Program) -> Iterator[Sketch]:
        """After a refusal: every other choice that may matter, and the ops that the rule names."""
        sketch = program.sketch
        sizes = _sizes_in(program)
        numbers = [*self.numbers, *_DERIVED, *sizes, *(1 / size for size in sizes)]
        telling = [choice for choice in program.choices if not choice.is_incidental]
        rows = [
            [sketch.choosing(each.place, each.name, label) for label in _others(each, numbers)]
            for each in telling
        ]
        leaves = [place for place in program.places.values() if place not in sketch.kinds]
        rows += [[putting(sketch, place, kind) for kind in self.kinds[:8]] for place in leaves]
        rows += [[sketch.inserting(ROOT, kind) for kind in self.kinds[:8]]]
        rows += [[*self._constants(sketch, place)] for place in leaves]
        for place, kind in sketch.kinds.items():
            rows.append([sketch.pruning(place).choosing(place, SOURCE, result_of(kind))])
        # One condition may be on two numbers, as with the bounds of a clip.
        for first, second in combinations([each for each in telling if each.is_open], 2):
            pairs = product(self.numbers[:_PAIRED], repeat=2) if first.place == second.place else ()
            rows.append([_setting(sketch, (first, one), (second, other)) for one, other in pairs])
        return self._in_turn(rows)

    def _constants(self, sketch: Sketch, place: Place) -> Iterator[Sketch]:
        """One of the rule's numbers, as a scalar."""
        reader = place[:-1]
        scalar = sketch.choosing(reader, f"shape of {'xy'[min(place[-1], 1)]}", "a scalar")
        constant = scalar.choosing(place, SOURCE, CONSTANT)
        return (constant.choosing(place, VALUES, number) for number in self.numbers)

    def resized(self, program: Program) -> Iterator[Sketch]:
        """With a constant that holds one of the program's sizes, as a mean's divisor does."""
        for choice in (each for each in program.choices if each.is_open and each.name == VALUES):
            for size in _sizes_in(program):
                yield _setting(program.sketch, (choice, size))

    def follows_a_size(self, program: Program) -> bool:
        sizes = _sizes_in(program)
        return any(each.name == VALUES and each.taken in sizes for each in program.choices)

    def around(self, program: Program, tried: set[Hashable], is_match: bool) -> Iterator[Sketch]:
        """Each choice that is not yet in `tried` for such an op of such a rank. It is lazy."""
        sketch, shapes = program.sketch, program.shapes
        rows: list[list[Sketch]] = []
        for choice in (each for each in program.choices if is_match or not each.is_incidental):
            place, name = choice.place, choice.name
            rank = None if choice.is_incidental else len(shapes.get(place, ()))
            subject = sketch.kinds.get(place), sketch.kinds.get(place[:-1]), place[-1:], name, rank
            labels = [each for each in _others(choice, ()) if (subject, each) not in tried]
            tried.update((subject, label) for label in labels)
            # Layouts, axes and the like often matter where two ops agree on them, or do not.
            twins = [each for each in program.choices if each.name == name and each is not choice]
            twins = twins if sketch.kinds.get(place) and not choice.is_incidental else []
            kept = _setting(sketch, *((twin, twin.taken) for twin in twins))
            rows.append([_setting(kept, (choice, label)) for label in labels])
            if twins:
                rows.append([_setting(sketch, *((c, x) for c in (choice, *twins))) for x in labels])
        if is_match and IN_PLACE not in tried:
            tried.add(IN_PLACE)
            shared = (sketch.choosing(place, READERS, READ_LATER) for place in shapes)
            rows.append([each.inserting(ROOT, "abs_") for each in shared])
            # The other ops that the rule takes, and what often follows a fusion.
            rows += [
                [sketch.replacing(ROOT, kind) for kind in self.kinds[i:24:4]] for i in range(4)
            ]
            rows += [[sketch.inserting(ROOT, kind)] for kind in (sketch.kinds[ROOT], *_FOLLOWING)]
        yield from self._in_turn(rows)

    def _in_turn(self, rows: list[list[Sketch]]) -> Iterator[Sketch]:
        """Each row gives its first before any gives its second."""
        self.random.shuffle(rows)
        return filter(None, chain.from_iterable(zip_longest(*rows)))

    def mutated(self, program: Program) -> Sketch:
        """With a few other choices, and sometimes an op more or another op."""
        sketch, random = program.sketch, self.random
        open_ = [choice for choice in program.choices if choice.labels[1:]]
        weights = [1 if choice.is_incidental else 4 for choice in open_]
        changes_ops = random.random() < 0.4
        count = random.choice((0, 1) if changes_ops else (1, 2, 3))
        for choice in random.choices(open_, weights, k=count):
            label = random.choice(_others(choice, [*self.numbers, *_sizes_in(program)]))
            alike = [each for each in open_ if each.name == choice.name]
            changed = alike if random.random() < 0.3 else [choice]
            sketch = _setting(sketch, *((each, label) for each in changed))
        return self._with_other_ops(sketch, [*program.places.values()]) if changes_ops else sketch

    def any_kind(self) -> str:
        pools = [_COMMON.split(), list(FORMS), *[self.kinds] * 2 * bool(self.kinds)]
        return self.random.choice(self.random.choice(pools))

    def _with_other_ops(self, sketch: Sketch, places: list[Place]) -> Sketch:
        random, kinds = self.random, sketch.kinds
        place, op = random.choice(places), random.choice(list(kinds))
        move = random.randrange(10)
        if move < 3:
            return sketch.inserting(place, self.any_kind())
        if move < 6:
            return sketch.inserting(ROOT, self.any_kind(), random.choice((0, 0, 0, 1)))
        if move == 6:
            return sketch.replacing(op, self.any_kind())
        if move == 7:
            # The same op once more, as in two activations in a row.
            return sketch.inserting(op, kinds[op])
        if move == 8 and len(op) > 1:
            return sketch.grafting((*op[:-1], 1 - min(op[-1], 1)), sketch, op)
        return sketch.skipping(op, (*op, 0)) if ((*op, 0), KIND) in sketch.entries else sketch


def _sizes_in(program: Program) -> list[float]:
    return sorted({float(size) for shape in program.shapes.values() for size in shape if size > 1})


def _others(choice: Choice, numbers: Sequence[float]) -> list[Hashable]:
    labels = dict.fromkeys([*(numbers if choice.is_open else ()), *choice.labels])
    return [label for label in labels if label != choice.taken]


def _setting(sketch: Sketch, *changes: tuple[Choice, Hashable]) -> Sketch:
    return Sketch({**sketch.entries, **{(each.place, each.name): new for each, new in changes}})
