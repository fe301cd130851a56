"""Kernel cases, each an expression in Paddle's Python API.

`P` is paddle, `F` is paddle.nn.functional and `C` is paddle._C_ops. Other names are arrays from
`kernel_inputs.py`; one that starts with `w` is a parameter. `record_kernels.py` runs them.
"""


def each(template, choices):
    return [template.replace("@", choice.strip()) for choice in choices.split("|")]


def lines(text):
    return [line.strip() for line in text.strip().splitlines()]


ELEMENTWISE = [
    *each("P.@(x)", "exp|expm1|sin|cos|tan|sinh|cosh|tanh|atan|ceil|floor|abs|sign|square|erf"),
    *each("P.@(pos)", "log|log2|log10|log1p|sqrt|rsqrt|reciprocal"),
    *each("P.@(unit)", "asin|acos"),
    *each("P.@(odd)", "isnan|isinf|isfinite"),
    *each("P.@(i)", "abs|sign|square|exp|bitwise_not"),
    *each("P.@(x, v)", "add|subtract|multiply|divide|maximum|minimum|fmax|fmin|remainder"),
    *each("P.@(i, j)", "add|subtract|multiply|maximum|remainder|floor_divide"),
    *each("P.@(i, j)", "equal|not_equal|less_than|less_equal|greater_than|greater_equal"),
    *each("P.@(i, j)", "bitwise_and|bitwise_or|bitwise_xor"),
    *each("P.@(b, c)", "logical_and|logical_or|logical_xor"),
    *each("P.round(@)", "halves|x, 1"),
    *each("P.pow(@)", "pos, 1.5|x, 2|pos, m|i, 3|i, P.abs(j)"),
    *each("P.scale(@)", "x, 0.3|x, 0.3, 2.0|x, 0.3, 2.0, False|long, 0.5|long, 2.7, 1.5|s, 2.0"),
    *each("P.clip(@)", "x, -1, 0.5|x, min=0.2|i, -2, 3|long, max=2"),
    *each("P.cast(x, '@')", "int32|int64|bool|float16|float64|int8"),
    *each("P.cast(@)", "big, 'uint8'|big * 4, 'int8'|b, 'float32'|long, 'float32'"),
    *each("F.dropout(x, 0.3, training=False, mode='@')", "upscale_in_train|downscale_in_infer"),
    *lines("""
    C.divide(i, j)
    P.floor_divide(x, v)
    P.atan2(x, y)
    P.logical_not(b)
    P.cast(P.cast(x, 'bfloat16'), 'float32')
    P.increment(P.assign(k), 3)
    P.add_n([x, y, x])
    P.where(b, m, pos)
    P.where(c, x, s)
    P.masked_fill(x, b, -3.5)
    P.lerp(x, y, 0.3)
    s + s
    P.trunc(x)
    P.isclose(x, y, 0.5, 0.5)
    long * 0.5
    long / 2
    """),
]

ACTIVATIONS = [
    *each("F.@(x * 3)", "relu|relu6|sigmoid|log_sigmoid|swish|silu|hardsigmoid|hardswish|selu"),
    *each("F.@(x)", "hardtanh|hardshrink|softshrink|tanhshrink|softsign|gelu|mish|softplus"),
    *each("F.@(big)", "sigmoid|swish|gelu|mish|softplus|softmax|log_softmax|elu"),
    *each("F.@(s)", "relu|hardswish|hardsigmoid|gelu|softmax|sigmoid"),
    *each("F.@(x, 0.3)", "leaky_relu|elu|celu|thresholded_relu|hardshrink|softshrink"),
    *each("F.softmax(x, @)", "0|1|-2"),
    *each("F.prelu(@)", "img, v|hwc, v, 'NHWC'|img, v[:1]|m, v"),
    *lines("""
    C.prelu(x, m.unsqueeze(0), 'NCHW', 'element')
    F.gelu(x, True)
    F.hardsigmoid(x, 0.3, 0.4)
    F.softplus(x, 2, 3)
    F.log_softmax(x, 1)
    P.stanh(x, 0.5, 2)
    F.maxout(img, 2)
    F.maxout(hwc, 2, -1)
    """),
]

