"""Runs the legacy passes of a predictor one by one, with the attributes that it gives them."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from paddle.base import core

from .configure import configure
from .saving import Weights, marked_as_a_pass, write_state


def main(job: dict[str, Any]) -> list[str]:
    """With no program, it only gives the passes' names."""
    # The builder does not keep its config alive.
    config = configure(job)
    names: list[str] = config.pass_builder().all_passes()
    if not job["legacy"]:
        return names
    Path("passes.json").write_text(json.dumps(names))
    program = core.ProgramDesc(Path(job["legacy"]).read_bytes())
    weights = Weights(job["weights"])
    # The int8 passes hand each other scales through the graph, so all share one.
    graph = core.Graph(program)
    graph.set_not_owned("__param_scope__", weights.scope)
    _write(0, graph, program, weights)
    for number, name in enumerate(names, 1):
        with marked_as_a_pass():
            pass_ = core.get_pass(name)
            for key, value in _attributes(name, names, job).items():
                pass_.set(key, value)
            pass_.apply(graph)
            _write(number, graph, program, weights)
    return names


def _attributes(name: str, names: list[str], job: dict[str, Any]) -> dict[str, Any]:
    kind = name.replace("mkldnn", "onednn")
    if kind == "onednn_placement_pass":
        return {f"{name}_enabled_op_types": set(job["onednn_ops"]) for name in ("mkldnn", "onednn")}
    if kind == "fc_fuse_pass":
        pads = not {"fc_mkldnn_pass", "fc_onednn_pass"} & set(names)
        return {"use_gpu": False, "use_fc_padding": pads}
    others: dict[str, dict[str, Any]] = {
        "cpu_bfloat16_placement_pass": {"bfloat16_enabled_op_types": set(job["bf16_ops"])},
        # Python cannot pass an empty set of numbers, and no op has the id -1.
        "cpu_quantize_placement_pass": {
            "quantize_enabled_op_types": set(),
            "quantize_excluded_op_ids": {-1},
        },
        "cpu_quantize_pass": {"quant_var_scales": {}},
    }
    return others.get(kind, {})


def _write(number: int, graph: Any, original: Any, weights: Weights) -> None:
    program = core.ProgramDesc(original)
    conversion = core.get_pass("graph_to_program_pass")
    conversion.set_not_owned("program", program)
    conversion.apply(graph)
    Path(f"{number}.pdmodel").write_bytes(program.serialize_to_string())
    blocks = [program.block(index) for index in range(program.num_blocks())]
    stored = [
        variable.name()
        for block in blocks
        for variable in block.all_vars()
        if variable.persistable() and variable.name() not in ("feed", "fetch")
    ]
    kinds = {block.op(index).type() for block in blocks for index in range(block.op_size())}
    defaults = {kind: core.get_op_extra_attrs(kind) for kind in kinds}
    write_state(number, {"weights": weights.save_changed(stored, number), "defaults": defaults})
