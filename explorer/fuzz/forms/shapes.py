"""The forms of ops that move elements without changing them."""

from __future__ import annotations

import math
from itertools import combinations, permutations

from explorer.fuzz.site import CONSTANT, WEIGHT, Shape, Site, Unfit, form, resized

_MAX_RANK = 5
# Enough to join more results than any of Paddle's patterns takes.
_COUNTS = (2, 1, 3)


@form("transpose", takes_integers=True)
def transpose(site: Site) -> None:
    rank = site.rank
    site.require(1 < rank <= _MAX_RANK)
    usual = (*range(rank - 2), rank - 1, rank - 2)
    perm = site.attr("perm", [usual, *permutations(range(rank))])
    if site.choose("sign", ("from the front", "as -1"), "{op} names the last axis {}") == "as -1":
        site.attrs["perm"] = [-1 if axis == rank - 1 else axis for axis in perm]
    site.operand([site.shape[perm.index(axis)] for axis in range(rank)], is_channels_last=False)


@form("reshape", takes_integers=True)
def reshape(site: Site) -> None:
    x = site.operand(site.pick("operand", _regrouped(site.shape), "{op} {}")).shape
    shape = site.shape
    if math.prod(x) != math.prod(shape):
        shape = (*shape[:-1], -1)
    spellings = {"every size": shape}
    if shape and -1 not in shape:
        spellings |= {"-1 for the first size": (-1, *shape[1:])}
        spellings |= {"-1 for the last size": (*shape[:-1], -1)}
    if copied := tuple(0 if x[i : i + 1] == (n,) else n for i, n in enumerate(shape)):
        spellings |= {"0 for a size that it keeps": copied} if 0 in copied else {}
    _sizes(site, "shape", site.pick("spelling", spellings, "the `shape` of {op} has {}"))


