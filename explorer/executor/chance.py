"""Gives each random op its own stream of numbers, which is the same before and after a step."""

from __future__ import annotations

import zlib
from dataclasses import replace

from explorer.executor.call import Call, find_kernel
from explorer.ir import Op
from explorer.ir.legacy import LEGACY
from explorer.legacy import Untranslatable, translate

DRAWN = "the model draws random numbers, and those drawn here are not Paddle's"


def is_random(op: Op) -> bool:
    if op.name.startswith(LEGACY) and not op.blocks:
        try:
            return any(map(is_random, translate(op).ops))
        except Untranslatable:
            return False
    kernel = find_kernel(op)
    return kernel is not None and "stream" in kernel.attrs and not op.attrs.get("is_test")


def draws(call: Call) -> bool:
    return "stream" in call.kernel.attrs and not call.attrs.get("is_test")


def with_stream(call: Call, owner: Op, run: int = 0) -> Call:
    """`owner` is the op in the graph, and `run` counts its earlier runs, as in a loop.

    Translation gives a legacy op a new id, but keeps the name of its variable.
    """
    name = owner.output.name
    key = (1, zlib.crc32(name.encode())) if name else (2, owner.id)
    return replace(call, attrs={**call.attrs, "stream": (*key, run)})