CREATION = [
    *each("P.full([2, 3], @)", "0.1|2.7, 'int32'|True, 'bool'|float('-inf')|0.1, 'float16'"),
    *each("P.full_like(@)", "x, 0.3|i, 2|x, 3, 'int64'"),
    *each("P.arange(@)", "5|k|1, 9, 3, 'int32'|0.5, 2, 0.3, 'float32'|5, 0, -2"),
    *each("P.assign(@)", "x|np.array([[1.5, 2]], 'float32')|np.array([3, 2**40])"),
    *each("C.memcpy@", "(x, 0)|_d2h(x, 0)"),
    *lines("""
    P.full([k, 3], 1.5)
    P.full(size, s)
    C.full_batch_size_like(x, [5, 1], P.float32, 2.0, 1, 0, P.CPUPlace())
    P.linspace(-1, 2, 5)
    P.eye(2, 3)
    F.one_hot(ids, 4)
    P.shape(x)
    C.shape(x)
    P.numel(x)
    F.sequence_mask(rows, 4)
    F.sequence_mask(ids, dtype='float32')
    C.share_data_(x + 1)
    overwritten(m + 1, pos)
    """),
]

SHAPES = [
    *each("P.reshape(x, @)", "[0, -1]|[k, -1, 2]|[-1]|P.shape(t)"),
    *each("P.squeeze(img[:, :1], @)", "None|0|[-3]|[0, 2]"),
    *each("P.unsqueeze(m, @)", "0|-1|[0, 3]|[2, 0]|[-1, -1]"),
    *each("P.flatten(@)", "x|img, 1, 2|img, -2|s"),
    *each("P.split(img, @)", "2, 1|[1, -1, 2], -1|[k, 3], 2"),
    *each("P.expand(@)", "v, [2, 4]|m[:, :1], [k, -1, 3]"),
    *each("P.tile(m, @)", "[2]|[2, 1, 2]"),
    *each("P.roll(m, @)", "5|[1, -1], [0, 1]"),
    *each("P.@", "tril(x)|triu(x, 1)|tril(i, -1)|unbind(x, 1)|unstack(x, -1)|flip(x, [0, -1])"),
    *each("F.pad(img[:, :1], [1, 2, 0, 3], '@', 1.5)", "constant|reflect|replicate|circular"),
    *each("F.@", "channel_shuffle(img, 2)|channel_shuffle(hwc, 2, 'NHWC')|pixel_shuffle(img, 2)"),
    *each("F.pixel_@", "shuffle(two, 2, 'NHWC')|unshuffle(two, 2)|unshuffle(two, 2, 'NHWC')"),
    *lines("""
    P.transpose(x, [2, 0, -2])
    P.concat([x, y], -2)
    P.concat([i, i[:0]])
    P.stack([x, y], -1)
    P.expand_as(v, x)
    P.repeat_interleave(m, 2, -1)
    P.repeat_interleave(m, rows, 0)
    P.meshgrid(v, zoom)
    F.pad(m, [1, 0, 2, 1], value=0.5)
    F.pad(vol, [1, 0, 0, 2, 1, 0], 'reflect', data_format='NDHWC')
    C.shuffle_channel(P.concat([two, two[:, :2]], 1), 3)
    F.pixel_shuffle(two.reshape([1, 2, 4, 8]), 2, 'NHWC')
    """),
]

INDEXING = [
    *each("x[@]", "1|-1|:, 1:|..., -3:99|1, 2, 3|:, k|:, k - 3|:, ::2|..., ::-1|:, 2:0:-1|:, 2:1"),
    *each("x[@]", "None, 0, :, 1::2|:, rows|x > 0|..., 3:-9:-2|ids[:, 1] % 2, rows"),
    *each("P.strided_slice(x, [2], @)", "[3], [-1], [-1]|[-1], [-5], [-1]|[-9], [9], [3]"),
    *each("P.static.setitem(x, @)", "0, 1.5|-1, m|np.s_[:, 1:, ::2], 2|np.s_[:, k], v"),
    *each("P.static.setitem(x, @)", "np.s_[..., ::-1], y|np.s_[None, :, 1], v|k - 3, m|x > 0, 1"),
    *each("P.gather(@)", "m, rows|x, rows, -1|m, k|m, rows.unsqueeze(1)"),
    *each("F.embedding(ids, @)", "m|m, 2|m, 0"),
    *each("P.put_along_axis(m, ids, pos[:, :2], 1, '@', broadcast=False)", "assign|add|mul"),
    *each("P.scatter(m, rows, pos, @)", "True|False"),
    *each("P.index_put(m, [rows, rows], v[:3], @)", "True|False"),
    *lines("""
    P.index_select(x, rows, 1)
    P.gather_nd(m, ids)
    P.gather_nd(t.transpose([1, 2, 0]), ids)
    P.take_along_axis(m, ids, -1)
    P.take_along_axis(m, ids[:2], 1, broadcast=False)
    P.index_sample(m, ids)
    P.scatter_nd_add(m, ids, v[:3])
    P.masked_select(m, b)
    P.nonzero(b)
    """),
]

