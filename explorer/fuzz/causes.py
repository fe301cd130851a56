"""Cuts a faulty program down, and says which of its choices the fault hangs on."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple, TypeAlias

from explorer.executor.signature import signature_of
from explorer.fuzz.leaves import VALUES
from explorer.fuzz.originals import loosened
from explorer.fuzz.programs import DTYPE, DTYPES, Program, realise
from explorer.fuzz.site import ATTRIBUTE, Choice, Unfit
from explorer.fuzz.sketch import KIND, ORIGINAL, RANK, ROOT, WHOLE, Place, Sketch
from explorer.ir.builder import full_name
from explorer.rewrite.shrinking import shrink
from explorer.words import listed

# Whether a program has the fault. None if it could not show it, as when the rule does not match.
Test: TypeAlias = Callable[[Program], bool | None]

# An op gives way to a relu, or else to the first of its family, so that one cause has one form.
_FAMILIES = (
    "relu sigmoid tanh abs swish hardswish relu6 gelu hardsigmoid leaky_relu mish sqrt clip silu "
    "softplus elu selu celu exp sin cos atan erf square",
    "add subtract multiply divide maximum minimum",
    "conv2d depthwise_conv2d",
    "sum mean max min",
)
_ORDINALS = ("first", "second", "third", "fourth")


class Condition(NamedTuple):
    """The choice `name`, made at an `op` of that kind, or else at a tensor or for the program."""

    op: str | None
    name: str
    words: str

    @property
    def key(self) -> Hashable:
        """The same in every program that is faulty for this reason."""
        return self.op, self.name


def smallest(program: Program, has_fault: Test) -> Program:
    def first_faulty(programs: Iterator[Program]) -> Program | None:
        return next(filter(has_fault, programs), None)

    return shrink(program, _smaller, first_faulty, lambda each: each.sketch.key)


def conditions(program: Program, has_fault: Test, tries: int = 0) -> list[Condition]:
    """The choices of a smallest program without which the fault could show, and does not.

    If there are none, up to `tries` programs show whether a usual choice is to blame.
    """
    sketch = program.sketch

    def cures(other: Sketch) -> bool:
        return any(has_fault(each) is False for each in _realised([other]))

    unusual = [each for each in program.choices if each.taken != each.labels[0]]
    found = [each for each in unusual if cures(sketch.without((each.place, each.name)))]
    # Unlike its shape, the values of a weight are not seen in the drawing.
    found = found or [each for each in unusual if each.name == VALUES and type(each.taken) is str]
    if not found:
        own = (each for each in program.choices if each.says == ATTRIBUTE and each not in unusual)
        modes = (each for each in own if isinstance(each.taken, str | bool))
        others = ((each, label) for each in modes for label in each.labels[1:2])
        tried = islice(others, tries)
        found = [c for c, label in tried if cures(sketch.choosing(c.place, c.name, label))][:1]
    return [
        Condition(
            None if each.is_incidental else sketch.kinds.get(each.place),
            each.name,
            _words(each, program),
        )
        for each in found
    ]


def when(found: list[Condition]) -> str:
    return f" when {listed([each.words for each in found])}" if found else ""


def _smaller(program: Program) -> Iterator[Program]:
    weight = _weight(program)
    rounder = (
        program.sketch.choosing(each.place, each.name, label)
        for each in program.choices
        for label in each.labels[1 : min(_distance(each), 3)]
    )
    sketches = chain(_plainer(program.sketch), rounder)
    return (each for each in _realised(sketches) if _weight(each) < weight)


def _plainer_kinds(kind: str) -> list[str]:
    family = next((kinds for kinds in map(str.split, _FAMILIES) if kind in kinds), [kind])
    return [
        each for each in dict.fromkeys(["relu", *family[: family.index(kind)][:2]]) if each != kind
    ]


def _distance(choice: Choice) -> int:
    """How far down its options a choice has gone."""
    return [*choice.labels, choice.taken].index(choice.taken)


def _weight(program: Program) -> tuple[int, ...]:
    sketch = program.sketch
    is_real = any(name == ORIGINAL for _, name in sketch.entries)
    oddness = sum(len(_plainer_kinds(kind)) for kind in sketch.kinds.values())
    return is_real, *sketch.size, oddness, sum(map(_distance, program.choices))


def _plainer(sketch: Sketch) -> Iterator[Sketch]:
    """The boldest first."""
    yield loosened(sketch)
    kinds = sketch.kinds
    for place in sorted(kinds, key=len):
        inner = [each for each in kinds if each[:-1] == place]
        for smaller in (sketch.skipping(place, each) for each in inner):
            yield smaller
            if place == ROOT:
                # The op that has gone may have changed the rank or the dtype.
                yield from (smaller.choosing(WHOLE, RANK, rank) for rank in (3, 4, 2, 5))
                yield from (smaller.choosing(WHOLE, DTYPE, dtype) for dtype in DTYPES)
        if place != ROOT:
            yield sketch.pruning(place)
    choices = [key for key in sketch.entries if key[1] not in (KIND, ORIGINAL)]
    for name in dict.fromkeys(name for _, name in choices):
        yield sketch.without(*(key for key in choices if key[1] == name))
    yield from (sketch.without(key) for key in choices)
    for place, kind in kinds.items():
        yield from (sketch.choosing(place, KIND, other) for other in _plainer_kinds(kind))


def _realised(sketches: Iterator[Sketch] | list[Sketch]) -> Iterator[Program]:
    for sketch in sketches:
        with suppress(Unfit):
            program = realise(sketch)
            yield program


def _words(choice: Choice, program: Program) -> str:
    sketch, place = program.sketch, choice.place
    is_unique = Counter(each.name for each in program.choices)[choice.name] == 1
    op = _op_at(sketch, place) if place in sketch.kinds else ""
    it = f"the result of {op}" if op or len(place) < 2 else _operand_at(sketch, place)
    label = list(choice.taken) if isinstance(choice.taken, tuple) else choice.taken
    text = f"{label:g}" if isinstance(label, float) else str(label)
    return choice.says.format(
        text, name=choice.name, op=op, of="" if is_unique else f" of {op}", it=it
    )


def _op_at(sketch: Sketch, place: Place) -> str:
    kind = sketch.kinds[place]
    alike = [each for each in sketch.in_order if sketch.kinds[each] == kind]
    if len(alike) == 1 or len(alike) > len(_ORDINALS):
        return kind
    return f"the {_ORDINALS[alike.index(place)]} {kind}"


def _operand_at(sketch: Sketch, place: Place) -> str:
    reader, index = place[:-1], place[-1]
    if sketch.entries.get((reader, "order")) == "swapped":
        index = 1 - index
    signature = signature_of(full_name(sketch.kinds[reader]))
    slots = signature.slots if signature else ()
    is_named = index < len(slots) and slots[0].name != "items"
    operand = f"`{slots[index].name}`" if is_named else f"operand {index}"
    return f"{operand} of {_op_at(sketch, reader)}"
