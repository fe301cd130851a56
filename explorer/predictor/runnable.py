"""Whether a model can be handed to the predictor."""

from __future__ import annotations

from explorer.errors import ExplorerError
from explorer.ir import Graph
from explorer.replay.requests import require_weights
from explorer.replay.states import require_loadable


def runnable(graph: Graph) -> Graph:
    require_weights(graph)
    require_loadable(graph)
    if narrow := [name for name, value in graph.inputs.items() if value.dtype == "bfloat16"]:
        raise ExplorerError(
            f"Cannot run {graph.name} in the predictor: Python cannot feed it the bfloat16 input "
            f"{narrow[0]!r}. Export the model with a float32 input and a cast."
        )
    return graph