REDUCTIONS = [
    *each("P.@(x)", "sum|mean|max|min|prod|logsumexp|argmax|argmin|cumsum"),
    *each("P.@(x, [0, -1], keepdim=True)", "sum|mean|max|min|amax|amin|prod|logsumexp"),
    *each("P.@(i, -1)", "sum|max|prod|argmax|cumsum"),
    *each("P.@(s)", "sum|mean|max|argmax|cumsum"),
    *each("P.@", "all(b)|any(b, 0)|all(b, -1, True)|sum(b, 1)|sum(x, 1, 'float64')"),
    *each("P.argm@", "ax(x, 1, True, 'int32')|in(x, -2)|ax(x, keepdim=True)"),
    *each("C.cumsum(x, 1, False, @)", "True, False|False, True|True, True"),
    *each("P.linalg.vector_norm(x, @)", "2, 1|1, -1, True|float('inf'), 0|0, 1|3"),
    *each("P.@", "cumprod(x, 1)|var(x, 1)|std(x)|mean(i)"),
    *each("P.topk(@)", "x, 2|x, 2, 1, False|v, k"),
    *each("P.@", "argsort(x, 1)|sort(x, descending=True)|argsort(i // 4, -1, True, True)"),
]

LINEAR = [
    *each("P.matmul(@)", "x, t|x, y, True|x, y, False, True|x, m, False, True|x, v|v, t|v, v"),
    *each("P.matmul(@)", "img[..., :4], t[:1]|i, i, True|t, m"),
    *lines("""
    P.bmm(x, t)
    F.scaled_dot_product_attention(two, two, two, is_causal=True, training=False)
    P.dot(m, pos)
    P.addmm(v, m, wm, 0.5, 2.0)
    P.einsum('bij,bjk->ki', x, t)
    C.matmul_with_flatten(x, t.reshape([2, 2, 6]), 2, 2)
    """),
]

_WINDOWS = "stride=2|padding=1|padding=[0, 2, 1, 0]|padding='SAME', stride=2|padding='VALID'"
CONVOLUTIONS = [
    *each("F.conv2d(img, w, @)", f"wb|{_WINDOWS}|dilation=2|dilation=2, padding='SAME'"),
    *each("F.conv2d(@)", "two, w1|img, w1, stride=2|img, w1, padding=1|two, wg, groups=2"),
    *each("F.conv2d(img, wd, groups=4, @)", f"{_WINDOWS}|dilation=2, padding=[2, 1]"),
    *each("F.conv2d(hwc, @, data_format='NHWC')", "w, wb, [2, 1], 1|wd, groups=4|wg, groups=2"),
    *each("F.conv2d_transpose(two, w, @)", f"wb|{_WINDOWS}|dilation=2, stride=[1, 2]"),
    *each("F.conv2d_transpose(two, w, stride=2, @)", "output_padding=1|output_size=[6, 8]"),
    *each("F.conv2d_transpose(two, @)", "wg, groups=2|wd, groups=4, stride=2, padding=1"),
    *lines("""
    F.conv2d(img, wd2, groups=4)
    F.conv2d_transpose(two, w, stride=2, padding=1, output_padding=1)
    F.conv2d_transpose(two, w, stride=2, data_format='NHWC')
    C.depthwise_conv2d_transpose(two, wd, [2, 2], [1, 1], [], [], 'EXPLICIT', 4, [1, 1], 'NCHW')
    F.conv1d(t, w[..., 0], padding=1)
    F.conv3d(vol, w3, wb2, [1, 2, 1], 1)
    F.conv3d_transpose(vol, w3, stride=[1, 2, 1], padding=1)
    F.unfold(two, [2, 3], [1, 2], [1, 0, 0, 2])
    """),
]

_POOLS = f"{_WINDOWS}|stride=2, ceil_mode=True|stride=2, padding=1, ceil_mode=True"
POOLS = [
    *each("F.max_pool2d(img, 3, @)", _POOLS),
    *each("F.avg_pool2d(img, 3, @)", _POOLS),
    *each("F.avg_pool2d(img, 3, exclusive=False, @)", _POOLS),
    *each("F.@_pool2d(hwc, [2, 3], data_format='NHWC')", "max|avg"),
    *each("F.@_pool2d(two, 3, 2)", "max|avg"),
    *each("F.@_pool3d(vol, 2, 2, 1)", "max|avg"),
    *each("F.adaptive_avg_pool2d(@)", "img, 1|img, [3, 2]|two, [3, 5]|hwc, 2, 'NHWC'"),
    *each("F.adaptive_max_pool@", "2d(img, [2, 4])|3d(vol, 2)"),
    "C.pool2d(img, [2, 2], [1, 1], [1, 1], False, True, 'NCHW', 'max', True, False, 'EXPLICIT')",
]

