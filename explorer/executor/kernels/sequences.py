"""The older recurrent ops. Paddle cuts their rows into sequences, but here they are one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from explorer.executor.kernels.activations import relu, sigmoid
from explorer.executor.kernels.int8 import as_real, stored, weight_levels
from explorer.executor.kernels.operands import require
from explorer.executor.registry import Arithmetic, kernel, one_of, refuse_unless
from explorer.ir import Array

Function: TypeAlias = Callable[[Array], Array]


def _unchanged(x: Array) -> Array:
    return x


_ACTIVATIONS: dict[str, Function] = {
    "identity": _unchanged,
    "relu": relu,
    "sigmoid": sigmoid,
    "tanh": np.tanh,
}


def _activation(name: str) -> Function:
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


def _gru(
    x: Array,
    h0: Array | None,
    weight: Array,
    activations: Sequence[str],
    is_reverse: bool,
    origin_mode: bool,
    kept: Function = _unchanged,
) -> Array:
    """Whatever its shape says, `weight` holds the gates' matrix and then the candidate's."""
    size = _size(x, weight, 3)
    gates, candidates = _gru_matrices(weight)
    gate, squash = map(_activation, activations)
    hidden, out = kept(_initial(h0, x, size)), np.empty((len(x), size), x.dtype)
    for time in range(len(x))[:: -1 if is_reverse else 1]:
        update, reset = np.split(gate(x[time, :-size] + hidden @ gates), 2)
        candidate = squash(x[time, -size:] + kept(reset * hidden) @ candidates)
        keep = update if origin_mode else 1 - update
        out[time] = hidden = kept(keep * hidden + (1 - keep) * candidate)
    return out


def _gru_matrices(weight: Array) -> list[Array]:
    size = len(weight)
    return [each.reshape(size, -1) for each in np.split(weight.ravel(), [2 * size**2])]


def _lstm(
    x: Array,
    states: Sequence[Array | None],
    weight: Array,
    bias: Array,
    activations: Sequence[str],
    use_peepholes: bool,
    is_reverse: bool,
    kept: Function = _unchanged,
) -> tuple[Array, Array]:
    """With peepholes, `bias` goes on with the weights through which the gates see the cell."""
    size = _size(x, weight, 4)
    gate, squash, propose = map(_activation, activations)
    x, rest = x + bias.ravel()[: 4 * size], bias.ravel()[4 * size :]
    peep = rest.reshape(3, size) if use_peepholes else np.zeros(3, x.dtype)
    hidden, cell = kept(_initial(states[0], x, size)), _initial(states[1], x, size)
    hiddens, cells = np.empty((2, len(x), size), x.dtype)
    for time in range(len(x))[:: -1 if is_reverse else 1]:
        candidate, admit, keep, emit = np.split(x[time] + hidden @ weight, 4)
        admitted = gate(admit + peep[0] * cell) * propose(candidate)
        cells[time] = cell = gate(keep + peep[1] * cell) * cell + admitted
        hiddens[time] = hidden = kept(gate(emit + peep[2] * cell) * squash(cell))
    return hiddens, cells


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
    x = x if bias is None else x + bias.ravel()
    out = _gru(x, h0, weight, (gate_activation, activation), is_reverse, origin_mode)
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
    activations = gate_activation, cell_activation, candidate_activation
    return _lstm(x, (h0, c0), weight, bias, activations, use_peepholes, is_reverse)


class _Levels(NamedTuple):
    """In int8, the input and the hidden state share one uint8 grid."""

    scale: float
    shift: float
    columns: Array
    arithmetic: Arithmetic

    def real(self, levels: Array) -> Array:
        return np.asarray((as_real(levels, self.arithmetic) - self.shift) / self.scale)

    def kept(self, state: Array) -> Array:
        return self.real(stored(state * self.scale + self.shift, "uint8", self.arithmetic))

    def weight(self, matrix: Array) -> Array:
        """The input's matrix and the state's share one scale for each column."""
        levels, factors = weight_levels(matrix, self.columns.ravel().tolist(), 1, self.arithmetic)
        return np.asarray(levels / factors)


@kernel("int8_gru")
def int8_gru(
    x: Array,
    h0: Array | None,
    weight_x: Array,
    weight_h: Array,
    bias: Array | None,
    scales: Array,
    *,
    activation: str = "tanh",
    gate_activation: str = "sigmoid",
    is_reverse: bool = False,
    origin_mode: bool = False,
    scale_data: float,
    shift_data: float,
    arithmetic: Arithmetic,
) -> Array:
    grid = _Levels(scale_data, shift_data, scales, arithmetic)
    x = grid.real(x) @ grid.weight(weight_x)
    x = x if bias is None else x + bias.ravel()
    by_column = grid.weight(np.hstack(_gru_matrices(weight_h)))
    packed = np.concatenate([each.ravel() for each in np.hsplit(by_column, [2 * len(weight_h)])])
    weight, activations = packed.reshape(weight_h.shape), (gate_activation, activation)
    return _gru(x, h0, weight, activations, is_reverse, origin_mode, grid.kept)


@kernel("int8_lstm")
def int8_lstm(
    x: Array,
    h0: Array | None,
    c0: Array | None,
    weight_x: Array,
    weight_h: Array,
    bias: Array,
    scales: Array,
    *,
    use_peepholes: bool = True,
    is_reverse: bool = False,
    gate_activation: str = "sigmoid",
    cell_activation: str = "tanh",
    candidate_activation: str = "tanh",
    scale_data: float,
    shift_data: float,
    arithmetic: Arithmetic,
) -> tuple[Array, Array]:
    # Paddle puts the weights' gates in oneDNN's order, but leaves their scales as they were.
    columns = scales.reshape(4, -1)[[2, 0, 1, 3]]
    grid = _Levels(scale_data, shift_data, columns, arithmetic)
    x, weight = grid.real(x) @ grid.weight(weight_x), grid.weight(weight_h)
    activations = gate_activation, cell_activation, candidate_activation
    return _lstm(x, (h0, c0), weight, bias, activations, use_peepholes, is_reverse, grid.kept)
