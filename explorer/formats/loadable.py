"""Why Paddle 3.3.1 will not be able to use a saved graph."""

from __future__ import annotations

from pathlib import Path

from explorer.formats.pir_codec import compress_name
from explorer.ir import Graph, Op
from explorer.ir.legacy import is_legacy
from explorer.ir.traits import PARAMETER, SHADOW_OUTPUT

_AS_GIVEN = "For Paddle, save the model as it was before the passes: trace.model."


class SaveWarning(UserWarning):
    """The file was written and the explorer can load it, but it is of no use to Paddle."""


def warning_for(graph: Graph, program: Path) -> str | None:
    """What the user should know, now that `graph` is saved as `program`."""
    if graph.missing_weights:
        return (
            f"{program.name} has no weights, so Paddle will fail on it or give nonsense. Load the "
            "model with its .pdiparams file, and save it again."
        )
    if obstacle := _obstacle(graph):
        return f"Paddle will not be able to load {program.name}: {obstacle}"
    if program.name.lower().endswith(".pdmodel.json"):
        return (
            f"This graph has PIR ops, so it was saved as {program.name}. For a .pdmodel file, "
            "save the legacy model as it was before the passes: trace.model."
        )
    return None


def _obstacle(graph: Graph) -> str | None:
    if is_legacy(graph):
        return None
    # Paddle's reader knows only the dialects that have a number.
    if op := next((op for op in graph if compress_name(op.name) == op.name), None):
        dialect = op.name.partition(".")[0]
        return f"it cannot read {dialect} ops, such as {op.label}. {_AS_GIVEN}"
    if op := next((op for op in graph.find(PARAMETER) if op.block.parent), None):
        return f"it reads weights only into the top block, and {op.label} is in a loop or a branch."
    if op := next((op for op in graph.fetches if op.name == SHADOW_OUTPUT), None):
        return f"it will find no outputs, as {op.label} has taken the place of a fetch. {_AS_GIVEN}"
    if op := next((op for op in graph if _is_quantised_weight(op, graph)), None):
        return (
            f"on a PIR file, its predictor fails at int8 weights such as {op.output.label}. "
            "It does run them in a .pdmodel file, so start from that form of the model."
        )
    return None


def _is_quantised_weight(op: Op, graph: Graph) -> bool:
    if op.name != PARAMETER or graph.weights[op.attrs["parameter_name"]].dtype != "int8":
        return False
    is_dequantised = any(user.base_kind == "dequantize_linear" for user in op.output.users)
    return is_dequantised or op.output.id in graph.scales
