"""Runs PIR passes one by one."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import paddle

from .saving import Weights, marked_as_a_pass, newest_version, save_program, write_state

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
    if not job["legacy"] and job["version"] > (newest := newest_version()):
        return {"reads": newest}
    Path("passes.json").write_text(json.dumps(names))
    program, variables = _translate(job["legacy"]) if job["legacy"] else (_load(), {})
    weights = Weights(job["weights"])
    ops = list(_walk(program.global_block()))
    _write_state(0, program, ops, {"weights": {}, "variables": variables})
    for number, name in enumerate(names, 1):
        manager = paddle.pir.PassManager(4)
        manager.enable_print_statistics()
        manager.add_pass(name, {"__param_scope__": weights.scope})
        with marked_as_a_pass():
            manager.run(program)
        ops = list(_walk(program.global_block()))
        changed = weights.save_changed(_parameters(ops), number)
        _write_state(number, program, ops, {"weights": changed})
    return {}


def _is_registered(name: str) -> bool:
    try:
        paddle.pir.PassManager(4).add_pass(name, {})
    except ValueError:
        return False
    return True


def _load() -> Any:
    program = paddle.static.Program()
    paddle.base.core.deserialize_pir_program("start.json", program)
    return program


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
        for nested in op.blocks() if op.num_regions() else ():
            yield from _walk(nested)


def _write_state(number: int, program: Any, ops: list[Any], state: dict[str, Any]) -> None:
    save_program(program, f"{number}.json")
    state["ids"] = [op.id() for op in ops]
    state["unsaved"] = [
        {name: op.attrs()[name] for name in _UNSAVED_ATTRS if op.has_attr(name)} for op in ops
    ]
    write_state(number, state)


def _parameters(ops: list[Any]) -> list[str]:
    return [op.str_attr("parameter_name") for op in ops if op.name() == "builtin.parameter"]
