"""Record what Paddle 2.6.2's legacy matmul passes make of each case.

PADDLE_26_PYTHON -m tests.passes.record_legacy
"""

import json
from pathlib import Path

import numpy as np
import paddle
from paddle.base import core

from tests.passes.legacy_cases import CASES, FEEDS, WEIGHTS, pass_for


def build(ops):
    block = (program := paddle.static.Program()).global_block()
    slots = (
        slot for _, inputs, outputs, _ in ops for slot in (*inputs.values(), *outputs.values())
    )
    for name in sorted({name for slot in slots for name in slot}):
        shape = np.shape(WEIGHTS[name]) if name in WEIGHTS else FEEDS.get(name, [2, 2])
        block.create_var(name=name, shape=shape, dtype="float32", persistable=name in WEIGHTS)
    for type_, inputs, outputs, attrs in ops:
        op = block.desc.append_op()
        op.set_type(type_)
        for slot, names in inputs.items():
            op.set_input(slot, names)
        for slot, names in outputs.items():
            op.set_output(slot, names)
        for name, value in attrs.items():
            kind = {bool: "bool", int: "int32", float: "float32"}[type(value)]
            getattr(op, f"_set_{kind}_attr")(name, value)
    return program


def record(case):
    scope = core.Scope()
    for name, values in WEIGHTS.items():
        scope.var(name).get_tensor().set(np.float32(values), paddle.CPUPlace())
    program = build(CASES[case])
    graph = core.Graph(program.desc)
    graph.set_not_owned("__param_scope__", scope)
    core.get_pass(pass_for(case)).apply(graph)
    ops = [node.op() for node in graph.nodes() if node.is_op()]
    rows = [
        [
            op.type(),
            op.input("X"),
            op.output("Out"),
            op.attr("alpha") if op.has_attr("alpha") else None,
        ]
        for op in ops
    ]
    weight = np.array(scope.find_var("w").get_tensor())
    return {"ops": sorted(rows, key=lambda row: row[2]), "w": weight.ravel().tolist()}


if __name__ == "__main__":
    paddle.enable_static()
    lines = (f"{json.dumps(case)}: {json.dumps(record(case))}" for case in CASES)
    Path(__file__).with_name("legacy_recorded.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
