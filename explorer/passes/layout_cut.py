"""Which ops Paddle moves to the NHWC layout: those that want it, and any that save a transpose."""

from __future__ import annotations

from collections import defaultdict, deque
from fractions import Fraction
from math import inf
from typing import TypeAlias

from explorer.ir import Op, Value, VectorType
from explorer.ir.attrs import as_float32
from explorer.ir.traits import COMBINE, OUTPUT_OPS

Node: TypeAlias = Op | Value

# These work in any layout. No other op moves unless it wants to, not even a conv2d or a relu.
_FOLLOWERS = (
    COMBINE,
    *(f"pd_op.{k}" for k in ["add", "assign", "concat", "multiply", "silu", "swish"]),
)
_SMALL_IMAGE = 64 * 64


def wants_nhwc(op: Op) -> bool:
    return op.attrs.get("data_format") == "NCHW" and _is_faster_in_nhwc(op)


def _is_faster_in_nhwc(op: Op) -> bool:
    """Paddle's choice comes from timings on a GPU, but a CPU's predictor follows it too."""
    if op.name == "pd_op.conv2d_transpose":
        return op.operand(0).dtype == "float16"
    window = op.operand(1).op if op.name == "pd_op.pool2d" else None
    if window is None or window.name != "pd_op.full_int_array":
        return False
    size, *others = window.attrs["value"]
    if size <= 2 or any(other != size for other in others):
        return False
    # Paddle computes with the -1 of a dynamic size as if it were a number.
    _, channels, height, width = op.operand(0).shape or (0, 0, 0, 0)
    if op.attrs["data_format"] == "NHWC":
        height, width, channels = channels, height, width
    is_small = height * width <= _SMALL_IMAGE
    if op.attrs["pooling_type"] == "max":
        return bool(size <= 3 if is_small else channels > 16 or size <= 5)
    if not is_small:
        return bool(channels < 64 or size < 7)
    by_channels = {16: size >= 7, 32: size <= 7, 64: size >= 5, 128: size < 7}
    return next((wants for most, wants in by_channels.items() if channels <= most), True)


def images_read(op: Op) -> list[Value]:
    """The operands that change their layout with `op`."""
    has_settings = op.kind in ("pool2d", "concat")
    return [value for value in (op.inputs[:1] if has_settings else op.inputs) if value]


def nodes_to_move(seed: Op) -> set[Node]:
    """The NHWC side of the cheapest cut between the ops that want NHWC and those that must stay.

    An edge costs the transpose that it would need, and a value's readers share one.
    """
    free = _free_nodes(seed)
    room: dict[object, dict[object, Fraction | float]] = defaultdict(lambda: defaultdict(int))
    for node in free:
        if isinstance(node, Op):
            for value in dict.fromkeys(images_read(node)):
                # Paddle's shares are float32, and their rounding decides between equal cuts.
                cost = inf if _is_list(value) else Fraction(as_float32(1 / value.use_count))
                room[value if value in free else "NCHW"][node] += cost
            room[node]["NHWC"] = inf if wants_nhwc(node) else 0
        elif _must_stay(node):
            room["NCHW"][node] = inf
        else:
            room[node.op if node.op in free else "NCHW"][node] = inf if _is_list(node) else 1
    while "NHWC" in (reached := _reach(room)):
        path, end = [], "NHWC"
        while end != "NCHW":
            path.append((reached[end], end))
            end = reached[end]  # type: ignore[assignment]
        flow = min(room[first][second] for first, second in path)
        for first, second in path:
            room[first][second] -= flow
            room[second][first] += flow
    return {node for node in free if node not in reached}


def _must_stay(value: Value) -> bool:
    """The model's inputs, weights and outputs keep their layout."""
    is_source = value.op is None or not value.op.inputs
    return is_source or any(user.name in OUTPUT_OPS for user in value.users)


def _reach(room: dict[object, dict[object, Fraction | float]]) -> dict[object, object]:
    """Each node that more flow can get to, with the node before it."""
    reached: dict[object, object] = {"NCHW": None}
    pending: deque[object] = deque(["NCHW"])
    while pending:
        node = pending.popleft()
        for following, left in room[node].items():
            if left > 0 and following not in reached:
                reached[following] = node
                pending.append(following)
    return reached


def _free_nodes(seed: Op) -> dict[Node, None]:
    """The ops and images that are connected with `seed` and could have either layout."""
    seen: dict[Node, None] = {seed: None}
    pending: deque[Node] = deque([seed])
    while pending:
        node = pending.popleft()
        near: list[Node]
        if isinstance(node, Op):
            near = [value for value in (*images_read(node), *node.outputs) if _is_image(value)]
        else:
            ops = (op for op in (node.op, *node.users) if op and op.block is seed.block)
            near = [op for op in ops if _can_move(op)]
        pending += [each for each in dict.fromkeys(near) if each not in seen]
        seen |= dict.fromkeys(near)
    return {
        node: None
        for node in seen
        if isinstance(node, Value) or all(map(_is_image, (*images_read(node), *node.outputs)))
    }


def _can_move(op: Op) -> bool:
    if op.name == "pd_op.add":
        return len(op.operand(0).shape or ()) == len(op.operand(1).shape or ())
    if op.name == "pd_op.pool2d" and op.attrs["data_format"] == "NHWC":
        # Paddle may move any pool that is not in its faster layout, and takes it to be in NCHW.
        return not _is_faster_in_nhwc(op)
    return op.name in _FOLLOWERS or wants_nhwc(op)


def _is_list(value: Value) -> bool:
    return isinstance(value.type, VectorType)


def _is_image(value: Value) -> bool:
    if _is_list(value):
        first = value.op.inputs[0] if value.op and value.op.name == COMBINE else None
        return first is not None and _is_image(first)
    return len(value.shape or ()) == 4
