"""What the form of an op is handed: the result that is wanted, and the means to choose."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias, TypeVar

from explorer.executor.signature import signature_of
from explorer.fuzz.sketch import Place, Sketch
from explorer.ir import Array, Value
from explorer.ir.builder import full_name

Label = TypeVar("Label", bound=Hashable)
Option = TypeVar("Option")
Shape: TypeAlias = tuple[int, ...]

INPUT, WEIGHT, CONSTANT = "an input", "a weight", "a constant"
RANDOM, POSITIVE, SMALL, LEVELS = "random", "positive", "small", "int8 levels"
# In a choice's sentence, {op} is the op, {of} names it only if need be, {it} is the operand that
# stands at the place, and {} is the option.
ATTRIBUTE = "`{name}`{of} is {}"
_UNINHERITED: dict[str, Any] = {"source": INPUT, "is_fixed": False}


class Unfit(Exception):
    """The sketch is no valid program. The op at `place`, if given, could not be what was wanted."""

    def __init__(self, place: Place | None = None) -> None:
        self.place = place
        self.choices: list[Choice] = []


class Want(NamedTuple):
    """An op must give this rank and dtype, and tries to give these sizes.

    An input or a weight comes from `source` and holds `values`, unless the sketch says otherwise.
    With `is_fixed` it may not, since other values would make no sense there.
    """

    shape: Shape
    dtype: str = "float32"
    is_channels_last: bool = False
    values: str | float = RANDOM
    source: str = INPUT
    is_fixed: bool = False

    @property
    def is_given(self) -> bool:
        """Whether nothing else may stand in. Computed indices could be out of range."""
        return self.is_fixed and self.dtype == "int64"


class Tensor(NamedTuple):
    """`array` has the real sizes, where the value's type may leave them open."""

    value: Value
    array: Array

    @property
    def shape(self) -> Shape:
        return tuple(self.array.shape)


class Choice(NamedTuple):
    """A choice that was made. One that `is_open` takes any number, besides its `labels`.

    One that `is_incidental` seldom decides whether a rule matches, only whether it is right.
    """

    place: Place
    name: str
    labels: tuple[Hashable, ...]
    taken: Hashable
    says: str
    is_open: bool
    is_incidental: bool


@dataclass
class Chooser:
    """Makes the choices at one place as the sketch says, and lists them in `made`."""

    sketch: Sketch
    made: list[Choice]
    place: Place

    def choose(
        self,
        name: str,
        options: Iterable[Label],
        says: str = ATTRIBUTE,
        *,
        is_open: bool = False,
        is_incidental: bool = False,
    ) -> Label:
        labels = tuple(dict.fromkeys(options))
        self.require(labels)
        taken: Any = self.sketch.entries.get((self.place, name))
        if taken in labels:
            taken = labels[labels.index(taken)]
        elif not (is_open and isinstance(taken, float)):
            taken = labels[0]
        self.made.append(Choice(self.place, name, labels, taken, says, is_open, is_incidental))
        return taken  # type: ignore[no-any-return]

    def pick(self, name: str, options: Mapping[str, Option], says: str = ATTRIBUTE) -> Option:
        """As `choose`, among options that are known by words, and so last when sizes change."""
        return options[self.choose(name, options, says)]

    def require(self, condition: object) -> None:
        if not condition:
            raise Unfit(self.place)


@dataclass
class Site(Chooser):
    """The op at one place. Its form fills in `operands` and `attrs`."""

    kind: str
    want: Want
    make: Callable[[Place, Want], Tensor]
    operands: list[Any] = field(default_factory=list)
    attrs: dict[str, Any] = field(default_factory=dict)
    tensors: int = 0

    @property
    def shape(self) -> Shape:
        return self.want.shape

    @property
    def rank(self) -> int:
        return len(self.want.shape)

    def attr(self, name: str, options: Iterable[Label], is_open: bool = False) -> Label:
        """Choose an attribute, or a setting that PIR holds as a constant operand."""
        chosen = self.attrs[name] = self.choose(name, options, is_open=is_open)
        return chosen

    def axis(self, name: str = "axis", usual: int = -1, extra: int = 0) -> int:
        """Choose an axis, which may be negative. Gives it counted from the front."""
        rank = self.rank + extra
        self.require(rank > 0)
        axes = [usual] * (-rank <= usual < rank) + [*range(rank), *range(-rank, 0)]
        return self.attr(name, axes) % rank

    def tensor(self, shape: Iterable[int] | None = None, **changes: Any) -> Tensor:
        """The op's next tensor. What `changes` does not say is as for the op's own result."""
        sizes = self.shape if shape is None else tuple(shape)
        self.require(all(size > 0 for size in sizes))
        want = self.want._replace(shape=sizes, **(_UNINHERITED | changes))
        self.tensors += 1
        return self.make((*self.place, self.tensors - 1), want)

    def operand(self, shape: Iterable[int] | None = None, **changes: Any) -> Tensor:
        tensor = self.tensor(shape, **changes)
        self.operands.append(tensor.value)
        return tensor

    def weight(self, shape: Iterable[int], **changes: Any) -> Tensor:
        return self.operand(shape, source=WEIGHT, **changes)

    def optional_weight(self, name: str, shape: Iterable[int]) -> None:
        if self.choose(name, ("given", "absent")) == "given":
            self.weight(shape)
        else:
            self.operands.append(None)
            self.tensors += 1

    def channel_axis(self, name: str = "data_format") -> int:
        """Choose the layout, and hand it on to the operands."""
        first, last = ("NCDHW", "NDHWC") if "3d" in self.kind else ("NCHW", "NHWC")
        self.require(self.rank > 1)
        is_last = self.attr(name, [last] * self.want.is_channels_last + [first, last]) == last
        self.want = self.want._replace(is_channels_last=is_last)
        return self.rank - 1 if is_last else 1


class Form(NamedTuple):
    """`fill` asks for the operands. Attributes that it leaves are varied by their signature."""

    fill: Callable[[Site], object]
    takes_integers: bool


FORMS: dict[str, Form] = {}
Fill = TypeVar("Fill", bound=Callable[[Site], object])


def form(kinds: str, takes_integers: bool = False) -> Callable[[Fill], Fill]:
    def register(fill: Fill) -> Fill:
        FORMS.update(dict.fromkeys(kinds.split(), Form(fill, takes_integers)))
        return fill

    return register


def can_make(kind: str) -> bool:
    """Whether a sketch may hold this op. Without a form, its signature has to do.

    Only the lowering puts a `shadow_feed` in a program.
    """
    signature = signature_of(full_name(kind))
    return signature is not None and bool(signature.slots) and kind != "shadow_feed"


def resized(shape: Shape, axis: int, *sizes: int) -> Shape:
    """`shape` with these sizes, or none, in the stead of one axis."""
    return (*shape[:axis], *sizes, *shape[axis + 1 :])
