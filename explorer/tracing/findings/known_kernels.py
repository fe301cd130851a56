"""The kernels of Paddle 3.3.1 that are known to go wrong, and the ops on which they do."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain

from explorer.building import constant_of
from explorer.executor.bf16 import is_placed
from explorer.ir import Graph, Op, Value
from explorer.ir.traits import COMBINE, LAYOUT, OUTPUT_OPS, is_in_place
from explorer.passes.in_place_ops import VIEWS
from explorer.passes.kernel_choice import NO_ONEDNN_DTYPES, kernel_dtype
from explorer.passes.onednn.activations import ACTIVATIONS
from explorer.passes.onednn_layouts import is_channels_last, onednn_source, reordering_op

# Above this, softplus(x) and x are the same float32.
_USUAL_THRESHOLD = 20
_MOST_AXES = 6
_FUSED_WORK = ("fuse_activation", "fuse_with_relu", "fused_unsqueeze2_axes", "fused_reshape2_shape")
_FUSED_PERMS = ("fused_transpose_x", "fused_transpose_y")
# It does not matter to these in which order the axes are.
_ELEMENTWISE = "add subtract multiply divide scale cast elu exp softplus quantize dequantize"
_JOINING = ("add", "subtract", "multiply", "concat")


def kernel_fault(op: Op, graph: Graph) -> str | None:
    """What goes wrong at an op of the predictor's last program."""
    return next(chain(faults_alone(op, graph), _faults_among_neighbours(op)), None)


def faults_alone(op: Op, graph: Graph) -> Iterator[str]:
    """These need no neighbour, so they also show when constant folding runs the op."""
    if op.name.startswith("onednn_op."):
        yield from _of_onednn(op, graph)
    yield from _of_any_kernel(op, graph)


def _faults_among_neighbours(op: Op) -> Iterator[str]:
    if view := _view_that_is_overwritten(op):
        yield f"it works in place, in memory that the result of {view.kind} still shares"
    if op.name in OUTPUT_OPS and sum(each.name in OUTPUT_OPS for each in op.operand(0).users) > 1:
        yield "two outputs are one tensor, so only one of their names is found"
    if not op.name.startswith("onednn_op."):
        return
    if source := next(filter(None, map(reordering_op, _read_as_plain(op))), None):
        yield f"oneDNN's kernel misreads the order in which {source.kind} stores its result"
    if _mixes_layouts(op) or _joins_layouts(op):
        yield "oneDNN's kernels mix up the axes where an op in NHWC meets one that is not"


def _of_any_kernel(op: Op, graph: Graph) -> Iterator[str]:
    attrs = op.attrs
    if op.kind == "prelu" and is_placed(attrs):
        yield "the bf16 kernel gives wrong values"
    if op.kind == "dequantize_linear":
        yield "the CPU kernel quantises its input instead"
    if op.kind in ("pool2d", "pool3d") and attrs["adaptive"] and attrs["pooling_type"] == "max":
        is_to_one = sum(size != 1 for size in (op.output.shape or ())[1:]) <= 1
        if not (is_to_one and op.name.startswith("onednn_op.")) or attrs["global_pooling"]:
            yield "the kernel ignores that a max pool is adaptive"
    has_fused_work = any(map(attrs.get, _FUSED_WORK)) or attrs.get("fused_output_scale", 1) != 1
    if has_fused_work and (dtype := kernel_dtype(op)) in NO_ONEDNN_DTYPES:
        yield f"oneDNN has no kernel for {dtype}, and the plain one leaves out what was fused"
    if op.base_kind == "dropout" and len(op.output.shape or ()) == 1:
        yield "the kernel throws on a vector"
    if op.kind == "cumsum_" and attrs["exclusive"] and not attrs["reverse"]:
        yield "an exclusive sum in place overwrites each element before it has read it"
    if op.kind == "conv3d_transpose" and is_channels_last(op):
        yield "the kernel takes NDHWC for NCDHW"
    if op.kind == "shuffle_channel" and op.output.dtype == "float64":
        yield "the kernel copies only half of each float64"
    if op.kind in ("split", "split_with_num") and op.name != "builtin.split":
        axis = constant_of(graph, op.operand(len(op.inputs) - 1))
        if axis is not None and axis.min() < 0:
            yield "the kernel cannot take a negative axis"


