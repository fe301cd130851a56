"""What goes into a legacy model's two files."""

from __future__ import annotations

import numpy as np

from explorer.formats.legacy.reader import read_legacy_program
from explorer.formats.legacy.writer import write_legacy_program
from explorer.ir import Array, Graph, OpState, TensorType, Type


def legacy_program(graph: Graph) -> bytes:
    """The model's own bytes while the graph is still that, since ours can hold no control flow."""
    content = graph.origin.legacy_program
    if content and _spelt_out(read_legacy_program(content, graph.name)[0]) == _spelt_out(graph):
        return content
    return write_legacy_program(graph)


def legacy_weights(graph: Graph, program: bytes) -> dict[str, Array]:
    """The weights file must also hold the variables that no op reads."""
    known = {**graph.origin.unread_weights, **graph.weights}
    _, declared = read_legacy_program(program, graph.name)
    return {name: known[name] if name in known else _zeros(declared[name]) for name in declared}


def _spelt_out(graph: Graph) -> list[tuple[OpState, str]]:
    # As text, a NaN equals itself.
    return [(OpState.of(op)._replace(attrs={}), repr(sorted(op.attrs.items()))) for op in graph]


def _zeros(declared: Type) -> Array:
    type_ = declared if isinstance(declared, TensorType) else TensorType("float32", (1,))
    return np.zeros([max(size, 1) for size in type_.shape], type_.dtype)
