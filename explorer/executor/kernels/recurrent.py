"""Recurrent layers: Paddle's one op for LSTM, GRU and plain cells."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from explorer.executor.kernels.activations import relu, sigmoid
from explorer.executor.kernels.linear import matmul
from explorer.executor.kernels.operands import require
from explorer.executor.registry import SPARE_BYTES, kernel, one_of, refuse_unless
from explorer.ir import Array

# From the projected input, the projected hidden state and the states, to the next states.
Cell = Callable[[Array, Array, list[Array]], list[Array]]


def _lstm(given: Array, recalled: Array, states: list[Array]) -> list[Array]:
    admit, keep, candidate, emit = np.split(given + recalled, 4, -1)
    memory = sigmoid(keep) * states[1] + sigmoid(admit) * np.tanh(candidate)
    return [sigmoid(emit) * np.tanh(memory), memory]


def _gru(given: Array, recalled: Array, states: list[Array]) -> list[Array]:
    reset, keep, _ = np.split(sigmoid(given + recalled), 3, -1)
    size = reset.shape[-1]
    candidate = np.tanh(given[:, -size:] + reset * recalled[:, -size:])
    return [keep * states[0] + (1 - keep) * candidate]


_CELLS: dict[str, Cell] = {
    "LSTM": _lstm,
    "GRU": _gru,
    "RNN_TANH": lambda given, recalled, _: [np.tanh(given + recalled)],
    "RNN_RELU": lambda given, recalled, _: [relu(given + recalled)],
}


def _sweep(
    cell: Cell, x: Array, live: Array, states: list[Array], weights: list[Array], backwards: bool
) -> tuple[Array, list[Array]]:
    """One layer in one direction. Past a sequence's end, its state waits and its output is 0."""
    input_weight, hidden_weight, input_bias, hidden_bias = weights
    given = matmul(x, input_weight, transpose_y=True) + input_bias
    out = np.zeros((len(x), *states[0].shape), x.dtype)
    for time in range(len(x))[:: -1 if backwards else 1]:
        stepped = cell(given[time], states[0] @ hidden_weight.T + hidden_bias, states)
        states = [np.where(live[time], *pair) for pair in zip(stepped, states, strict=True)]
        out[time] = np.where(live[time], states[0], 0)
    return out, states


@kernel("rnn", spare=[SPARE_BYTES])
def rnn(
    x: Array,
    initial: list[Array],
    weights: list[Array],
    lengths: Array | None = None,
    dropout_state: Array | None = None,
    *,
    dropout_prob: float = 0.0,
    is_bidirec: bool = False,
    input_size: int = 10,
    hidden_size: int = 100,
    num_layers: int = 1,
    mode: str = "RNN_TANH",
    seed: int = 0,
    is_test: bool = False,
) -> tuple[Array, None, list[Array]]:
    """`x` is time-major. `weights` holds every sweep's two matrices, then every sweep's biases."""
    one_of("mode", mode, *_CELLS)
    refuse_unless(is_test or not dropout_prob, "rnn with dropout in training mode")
    directions = 2 if is_bidirec else 1
    sweeps = num_layers * directions
    require(len(weights) == 4 * sweeps, f"{len(weights)} weights do not fit {sweeps} sweeps")
    live = np.arange(len(x))[:, None, None] < (len(x) if lengths is None else lengths[:, None])
    finals = []
    for first in range(0, sweeps, directions):
        outputs = []
        for i in range(first, first + directions):
            own = [weights[2 * (i + skip) + which] for skip in (0, sweeps) for which in (0, 1)]
            out, final = _sweep(_CELLS[mode], x, live, [s[i] for s in initial], own, i > first)
            outputs.append(out)
            finals.append(final)
        x = np.concatenate(outputs, -1)
    return x, None, [np.stack(states) for states in zip(*finals, strict=True)]
