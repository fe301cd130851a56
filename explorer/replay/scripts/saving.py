"""Writes down the program and the weights after each pass.

State 0 is the program as loaded. `N.state` is written last, so a crash leaves whole states only.
"""

from __future__ import annotations

import contextlib
import ctypes
import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import paddle


@contextlib.contextmanager
def marked_as_a_pass() -> Iterator[None]:
    """A failure between these marks is Paddle's. Any other is ours."""
    os.write(2, b"\npir-explorer: pass begins\n")
    yield
    os.write(2, b"\npir-explorer: pass ends\n")


def write_state(number: int, state: dict[str, Any]) -> None:
    Path("partial").write_text(json.dumps(state))
    Path("partial").rename(f"{number}.state")


def save_program(program: Any, name: str) -> None:
    try:
        paddle.base.core.serialize_pir_program(program, f"./{name}")
    except TypeError:
        # Paddle 3.0 must be told the one version that it knows.
        paddle.base.core.serialize_pir_program(program, f"./{name}", pir_version=1)


def newest_version() -> int:
    """Of the PIR format."""
    save_program(paddle.static.Program(), "empty.json")
    return int(json.loads(Path("empty.json").read_text())["base_code"]["version"])


class Weights:
    """The scope that the passes read and may write. `files` maps names to `.npy` files."""

    def __init__(self, files: dict[str, str]) -> None:
        self.scope = paddle.static.Scope()
        self.known = {name: np.load(file, mmap_mode="r") for name, file in files.items()}
        for name, array in self.known.items():
            self.scope.var(name).get_tensor().set(np.array(array), paddle.CPUPlace())

    def save_changed(self, names: Iterable[str], number: int) -> dict[str, str]:
        files: dict[str, str] = {}
        for name in names:
            variable = self.scope.find_var(name)
            if variable and not self._is_known(name, variable.get_tensor()):
                self.known[name] = np.array(variable.get_tensor())
                files[name] = f"weight-{number}-{len(files)}.npy"
                np.save(files[name], self.known[name])
        return files

    def _is_known(self, name: str, tensor: Any) -> bool:
        """Reads the tensor where it lies: a copy of each weight after each pass would be slow."""
        known = self.known.get(name)
        if not tensor._is_initialized() or 0 in tensor.shape():
            return True
        if known is None or list(known.shape) != tensor.shape():
            return False
        if paddle.base.core.size_of_dtype(tensor._dtype()) != known.itemsize:
            return False
        memory = (ctypes.c_char * known.nbytes).from_address(tensor._ptr())
        bits = f"u{min(known.itemsize, 8)}"
        return np.array_equal(np.frombuffer(memory, bits), known.reshape(-1).view(bits))