NORMS = [
    *each("F.batch_norm(@, wb, wvar, v, wb, epsilon=0.01)", "img|m|t"),
    *each("F.layer_norm(@)", "x, 4, v, wb|x, [3, 4]|x, 4, v, epsilon=0.0009"),
    *each("F.layer_norm(x, 4, v, wb).get_defining_op().result(@)", "1|2"),
    *each("F.group_norm(@)", "two, 2, 0.01, v, wb|img, 1|hwc, 2, 0.01, v, wb, 'NHWC'"),
    *each("F.instance_norm(@)", "two, weight=v, bias=wb|t, eps=0.1"),
    *each("C.affine_channel(two, v, wb, '@')", "NCHW|NHWC|AnyLayout"),
    *lines("""
    F.batch_norm(hwc, wb, wvar, v, wb, data_format='NHWC')
    F.batch_norm(img, wb, wvar)
    F.normalize(x)
    C.norm(x, -1, 0.01, True)[0]
    F.local_response_norm(two, 3)
    """),
]

_SIZES = "[7, 4]|[1, 9]|size|[k.astype('int32'), 9]|scale_factor=2|scale_factor=[1.5, 0.7]"
RESAMPLING = [
    *each("F.interpolate(img[:, :1], @)", f"{_SIZES}|scale_factor=zoom|scale_factor=[0.3, 1.1]"),
    *each("F.interpolate(img[:, :1], @, mode='bilinear')", f"{_SIZES}|scale_factor=zoom|[5, 6]"),
    *each("F.interpolate(img[:, :1], @, mode='bilinear', align_corners=True)", _SIZES),
    *each("F.interpolate(img[:, :1], @, mode='bilinear', align_mode=1)", _SIZES),
    *each("F.interpolate(img[:, :1], @, mode='bicubic')", f"{_SIZES}|[3, 8], align_corners=True"),
    *each("F.interpolate(hwc, [3, 7], mode='@', data_format='NHWC')", "nearest|bilinear|area"),
    *each("F.interpolate(vol, [2, 5, 4], mode='@', data_format='NCDHW')", "nearest|trilinear"),
    *each("F.grid_sample(img, grid, @)", "'bilinear'|padding_mode='border'|align_corners=False"),
    "F.interpolate(x, [7], mode='linear', data_format='NCW')",
    "C.nearest_interp(img, None, None, None, 'NCHW', 0, 9, 4, [], 'nearest', True, 0)",
]

SEQUENCES = [
    *each("recurrent(x, gates, @)", "'LSTM', 4|'GRU', 3|'RNN_TANH', 1|'RNN_RELU', 1"),
    *each("recurrent(x, gates, @, lengths=ids[:, 1] + 1 - ids[:, 1] // 2)", "'LSTM', 4|'GRU', 3"),
    *each("P.tensor.@", "array_length(listed(m, pos))|array_read(listed(m, pos), rows[1:2])"),
    *each("P.@(listed(m, pos), 1)", "concat|stack"),
]

CASES = [
    *SEQUENCES,
    *ELEMENTWISE,
    *ACTIVATIONS,
    *CREATION,
    *SHAPES,
    *INDEXING,
    *REDUCTIONS,
    *LINEAR,
    *CONVOLUTIONS,
    *POOLS,
    *NORMS,
    *RESAMPLING,
]

_ACTIVATED = (
    "F.relu(@)|F.relu6(@)|F.hardswish(@)|F.hardsigmoid(@)|F.swish(@)|F.gelu(@)"
    "|F.gelu(@, True)|F.mish(@)|F.sigmoid(@)|P.tanh(@)|P.abs(@)|P.clip(@, -1.0, 2.0)"
)
_SOME_ACTIVATED = "F.relu6(@)|F.hardswish(@)|F.swish(@)|F.gelu(@, True)"


def _activated(inner, wrappers=_SOME_ACTIVATED):
    return [wrapper.replace("@", inner) for wrapper in wrappers.split("|")]


_FC = "matmul_add_act_fuse_pass fc_onednn_enable_pass"
_CONV = "conv2d_bias_fuse_pass"