def _of_onednn(op: Op, graph: Graph) -> Iterator[str]:
    attrs = op.attrs
    if op.kind in ("nearest_interp", "bilinear_interp"):
        yield "oneDNN's kernel throws on its scale attribute"
    if op.kind == "pad" and any(attrs["paddings"]):
        yield "oneDNN's kernel pads other axes, and may then write outside its result"
    threshold = attrs.get("threshold" if "softplus" in op.kind else "lambda", _USUAL_THRESHOLD)
    if threshold < _USUAL_THRESHOLD:
        yield "oneDNN's kernel ignores the threshold"
    names = ("perm", "axis") if op.kind.endswith("transpose") else _FUSED_PERMS
    if any(axis < 0 for name in names for axis in attrs.get(name, ())):
        yield "oneDNN's kernel crashes or hangs on a negative axis"
    if op.kind == "pool2d" and attrs["pooling_type"] == "avg" and _may_overhang(op, graph):
        yield "oneDNN's kernel also counts what a window holds beyond the padding"
    is_nhwc_prelu = op.kind == "prelu" and is_channels_last(op) and len(op.output.shape or ()) > 2
    if is_nhwc_prelu and not _comes_channels_last(op.inputs[0]):
        yield "oneDNN's kernel takes NHWC for NCHW"
    if any(len(each.shape or ()) > _MOST_AXES for each in (*op.inputs, *op.outputs) if each):
        yield f"oneDNN's kernel throws on more than {_MOST_AXES} axes"
    if op.kind == "layer_norm":
        yield from _of_onednn_layer_norm(op)


def _of_onednn_layer_norm(op: Op) -> Iterator[str]:
    scale, bias = op.inputs[1:3]
    if op.attrs["begin_norm_axis"] != len(op.operand(0).shape or ()) - 1:
        yield "oneDNN's kernel throws unless it normalises the last axis alone"
    if (scale is None) != (bias is None):
        yield "oneDNN's kernel leaves out a scale or a bias that stands alone"
    if any(value.use_count for value in op.outputs[1:]):
        yield "oneDNN's kernel gives no mean or variance, so their reader throws"


def _view_that_is_overwritten(writer: Op) -> Op | None:
    """The executor gives a reshaped oneDNN result memory of its own, where Paddle does not."""
    layout = writer.overwritten and writer.overwritten.op
    if not layout or layout.name != LAYOUT or not layout.overwritten:
        return None
    siblings = (op for op in layout.overwritten.users if op.name == LAYOUT and op.overwritten)
    for view in (user for op in siblings for user in op.output.users):
        is_view = view.base_kind in VIEWS and is_in_place(view.name) and not view.overwritten
        ends = (user.position for user in view.output.users) if is_view else ()
        if any(view.position < writer.position < end for end in ends):
            return view
    return None


def _may_overhang(pool: Op, graph: Graph) -> bool:
    attrs, window = pool.attrs, constant_of(graph, pool.operand(1))
    if attrs["exclusive"] or attrs["adaptive"] or not attrs["ceil_mode"] or window is None:
        return False
    sizes = (pool.operand(0).shape or ())[1 if is_channels_last(pool) else 2 :]
    axes = zip(sizes, attrs["paddings"], window.tolist(), attrs["strides"], strict=False)
    return any(step > 1 and (n < 0 or (n + 2 * pad - k) % step) for n, pad, k, step in axes)


def _read_as_plain(op: Op) -> Iterator[Value]:
    """The operands whose order in memory the kernel takes for granted, if they can have two."""
    operands = op.inputs[:2] if "matmul" in op.kind else op.inputs[1:2] * ("conv" in op.kind)
    for value in operands:
        if value and len(shape := value.shape or ()) > 3 and shape[1] != 1 and {*shape[2:]} != {1}:
            yield value


def _mixes_layouts(op: Op) -> bool:
    """oneDNN keeps an NHWC tensor with its axes in NCHW order. Only NHWC ops know of that."""
    is_last = None if _is_elementwise(op) else _comes_channels_last(_first_tensor(op))
    return is_last is not None and is_last != is_channels_last(op)


def _joins_layouts(op: Op) -> bool:
    """Beside an NHWC tensor, Paddle reorders a plain one only if that has four axes."""
    if op.base_kind not in _JOINING and not op.kind.startswith("fused_element"):
        return False
    maker = op.operand(0).op
    operands = maker.inputs if maker and maker.name == COMBINE else op.inputs[:2]
    tensors = [each for each in operands if each and {*(each.shape or ())} - {1}]
    kinds = [(_comes_channels_last(each), len(each.shape or ())) for each in tensors]
    return len({bool(is_last) for is_last, rank in kinds if (is_last, rank) != (None, 4)}) > 1


def _comes_channels_last(value: Value | None) -> bool | None:
    """None if no oneDNN op made it."""
    if (source := onednn_source(value)) is None:
        return None
    while _is_elementwise(source) and (earlier := onednn_source(_first_tensor(source))):
        source = earlier
    return is_channels_last(source)


def _is_elementwise(op: Op) -> bool:
    kind = op.base_kind
    return kind in ACTIVATIONS or kind in _ELEMENTWISE.split() or kind.startswith("fused_element")


def _first_tensor(op: Op) -> Value | None:
    value = next(iter(op.inputs), None)
    return value.op.inputs[0] if value and value.op and value.op.name == COMBINE else value
