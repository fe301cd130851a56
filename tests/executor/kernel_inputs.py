"""The arrays that kernel cases name. Add new ones last: they share one seeded sequence."""

import numpy as np

_random = np.random.RandomState(0)


def _normal(*shape):
    return np.asarray(_random.standard_normal(shape) * 2, np.float32)


def _boxes(*shape):
    corners, sizes = _random.uniform(0, 14, (*shape, 2)), _random.uniform(3, 18, (*shape, 2))
    return np.concatenate([corners, corners + sizes], -1).astype(np.float32)


INPUTS = {
    "s": _normal(),
    "v": _normal(4),
    "m": _normal(3, 4),
    "x": _normal(2, 3, 4),
    "y": _normal(2, 3, 4),
    "t": _normal(2, 4, 3),
    "big": _normal(3, 4) * 40,
    "pos": np.abs(_normal(3, 4)) + 0.1,
    "unit": np.tanh(_normal(3, 4) / 3),
    "halves": np.arange(-5, 6, dtype=np.float32) / 2,
    "odd": np.array([np.nan, np.inf, -np.inf, 0, 1], np.float32),
    "img": _normal(1, 4, 5, 6),
    "hwc": _normal(1, 5, 6, 4),
    "two": _normal(2, 4, 2, 4),
    "vol": _normal(1, 2, 3, 4, 3),
    "i": _random.randint(-9, 10, (3, 4)).astype(np.int32),
    "j": np.array([2, -3, 4, -1], np.int32),
    "long": _random.randint(-9, 10, (3, 4)).astype(np.int64),
    "ids": np.array([[2, 0], [1, 2], [0, 1]], np.int64),
    "rows": np.array([2, 0, 2], np.int64),
    "k": np.array(2, np.int64),
    "size": np.array([7, 4], np.int32),
    "zoom": np.array([1.5, 0.7], np.float32),
    "b": _random.rand(3, 4) > 0.5,
    "c": _random.rand(4) > 0.5,
    "w": _normal(4, 4, 3, 2) / 4,
    "w1": _normal(4, 4, 1, 1) / 2,
    "wg": _normal(4, 2, 2, 3) / 4,
    "wd": _normal(4, 1, 3, 3) / 4,
    "wd2": _normal(8, 1, 2, 2) / 4,
    "w3": _normal(2, 2, 2, 2, 2) / 4,
    "wb": _normal(4),
    "wb2": _normal(2),
    "wm": _normal(4, 4) / 2,
    "wvar": np.abs(_normal(4)) + 0.1,
    "gates": _normal(16, 4) / 4,
    "grid": _normal(1, 2, 3, 2) / 2,
    "boxes": _boxes(2, 12),
    "odds": _random.rand(2, 3, 12).astype(np.float32),
    "head": _normal(2, 16, 3, 4) / 2,
    "cells": _boxes(3, 4, 3),
    "spreads": _random.rand(3, 4, 3, 4).astype(np.float32),
    "frames": np.array([[30, 25], [18, 40]], np.float32),
    "shares": np.array([5, 7], np.int32),
    "spans": np.array([4, 1, 0, 3], np.int64),
}
