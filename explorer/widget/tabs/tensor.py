"""The Tensor tab: any value's elements, and where the two sides of a step differ.

Whatever reads a tensor is a job, since it may run the model, and none of it goes into an export.
"""

from __future__ import annotations

import re
from base64 import b64encode
from collections.abc import Iterator, Sequence

import numpy as np

from explorer.analysis.statistics import Pause, spread_of, summarise
from explorer.analysis.tensors.elements import full_text, npy_piece, page, plain_dtype, short_text
from explorer.analysis.tensors.layout import channel_axis
from explorer.errors import ExplorerError
from explorer.executor.weights import scale_to_apply
from explorer.ir import Array, Graph, Value
from explorer.progress import Progress
from explorer.widget import details
from explorer.widget.session import Json, Session, Tab
from explorer.widget.tabs.tensor_difference import comparison, difference
from explorer.widget.tabs.tensor_sources import open_source

_MOST_BARS = 64
_MOST_CELLS = 2000
_MOST_OFFERED = 16
# A file goes in pieces, so that neither the kernel nor the page stops for long.
_PIECE_BYTES = 2 * 2**20


def tensor(session: Session, value: int, positions: Sequence[int]) -> Json:
    """What the graph says of a value, at the first of `positions` where it exists."""
    for position in positions:
        graph = session.graph_at(position)
        if found := graph.values_by_id.get(value):
            return {
                **details.describe_value(found, graph),
                "position": session.cursor.position,
                "producerLabel": found.op and found.op.label,
                "channelAxis": channel_axis(found),
                "notes": list(_as_read(found, graph)),
            }
    raise ExplorerError(f"There is no value %{value} at this step.")


def _as_read(value: Value, graph: Graph) -> Iterator[str]:
    """The tab shows a value as it is made, which is not always what an op reads."""
    if any(scale_to_apply(graph, user, value) for user in value.users):
        yield "These are the stored levels. Ops read them through the recorded scale."
    if writer := next((user for user in value.users if user.overwritten is value), None):
        yield f"These are the values before {writer.label} overwrites them in place."


def step_tensors(session: Session, step: int) -> Json:
    """Some to start from: those of the ops that the step leaves, or the model's own with none."""
    if not session.trace.steps:
        graph = session.graph_at(0)
        ends = [*graph.inputs.values(), *(op.inputs[0] for op in graph.fetches)]
        return _offer(ends, 0)
    effect = session.step(step).rewrite.edit.effect()
    remaining = [*effect.added, *effect.changed, *effect.redirected]
    position = step + bool(remaining)
    ops = map(session.graph_at(position).ops_by_id.__getitem__, remaining or effect.removed)
    return _offer([value for op in ops for value in (*op.inputs, *op.outputs)], position)


def _offer(values: Sequence[Value | None], position: int) -> Json:
    typed = [value for value in dict.fromkeys(values) if value and value.type is not None]
    offered = [
        {"id": value.id, "label": value.label, "producerLabel": value.op and value.op.label}
        for value in typed[:_MOST_OFFERED]
    ]
    return {"position": position, "values": offered}


def tensor_summary(session: Session, progress: Progress, source: Json) -> Json:
    progress(0, "Computing the tensor")
    pause = _pause(progress)
    array, about = open_source(session, source, pause)
    if array is None:
        return about
    statistics = summarise([array], pause)
    bars = min(_MOST_BARS, max(8, array.size // 4))
    return {
        **about,
        "shape": array.shape,
        "dtype": array.dtype.name,
        "savedAs": plain_dtype(array.dtype).name,
        "statistics": statistics,
        "spread": statistics and spread_of(array, statistics, bars, pause),
    }


def tensor_page(
    session: Session,
    progress: Progress,
    source: Json,
    start: Sequence[int],
    axes: Sequence[int],
    size: Sequence[int],
) -> Json:
    """Each cell is its short text and its full one."""
    array = _array(session, progress, source)
    is_inside = len(start) == array.ndim and all(
        map(range.__contains__, map(range, array.shape), start)
    )
    if not is_inside or not 0 < np.prod(size) <= _MOST_CELLS:
        raise ExplorerError(f"There is no page at {list(start)} in the shape {list(array.shape)}.")
    rows = page(array, start, axes, size)
    return {"rows": [[(short_text(each), full_text(each)) for each in row] for row in rows]}


def tensor_file(session: Session, progress: Progress, source: Json, label: str, start: int) -> Json:
    """A piece of the .npy file. `next` is the `start` of the one after it, if there is one."""
    array = _array(session, progress, source)
    content, stop = npy_piece(array, start, _PIECE_BYTES)
    stem = re.sub(r"[^\w.-]+", "_", f"{session.trace.name[:40]}-{label[:120]}").strip("_.")
    return {
        "name": f"{stem}.npy",
        "base64": b64encode(content).decode(),
        "next": stop if stop < array.size else None,
    }


def _array(session: Session, progress: Progress, source: Json) -> Array:
    array, about = open_source(session, source, _pause(progress))
    if array is None:
        raise ExplorerError(about["absence"])
    return array


def _pause(progress: Progress) -> Pause:
    return lambda share: progress(share, "Reading the tensor")


TAB = Tab(
    "Tensor",
    {
        "tensor": tensor,
        "step_tensors": step_tensors,
        "comparison": comparison,
        "loop_variables": details.loop_variables,
    },
    {
        "tensor_summary": tensor_summary,
        "tensor_page": tensor_page,
        "tensor_file": tensor_file,
        "tensor_difference": difference,
        "statistics": details.statistics,
    },
    details.loop_variable_requests,
)
