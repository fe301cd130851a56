"""Small graphs part of the way through a pipeline."""

from explorer.ir.types import with_dtype
from explorer.passes import choose_passes
from explorer.rewrite import History, run_pass
from tests.support.parity_cases import program

BF16 = {"mkldnn_data_type": "bfloat16", "onednn_data_type": "bfloat16"}


def traced(body, passes):
    history = History(program(body))
    for pass_ in choose_passes(passes):
        run_pass(history, pass_)
    assert not [rewrite.failure for rewrite in history.rewrites if rewrite.failure]
    return history


def expression(graph):
    """The outputs as nested calls, without constants. A star marks an op placed in bf16."""
    return "; ".join(_spell(fetch.operand(0)) for fetch in graph.fetches)


def _spell(value):
    op = value.op
    if op is None or not op.inputs:
        return value.label
    operands = [v for v in op.inputs if v and not (v.op and v.op.kind.startswith("full"))]
    name = {"quantize": "q", "dequantize": "dq"}.get(op.kind, op.kind)
    star = "*" if op.attrs.get("mkldnn_data_type") == "bfloat16" else ""
    return f"{name}{star}({', '.join(map(_spell, operands))})"


def placed(value, precision="bfloat16", **attrs):
    """Moves the op that makes `value` to oneDNN, in `precision`."""
    op = value.op
    op.name = f"onednn_op.{op.kind}"
    op.attrs = {**op.attrs, **dict.fromkeys(BF16, precision), **attrs}
    return value


def q(net, x, scale=1.0):
    type_ = with_dtype(x.type, "bfloat16")
    return net.typed("onednn_op.quantize", [x], type_, scale=scale, shift=0.0, bfloat16=True)


def dq(net, x, scale=1.0):
    type_ = with_dtype(x.type, "float32")
    return net.typed("onednn_op.dequantize", [x], type_, scale=scale, shift=0.0)
