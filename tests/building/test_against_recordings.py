"""Each op that Paddle made for the kernel tests is built again, and must come out the same."""

import pytest

from explorer.building.shapes import result_types
from explorer.executor.call import find_kernel
from explorer.executor.interpreter import Interpreter
from explorer.executor.signature import signature_of
from explorer.ir import BOOKKEEPING, TensorType
from explorer.ir.infer import complete_attrs
from tests.executor.kernel_inputs import INPUTS
from tests.executor.test_kernels import RECORDED, load


def kind_of(value):
    return kind_of(value[0]) if type(value) is list else type(value)


def has_stale_operand(op, interpreter):
    """Paddle declares a few results with a type that they do not have, as after some fusions."""
    if op.kind != "assign":
        return False
    declared, actual = op.inputs[0].type, interpreter.read(op, 0)
    return not declared.admits(actual.shape) or declared.dtype != actual.dtype.name


def faults_of_types(graph):
    interpreter = Interpreter(graph, INPUTS)
    for op in graph.block:
        if op.kind == "fetch":
            continue
        interpreter.execute(op)
        if not find_kernel(op) or not isinstance(op.output.type, TensorType) or "array" in op.kind:
            continue
        if has_stale_operand(op, interpreter):
            continue
        inferred = result_types(graph, op.name, op.inputs, op.attrs)
        actual = interpreter.memory.get(op.output.id)
        if actual is not None and not inferred[0].admits(actual.shape):
            yield op.name, inferred[0], actual.shape
        if actual is not None and inferred[0].dtype != actual.dtype.name:
            yield op.name, inferred[0], actual.dtype
        # Paddle works out more where the sizes are computed by other ops, or are in the data.
        is_settled = op.kind != "sequence_mask" and not graph.find("shape64")
        if is_settled and -1 in inferred[0].shape and -1 not in op.output.shape:
            yield op.name, inferred[0], op.output.type
        if op.name.startswith("pd_op.") and len(inferred) != len(op.outputs):
            yield op.name, len(inferred), len(op.outputs)


def faults_of_signatures(graph):
    for op in graph:
        if (signature := signature_of(op.name)) is None:
            continue
        theirs = {key: value for key, value in op.attrs.items() if key not in BOOKKEEPING}
        required = {key: theirs[key] for key in find_kernel(op).required}
        ours = complete_attrs(op.name, signature.complete(required))
        if ours.keys() != theirs.keys() or len(signature.slots) != len(op.inputs):
            yield op.name, ours.keys() ^ theirs.keys(), len(signature.slots), len(op.inputs)
        for key in ours.keys() & theirs.keys():
            if [] not in (ours[key], theirs[key]) and kind_of(ours[key]) != kind_of(theirs[key]):
                yield op.name, key


@pytest.mark.parametrize("faults_of", [faults_of_types, faults_of_signatures])
def test_new_ops_are_as_paddle_makes_them(faults_of):
    faults = {str(fault) for case in RECORDED.values() for fault in faults_of(load(case))}
    assert sorted(faults) == []
