"""What a model's inputs, outputs, parameters and bit widths must be for anything to work."""

from __future__ import annotations

from collections import Counter

from explorer.errors import ExplorerError
from explorer.ir import Graph, Op
from explorer.ir.traits import INPUT_OPS, OUTPUT_OPS, PARAMETER
from explorer.limits import MAX_RANK


def require_sound_ends(graph: Graph) -> None:
    """Only for the user's own program. In one that a pass left, such a fault is a finding."""
    names: Counter[str] = Counter()
    for op in graph:
        if problem := _problem(op) or _odd_width(op):
            raise ExplorerError(f"{op.label} is malformed: {problem}. Export it again")
        if op.name in INPUT_OPS:
            names[op.attrs["name"]] += 1
    if repeated := [name for name, count in names.items() if count > 1]:
        raise ExplorerError(f"several inputs are called {repeated[0]!r}. Give each its own name")


def _odd_width(op: Op) -> str | None:
    """Two is raised to this power wherever a quantiser is read."""
    bits = op.attrs.get("bit_length", op.attrs.get("quant_bits"))
    for width in bits if isinstance(bits, list) else [bits]:
        if isinstance(width, int) and not 0 <= width <= 64:
            return f"it quantises to {width} bits"
    return None


def _problem(op: Op) -> str | None:
    is_input, is_output = op.name in INPUT_OPS, op.name in OUTPUT_OPS
    if (is_input or is_output) and op.block.parent is not None:
        return f"it stands inside {op.block.parent.label}"
    if is_output and op.operand(0).type is None:
        return "it fetches a result that does not exist"
    if is_output and not op.is_unused:
        return "another op reads its result"
    if not (is_input or op.name == PARAMETER):
        return None
    if op.inputs or op.blocks:
        return "it has operands"
    shape = op.output.shape or ()
    if len(shape) > MAX_RANK:
        return f"it has {len(shape)} axes, over the limit of {MAX_RANK}"
    if not all(-1 <= size < 2**63 for size in shape):
        return f"its shape is {list(shape)}, and a size is 0 or more, or -1 for any"
    if op.output.type is None and op.output.use_count:
        return "it has no type"
    return None


def fetch_unread_results(graph: Graph) -> None:
    """A program that was not exported has no fetch. Its outputs are what nothing else reads."""
    if graph.fetches:
        return
    ends = [op for op in graph.block if op.inputs and op.is_unused]
    many = ("builtin.split", "pd_op.if", "pd_op.while")
    values = [value for op in ends for value in (op.outputs if op.name in many else op.outputs[:1])]
    for column, value in enumerate(value for value in values if value.shape is not None):
        attrs = {"name": f"output_{column}", "col": column}
        graph.insert(graph.new_op("pd_op.fetch", [value], attrs, [value.type], graph.block))
