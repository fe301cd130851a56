"""The attention and the rotary position embedding that Paddle's GPU passes make."""

from __future__ import annotations

import numpy as np

from explorer.executor.kernels.activations import softmax
from explorer.executor.kernels.gpu_operands import read_as, rows_at
from explorer.executor.kernels.linear import matmul_with_flatten
from explorer.executor.kernels.operands import require, require_room
from explorer.executor.registry import Index, kernel, one_of, refuse_unless
from explorer.ir import Array


def _mask_as_read(mask: Array, batch: int, heads: int, length: int) -> Array:
    """The kernel guesses the mask's layout from its number of values, and not from its shape."""
    is_per_sample, is_square = mask.size == batch * length, mask.size == length * length
    if is_per_sample and is_square:
        # Both guesses are applied in turn, which leaves the first row everywhere.
        return read_as(mask, [length], "mask")
    if is_per_sample:
        return mask.reshape(batch, 1, 1, length)
    if is_square:
        return mask.reshape(length, length)
    return read_as(mask, [batch, heads, length, length], "mask")


@kernel("multihead_matmul")
def multihead_matmul(
    x: Array,
    weight: Array,
    bias: Array,
    mask: Array | None = None,
    *,
    transpose_q: bool = False,
    transpose_k: bool = True,
    transpose_v: bool = False,
    alpha: float = 1.0,
    head_number: int = 1,
) -> Array:
    """`weight` is [input, 3, heads * size], for the queries, the keys and the values.

    The GPU kernel reads none of the `transpose_` flags, and Paddle's own patterns disagree on them.
    """
    require(x.ndim == 3, "the input is not [batch, length, width]")
    require(weight.ndim == 3 and weight.shape[1] == 3, "the weight is not [input, 3, output]")
    (batch, length, _), width = x.shape, weight.shape[2]
    require(
        head_number > 0 and width % head_number == 0,
        f"{width} columns do not make {head_number} heads",
    )
    require_room((batch, head_number, length, length), x.dtype)
    projected = matmul_with_flatten(x, weight, x_num_col_dims=2) + read_as(bias, [3, width], "bias")
    split = projected.reshape(batch, length, 3, head_number, width // head_number)
    queries, keys, values = split.transpose(2, 0, 3, 1, 4)
    scores = queries @ keys.mT * alpha
    if mask is not None:
        scores += _mask_as_read(mask, batch, head_number, length)
    out: Array = softmax(scores) @ values
    return out.transpose(0, 2, 1, 3).reshape(batch, length, width)


@kernel("flash_attn")
def flash_attention(
    queries: Array,
    keys: Array,
    values: Array,
    seed: Array | None = None,
    mask: Array | None = None,
    *,
    dropout: float = 0.0,
    causal: bool = False,
    return_softmax: bool = False,
    is_test: bool = False,
    rng_name: str = "",
) -> Array:
    """Each is [batch, length, heads, size]. `seed` and `rng_name` serve only the dropout."""
    refuse_unless(is_test or dropout == 0, "flash_attn with dropout in training mode")
    one_of("return_softmax", return_softmax, False)
    (batch, length, heads, size), shared = queries.shape, keys.shape[2]
    require(heads % shared == 0, f"{heads} heads cannot share {shared} heads of keys")
    require_room((batch, heads, length, keys.shape[1]), queries.dtype)
    keys, values = (each.repeat(heads // shared, 2).swapaxes(1, 2) for each in (keys, values))
    scores = queries.swapaxes(1, 2) @ keys.mT * size**-0.5
    if mask is not None:
        refuse_unless(not causal, "a mask together with causal=True")
        is_whole = mask.ndim == 4 and (len(mask), *mask.shape[2:]) == (batch, *scores.shape[2:])
        refuse_unless(is_whole, "a mask that is broadcast other than over the heads")
        scores += mask
    if causal:
        refuse_unless(length == keys.shape[2], "causal=True with more or fewer keys than queries")
        scores = np.where(np.tri(length, dtype=bool), scores, -np.inf)
    out: Array = softmax(scores) @ values
    return out.swapaxes(1, 2)


@kernel("fused_rotary_position_embedding")
def rotary_embedding(
    queries: Array,
    keys: Array | None = None,
    values: Array | None = None,
    sin: Array | None = None,
    cos: Array | None = None,
    positions: Index | None = None,
    *,
    use_neox_rotary_style: bool = True,
    time_major: bool = False,
    rotary_emb_base: float = 10000.0,
) -> tuple[Array | None, ...]:
    """Each is [batch, length, heads, size], or with `time_major`, [length, batch, heads, size]."""
    require(queries.ndim == 4, "the queries do not have four dimensions")
    batch, length = queries.shape[1::-1] if time_major else queries.shape[:2]
    size = queries.shape[3]
    require(size % 2 == 0, f"heads of {size} values cannot be paired")
    if positions is not None:
        problem = f"positions of shape {list(positions.shape)} do not fit {[batch, length]}"
        require(positions.shape == (batch, length), problem)
    if sin is None or cos is None:
        places = np.arange(length)[None] if positions is None else positions
        angles = places[..., None] * rotary_emb_base ** (np.arange(size) // 2 * -2 / size)
        waves = [wave(angles).astype(queries.dtype) for wave in (np.sin, np.cos)]
    else:
        require(sin.shape == cos.shape, "the sines and the cosines differ in shape")
        waves = [_looked_up(table, positions, length, size) for table in (sin, cos)]
    sin, cos = ((each.swapaxes(0, 1) if time_major else each)[:, :, None] for each in waves)

    def turned(x: Array) -> Array:
        refuse_unless(
            (*x.shape[:2], *x.shape[3:]) == (*queries.shape[:2], size),
            "keys or values that differ from the queries in more than their number of heads",
        )
        return np.asarray(x * cos + _quarter_turn(x, use_neox_rotary_style) * sin)

    return tuple(None if each is None else turned(each) for each in (queries, keys, values))


def _looked_up(table: Array, positions: Array | None, length: int, size: int) -> Array:
    """The table's rows as [batch or 1, length, size]."""
    is_table = table.ndim == 2 or (table.ndim == 4 and table.shape[::2] == (1, 1))
    require(is_table, f"a table of shape {list(table.shape)} does not have one row a position")
    refuse_unless(table.shape[-1] == size, "a table for part of each head")
    rows = table.reshape(-1, size)
    problem = f"a table of {len(rows)} rows does not fit {length} positions"
    require(len(rows) == length if positions is None else len(rows) >= length, problem)
    if positions is None:
        return rows[None]
    # The GPU would read whatever lies before the table.
    refuse_unless(bool((positions >= 0).all()), "a negative position")
    return rows_at(rows, positions, "positions")


def _quarter_turn(x: Array, pairs_neighbours: bool) -> Array:
    """Paddle's "neox style" pairs neighbours. Other libraries give that name to pairing halves."""
    if pairs_neighbours:
        return np.stack([-x[..., 1::2], x[..., ::2]], -1).reshape(x.shape)
    first, second = np.split(x, 2, -1)
    return np.concatenate([-second, first], -1)