# The passes to run, the op that they must make, and the expressions.
FUSIONS = [
    (_CONV, "fused_conv2d", each("F.conv2d(two, @)", "w, wb, 2, 1|wg, wb, groups=2")),
    ("conv3d_bias_fuse_pass", "fused_conv3d", ["F.conv3d(vol, w3, wb2)"]),
    (
        f"{_CONV} conv_activation_onednn_fuse_pass",
        "fused_conv2d",
        # Paddle 3.3.1 crashes if the activation here is leaky_relu.
        _activated("F.conv2d(two, w1, wb)", _ACTIVATED),
    ),
    (
        f"{_CONV} conv_elementwise_add_onednn_fuse_pass conv_activation_onednn_fuse_pass",
        "fused_conv2d",
        ["F.relu(F.conv2d(two, w1, wb) + P.sin(two))"],
    ),
    (
        "conv2d_transpose_bias_fuse_pass",
        "conv2d_transpose_bias",
        ["F.conv2d_transpose(two, w, None, [2, 1], [1, 1, 0, 1]) + wb"],
    ),
    ("matmul_add_act_fuse_pass", "fc", ["F.linear(x, wm, wb)", "F.relu(F.linear(m, wm, wb))"]),
    (f"{_FC} fc_activation_fuse_pass", "fc", _activated("(P.matmul(x, wm) + wb)")),
    (f"{_FC} operator_scale_onednn_fuse_pass", "fc", ["P.scale(P.matmul(x, wm) + wb, 0.3)"]),
    (f"{_FC} operator_reshape_onednn_fuse_pass", "fc", ["(P.matmul(x, wm) + wb).reshape([6, -1])"]),
    (
        "matmul_activation_fuse_pass",
        "fused_matmul",
        _activated("P.matmul(x, y, True)", f"{_ACTIVATED}|F.leaky_relu(@, 0.1)"),
    ),
    ("matmul_elementwise_add_fuse_pass", "fused_matmul", ["P.matmul(x, wm) + y"]),
    ("scale_matmul_fuse_pass", "fused_matmul", ["P.matmul(P.scale(x, 0.3), y, False, True)"]),
    (
        "matmul_elementwise_add_fuse_pass matmul_activation_fuse_pass "
        "operator_scale_onednn_fuse_pass",
        "fused_matmul",
        ["P.scale(P.tanh(P.matmul(x, wm) + y), 0.3)"],
    ),
    (
        "reshape_transpose_matmul_fuse_pass",
        "fused_matmul",
        each("P.matmul(@)", "heads(x), two[:, :2, :, :3]|two[:, :2, :, :3], heads(x)"),
    ),
    (
        "matmul_transpose_reshape_fuse_pass",
        "fused_matmul",
        ["P.matmul(two, two, False, True).transpose([0, 2, 1, 3]).reshape([0, 0, 8])"],
    ),
    *(
        ("elementwise_act_onednn_fuse_pass", f"fused_elementwise_{name}", _activated(inner))
        for name, inner in [("add", "(x + v)"), ("sub", "(x - y)"), ("mul", "(x * m)")]
    ),
    ("operator_scale_onednn_fuse_pass", "fused_elementwise_div", ["P.scale(x / pos, 0.3)"]),
    ("operator_unsqueeze_onednn_fuse_pass", "fused_elementwise_mul", ["(x * y).unsqueeze([1])"]),
    ("softplus_activation_fuse_pass", "fused_softplus", _activated("F.softplus(x, 2)")),
    (
        "squeeze_transpose_onednn_fuse_pass",
        "fused_transpose",
        ["img.squeeze([0]).transpose([2, 0, 1])"],
    ),
    (
        "operator_unsqueeze_onednn_fuse_pass",
        "fused_transpose",
        ["x.transpose([2, 0, 1]).unsqueeze([0, 2])"],
    ),
    (
        "operator_reshape_onednn_fuse_pass",
        "fused_transpose",
        ["x.transpose([2, 0, 1]).reshape([2, -1])"],
    ),
    (
        "shuffle_channel_detect_pass",
        "shuffle_channel",
        ["two.reshape([2, 2, 2, 2, 4]).transpose([0, 2, 1, 3, 4]).reshape([2, 4, 2, 4])"],
    ),
    ("batch_norm_act_fuse_pass", "batch_norm", ["F.relu(F.batch_norm(two, wb, wvar, v, wb))"]),
    ("onednn_placement_pass", "relu6", ["F.relu6(x * 4)"]),
    ("onednn_placement_pass", "swish", ["F.swish(x)"]),
    ("onednn_placement_pass", "softmax", ["F.softmax(x, 1)"]),
    ("onednn_placement_pass", "depthwise_conv2d", ["F.conv2d(img, wd, groups=4)"]),
]

# Each case's name, and its expression and passes.
PROGRAMS = {case: (case, []) for case in CASES} | {
    f"{op}: {case}": (case, passes.split()) for passes, op, cases in FUSIONS for case in cases
}
