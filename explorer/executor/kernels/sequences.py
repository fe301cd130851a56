"""The older recurrent ops. Paddle cuts their rows into sequences; here the rows are one sequence."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from explorer.executor.kernels.activations import relu, sigmoid
from explorer.executor.kernels.operands import require
from explorer.executor.registry import kernel, one_of, refuse_unless
from explorer.ir import Array

_ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "identity": lambda x: x,
    "relu": relu,
    "sigmoid": sigmoid,
    "tanh": np.tanh,
}


def _activation(name: str) -> Callable[[Array], Array]:
    one_of("activation", name, *_ACTIVATIONS)
    return _ACTIVATIONS[name]


def _initial(state: Array | None, x: Array, size: int) -> Array:
    if state is None:
        return np.zeros(size, x.dtype)
    refuse_unless(state.size == size, "a first state for several sequences")
    return state.ravel()


def _size(x: Array, weight: Array, gates: int) -> int:
    size = len(weight)
    fits = x.ndim == 2 and x.shape[1] == weight.shape[1] == gates * size
    require(fits, f"its input and its weight must each have {gates * size} columns")
    return size


@kernel("gru")
def gru(
    x: Array,
    h0: Array | None,
    weight: Array,
    bias: Array | None,
    *,
    activation: str = "tanh",
    gate_activation: str = "sigmoid",
    is_reverse: bool = False,
    origin_mode: bool = False,
) -> tuple[None, None, None, Array]:
    """Whatever its shape says, `weight` holds the gates' matrix and then the candidate's."""
    size = _size(x, weight, 3)
    gates, candidates = (each.reshape(size, -1) for each in np.split(weight.ravel(), [2 * size**2]))
    gate, squash = _activation(gate_activation), _activation(activation)
    x = x if bias is None else x + bias.ravel()
    hidden, out = _initial(h0, x, size), np.empty((len(x), size), x.dtype)
    for time in range(len(x))[:: -1 if is_reverse else 1]:
        update, reset = np.split(gate(x[time, :-size] + hidden @ gates), 2)
        candidate = squash(x[time, -size:] + (reset * hidden) @ candidates)
        keep = update if origin_mode else 1 - update
        out[time] = hidden = keep * hidden + (1 - keep) * candidate
    return None, None, None, out


@kernel("lstm")
def lstm(
    x: Array,
    h0: Array | None,
    c0: Array | None,
    weight: Array,
    bias: Array,
    *,
    use_peepholes: bool = True,
    is_reverse: bool = False,
    gate_activation: str = "sigmoid",
    cell_activation: str = "tanh",
    candidate_activation: str = "tanh",
) -> tuple[Array, Array]:
    """With peepholes, `bias` goes on with the weights through which the gates see the cell."""
    size = _size(x, weight, 4)
    gate, squash, propose = map(
        _activation, (gate_activation, cell_activation, candidate_activation)
    )
    x, rest = x + bias.ravel()[: 4 * size], bias.ravel()[4 * size :]
    peep = rest.reshape(3, size) if use_peepholes else np.zeros(3, x.dtype)
    hidden, cell = _initial(h0, x, size), _initial(c0, x, size)
    hiddens, cells = np.empty((2, len(x), size), x.dtype)
    for time in range(len(x))[:: -1 if is_reverse else 1]:
        candidate, admit, keep, emit = np.split(x[time] + hidden @ weight, 4)
        admitted = gate(admit + peep[0] * cell) * propose(candidate)
        cells[time] = cell = gate(keep + peep[1] * cell) * cell + admitted
        hiddens[time] = hidden = gate(emit + peep[2] * cell) * squash(cell)
    return hiddens, cells