def _regrouped(shape: Shape) -> dict[str, Shape]:
    """The shapes that a reshape to `shape` may start from."""
    found = {}
    for axis in range(len(shape) - 1):
        joined = (*shape[:axis], shape[axis] * shape[axis + 1], *shape[axis + 2 :])
        found[f"splits axis {axis}"] = joined
    for axis, size in enumerate(shape if len(shape) < _MAX_RANK else ()):
        part = next((n for n in range(2, size) if size % n == 0), 1)
        found[f"joins axes {axis} and {axis + 1}"] = resized(shape, axis, part, size // part)
        found[f"joins axis {axis} to a smaller one"] = resized(shape, axis, size // part, part)
    return found | {
        "reads a vector": (math.prod(shape),),
        "keeps the shape": shape,
        "reverses the sizes": shape[::-1],
        "exchanges the last two sizes": (*shape[:-2], *shape[:-3:-1]),
    }


def _sizes(site: Site, name: str, sizes: Shape) -> None:
    """A setting of whole numbers, which need not be written in the program."""
    says = f"`{name}`{{of}} is {{}}"
    source = site.choose(f"source of {name}", (CONSTANT, WEIGHT)[: 1 + bool(sizes)], says)
    site.attrs[name] = sizes
    if source == WEIGHT:
        made = site.tensor((len(sizes),), dtype="int64", values=sizes, source=WEIGHT, is_fixed=True)
        site.attrs[name] = made.value


@form("flatten", takes_integers=True)
def flatten(site: Site) -> None:
    start = site.axis("start_axis", 1)
    count = site.choose("count", (2, 1, 3), "{op} joins {} axes")
    rank, size = site.rank + count - 1, site.shape[start]
    site.attr("stop_axis", (start + count - 1, start + count - 1 - rank))
    if site.attrs["start_axis"] < 0:
        site.attrs["start_axis"] = start - rank
    part = next((n for n in range(2, size) if size % n == 0), 1)
    parts = (size,) if count == 1 else (part, *(1,) * (count - 2), size // part)
    site.operand(resized(site.shape, start, *parts))


def _axes(site: Site, rank: int, count: int) -> list[int]:
    """Choose some axes. Gives them counted from the front, and in order."""
    options = [*combinations(range(rank), count), *combinations(range(-rank, 0), count)]
    options += [axes[::-1] for axes in options[:3]]
    return sorted(axis % rank for axis in site.attr("axis", options))


@form("squeeze", takes_integers=True)
def squeeze(site: Site) -> None:
    """Paddle passes over an axis whose size is not 1, and takes no axes to mean all that are."""
    counts = {"one axis": 1, "two axes": 2, "no axis": 0, "an axis whose size is not 1": -1}
    count, shape = site.pick("axes", counts, "{op} names {}"), site.shape
    if count < 0:
        _axes(site, site.rank, 1)
    else:
        for axis in _axes(site, site.rank + count, count) or [0]:
            shape = (*shape[:axis], 1, *shape[axis:])
    site.operand(shape)


@form("unsqueeze", takes_integers=True)
def unsqueeze(site: Site) -> None:
    count = site.pick("axes", {"one axis": 1, "two axes": 2}, "{op} adds {}")
    axes = _axes(site, site.rank, count)
    site.operand([size for axis, size in enumerate(site.shape) if axis not in axes])


@form("concat", takes_integers=True)
def concat(site: Site) -> None:
    axis = site.axis(usual=1)
    count, size = site.choose("count", _COUNTS, "{op} joins {}"), site.shape[axis]
    sizes = [max(1, (size + index) // count) for index in range(count)]
    site.operands.append([site.tensor(resized(site.shape, axis, each)).value for each in sizes])


@form("stack", takes_integers=True)
def stack(site: Site) -> None:
    shape = resized(site.shape, site.axis(usual=0))
    count = site.choose("count", _COUNTS, "{op} joins {}")
    site.operands.append([site.tensor(shape).value for _ in range(count)])


@form("add_n")
def add_several(site: Site) -> None:
    count = site.choose("count", _COUNTS, "{op} adds {}")
    items = [site.tensor() for _ in range(count)]
    if len({item.shape for item in items}) > 1:
        raise Unfit
    site.operands.append([item.value for item in items])


@form("split split_with_num", takes_integers=True)
def split(site: Site) -> None:
    axis = site.axis(usual=1)
    size = site.shape[axis]
    if site.kind == "split":
        sections = site.attr("sections", [(size, size), (size, 1), (size, -1), (size,)])
        whole = sum(2 if each < 0 else each for each in sections)
    else:
        whole = size * site.attr("num", _COUNTS)
    site.operand(resized(site.shape, axis, whole))


@form("unbind unstack", takes_integers=True)
def unbind(site: Site) -> None:
    axis = site.axis(usual=0, extra=1)
    site.attrs |= {"num": 2} if site.kind == "unstack" else {}
    site.operand((*site.shape[:axis], 2, *site.shape[axis:]))


@form("slice strided_slice", takes_integers=True)
def slice_(site: Site) -> None:
    drops = site.kind == "slice" and site.choose("drops", (False, True), "{op} drops its axis")
    rank = site.rank + drops
    (axis,) = site.attr("axes", [(each,) for each in (rank - 1, *range(rank)) if each >= 0])
    step = 1 if site.kind == "slice" else site.attr("strides", [(2,), (1,)])[0]
    size = 1 if drops else site.shape[axis] * step
    before = site.choose("before", (1, 0, 2), "{op} leaves out {} at the start")
    after = site.choose("after", (1, 0), "{op} leaves out {} at the end")
    whole = before + size + after
    site.attr("starts", [(before,), (before - whole,)])
    site.attr("ends", [(before + size,), (-after,) if after else (2**31 - 1,)])
    if site.kind == "slice":
        site.attrs |= {"infer_flags": [1], "decrease_axis": [axis] * drops}
    site.operand((*site.shape[:axis], whole, *site.shape[axis + (not drops) :]))


@form("expand", takes_integers=True)
def expand(site: Site) -> None:
    site.require(site.rank)
    shapes = {
        "repeats the last axis": (*site.shape[:-1], 1),
        "repeats the first axis": (1, *site.shape[1:]),
        "adds an axis": site.shape[1:],
        "changes nothing": site.shape,
    }
    site.operand(site.pick("operand", shapes, "{op} {}"))
    _sizes(site, "shape", site.shape)


@form("tile", takes_integers=True)
def tile(site: Site) -> None:
    ones = (1,) * site.rank
    options = [*(resized(ones, axis, 2) for axis in reversed(range(site.rank))), ones, (2,)]
    times = site.attr("repeat_times", options if ones else ())
    times = (*ones[len(times) :], *times)
    site.operand([max(1, size // n) for size, n in zip(site.shape, times, strict=True)])


@form("flip roll", takes_integers=True)
def flip_or_roll(site: Site) -> None:
    axes = _axes(site, site.rank, site.pick("axes", {"one": 1, "two": 2}, "{op} has {} axes"))
    if site.kind == "roll":
        site.attr("shifts", [(shift,) * len(axes) for shift in (1, -1, 2, 0)])
    site.operand()


@form("pad")
def pad(site: Site) -> None:
    """The images' axes are padded by default, so that the op fits before a convolution."""
    site.require(site.rank)
    last = [axis for axis in range(site.rank - 2, site.rank) if axis >= 0]
    places = {"the last axes": last} | {f"axis {axis}": [axis] for axis in range(site.rank)}
    axes = site.pick("axes", places | {"nothing": []}, "{op} pads {}")
    ends = site.pick("ends", {"both ends": (1, 1), "one end": (0, 1)}, "{op} pads {}")
    pairs = [ends if axis in axes else (0, 0) for axis in range(site.rank)]
    site.attrs["paddings"] = [each for pair in pairs for each in pair]
    site.attr("pad_value", (0.0, 1.5), is_open=True)
    site.operand([max(1, size - sum(pair)) for size, pair in zip(site.shape, pairs, strict=True)])


@form("pad3d")
def pad_volume(site: Site) -> None:
    site.require(site.rank == 5)
    site.channel_axis()
    site.attr("mode", ("constant", "reflect", "replicate", "circular"))
    site.attr("paddings", [(1, 1, 1, 1, 0, 0), (0, 1, 1, 0, 0, 0), (1,) * 6, (0,) * 6])
    site.operand()


@form("gather index_select", takes_integers=True)
def gather(site: Site) -> None:
    axis = site.axis(usual=0)
    site.operand(resized(site.shape, axis, 4))
    site.operand((site.shape[axis],), dtype="int64", values="below 4", is_fixed=True)


@form("tril triu", takes_integers=True)
def triangle(site: Site) -> None:
    site.require(site.rank > 1)
    site.attr("diagonal", (0, 1, -1))
    site.operand()


@form("shuffle_channel")
def older_shuffle(site: Site) -> None:
    site.require(site.rank == 4)
    site.attr("group", [count for count in (2, 3, 1) if site.shape[1] % count == 0])
    site.operand()


@form("channel_shuffle")
def shuffle(site: Site) -> None:
    site.require(site.rank == 4)
    channels = site.shape[site.channel_axis()]
    site.attr("groups", [count for count in (2, 3, 1) if channels % count == 0])
    site.operand()
