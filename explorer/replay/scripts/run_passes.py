"""Runs PIR passes one by one, and writes down the program and the weights after each.

State 0 is the program as loaded. `N.state` is written last, so a crash leaves whole states only.
"""

from __future__ import annotations

import contextlib
import ctypes
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import paddle

_UNSAVED_ATTRS = ("inputs_index", "inputs_scale")


def main(job: dict[str, Any]) -> dict[str, Any]:
    """`passes` holds, for each pass, the names that it may be registered under."""
    paddle.enable_static()
    # The oneDNN dialect is registered only once an executor has run something.
    with paddle.static.program_guard(paddle.static.Program()):
        paddle.static.Executor(paddle.CPUPlace()).run(fetch_list=[paddle.ones([1])])
    names = [next(filter(_is_registered, spellings), None) for spellings in job["passes"]]
    if None in names:
        return {"unknown": names.index(None)}
    if not job["legacy"] and job["version"] > (newest := _newest_version()):
        return {"reads": newest}
    Path("passes.json").write_text(json.dumps(names))
    program, variables = _translate(job["legacy"]) if job["legacy"] else (_load(), {})
    weights = _Weights(job["weights"])
    _write_state(0, program, {"weights": {}, "variables": variables})
    for number, name in enumerate(names, 1):
        manager = paddle.pir.PassManager(4)
        manager.enable_print_statistics()
        manager.add_pass(name, {"__param_scope__": weights.scope})
        os.write(2, b"\npir-explorer: pass begins\n")
        manager.run(program)
        os.write(2, b"\npir-explorer: pass ends\n")
        _write_state(number, program, {"weights": weights.save_changed(program, number)})
    return {}


def _is_registered(name: str) -> bool:
    try:
        paddle.pir.PassManager(4).add_pass(name, {})
    except ValueError:
        return False
    return True


def _newest_version() -> int:
    _save(paddle.static.Program(), "empty.json")
    return int(json.loads(Path("empty.json").read_text())["base_code"]["version"])


def _load() -> Any:
    program = paddle.static.Program()
    paddle.base.core.deserialize_pir_program("start.json", program)
    return program


def _save(program: Any, name: str) -> None:
    try:
        paddle.base.core.serialize_pir_program(program, f"./{name}")
    except TypeError:
        # Paddle 3.0 must be told the one version that it knows.
        paddle.base.core.serialize_pir_program(program, f"./{name}", pir_version=1)


def _translate(path: str) -> tuple[Any, dict[str, list[tuple[int, int]]]]:
    """Also gives, for each variable, the op id and the result of each value that it became."""
    with paddle.pir_utils.OldIrGuard():
        legacy = paddle.static.Program.parse_from_string(Path(path).read_bytes())
    for block in legacy.blocks:
        for op in block.ops:
            # An old model lacks attributes that the translation needs. This fills in the defaults.
            with contextlib.suppress(Exception):
                op.desc.check_attrs()
    program, values = paddle.pir.translate_to_pir_with_param_map(legacy.desc)
    return program, {
        name: [place for value in assigned for place in _places(value)]
        for name, assigned in values.items()
    }


def _places(value: Any) -> list[tuple[int, int]]:
    op = value.get_defining_op()
    results = [] if op is None else op.results()
    return [(op.id(), index) for index, result in enumerate(results) if result.is_same(value)]


def _walk(block: Any) -> Iterator[Any]:
    for op in block.ops:
        yield op
        for nested in op.blocks():
            yield from _walk(nested)


def _write_state(number: int, program: Any, state: dict[str, Any]) -> None:
    _save(program, f"{number}.json")
    ops = list(_walk(program.global_block()))
    state["ids"] = [op.id() for op in ops]
    state["unsaved"] = [
        {name: op.attrs()[name] for name in _UNSAVED_ATTRS if op.has_attr(name)} for op in ops
    ]
    Path("partial").write_text(json.dumps(state))
    Path("partial").rename(f"{number}.state")


class _Weights:
    """The scope that the passes read and may write. `files` maps names to `.npy` files."""

    def __init__(self, files: dict[str, str]) -> None:
        self.scope = paddle.static.Scope()
        self.known = {name: np.load(file, mmap_mode="r") for name, file in files.items()}
        for name, array in self.known.items():
            self.scope.var(name).get_tensor().set(np.array(array), paddle.CPUPlace())

    def save_changed(self, program: Any, number: int) -> dict[str, str]:
        files: dict[str, str] = {}
        for op in _walk(program.global_block()):
            name = op.str_attr("parameter_name") if op.name() == "builtin.parameter" else None
            variable = self.scope.find_var(name) if name else None
            if name and variable and not self._is_known(name, variable.get_tensor()):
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
