"""Legacy programs of a matmul and a scale, as plain data that Paddle 2.6.2 can build too.

An op is (type, inputs by slot, outputs by slot, attributes). `x` and `t` are fed; `w` and `s` are
parameters. Every variable whose name starts with `out` is fetched.
"""

WEIGHTS = {"w": [[1.0, -2.0], [0.5, 3.0]], "s": [0.125]}
FEEDS = {"x": [2, 2], "t": [1]}


def matmul(x="x", y="w", out="m", **attrs):
    given = {"transpose_X": False, "transpose_Y": False, "alpha": 2.0, **attrs}
    return "matmul", {"X": [x], "Y": [y]}, {"Out": [out]}, _present(given)


def matmul_v2(x="x", y="w", out="m", **attrs):
    given = {"trans_x": False, "trans_y": False, **attrs}
    return "matmul_v2", {"X": [x], "Y": [y]}, {"Out": [out]}, _present(given)


def scale(x="m", out="out", tensor=(), slot="ScaleTensor", **attrs):
    given = {"scale": 0.25, "bias": 0.0, "bias_after_scale": True, **attrs}
    return "scale", {"X": [x], slot: list(tensor)}, {"Out": [out]}, _present(given)


def relu(x, out):
    return "relu", {"X": [x]}, {"Out": [out]}, {}


def _present(attrs):
    return {name: value for name, value in attrs.items() if value is not None}


def _variants(product):
    return {
        "plain": [product(), scale()],
        "bias_first": [product(), scale(bias_after_scale=False)],
        "bias": [product(), scale(bias=0.5)],
        "tiny_bias": [product(), scale(bias=1e-6)],
        "scale_parameter": [product(), scale(tensor=["s"])],
        "scale_fed": [product(), scale(tensor=["t"])],
        "two_scale_tensors": [product(), scale(tensor=["s", "t"])],
        "unknown_slot": [product(), scale(tensor=["s"], slot="BiasTensor")],
        "no_weight": [product(y="x"), scale()],
        "two_scales": [product(), scale(out="a"), scale("a", scale=3.0)],
        "twice": [product(), scale(out="a"), product("a", out="b"), scale("b", scale=3.0)],
        "tied": [product(), scale(), product(out="out_other")],
        "shared_result": [product(), scale(), relu("m", "out_other")],
        "not_a_matmul": [relu("x", "m"), scale()],
        "missing_attribute": [product(), scale(bias_after_scale=None)],
        "extra_attribute": [product(use_mkldnn=True, mine=3), scale()],
    }


CASES = {
    **{f"matmul/{name}": ops for name, ops in _variants(matmul).items()},
    **{f"matmul_v2/{name}": ops for name, ops in _variants(matmul_v2).items()},
    "matmul/transposed": [matmul(transpose_Y=True), scale()],
    "matmul/integer_alpha": [matmul(alpha=2), scale()],
    "matmul/no_transpose": [matmul(transpose_X=None), scale()],
    "matmul_v2/transposed": [matmul_v2(trans_y=True), scale()],
}


def pass_for(case):
    return f"{case.partition('/')[0]}_scale_fuse_pass"
