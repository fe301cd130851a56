"""Record the quantiser cases. Run once under Paddle 2.6.2 and once under Paddle 3.3.1.

python -m tests.executor.record_quantisers

Paddle 3's executor runs `dequantize_linear` as `quantize_linear`, so it records only oneDNN's ops.
"""

import zlib  # noqa: F401  (Paddle 2.6.2 crashes unless this comes first)
from contextlib import nullcontext

import paddle

from tests.executor import recordings
from tests.executor.quantiser_cases import ONEDNN_QUANTISERS, QUANTISERS

LEGACY_NAMES = {"scale": "Scale", "shift": "Shift", "transpose_x": "transpose_X"}


def result_slots(op):
    if op in ("quantize", "dequantize"):
        return ["Output"]
    if op.endswith("_linear"):
        return ["Y"]
    if op == "lrn":
        return ["Out", "MidOut"]
    return ["Out"] if op.endswith(("max_abs", "matmul")) else ["Out", "OutScale"]


def record(op, operands, attrs):
    program, scope = paddle.static.Program(), paddle.static.Scope()
    block = program.global_block()

    def declare(name, array):
        if isinstance(array, list):
            return [declare(f"{name}{index}", item) for index, item in enumerate(array)]
        scope.var(name).get_tensor().set(array, paddle.CPUPlace())
        return block.create_var(name=name, shape=array.shape, dtype=array.dtype, persistable=True)

    inputs = {slot: declare(slot, array) for slot, array in operands.items()}
    outputs = {slot: block.create_var(name=slot) for slot in result_slots(op)}
    attrs = {LEGACY_NAMES.get(name, name): value for name, value in attrs.items()}
    if "Input" in operands:
        attrs["use_mkldnn"] = attrs["use_onednn"] = True
    block.append_op(type=op.removeprefix("legacy_"), inputs=inputs, outputs=outputs, attrs=attrs)
    executor = paddle.static.Executor(paddle.CPUPlace())
    return executor.run(program, fetch_list=result_slots(op)[:1], scope=scope)[0]


def main():
    paddle.enable_static()
    is_old = paddle.__version__.startswith("2.")
    with nullcontext() if is_old else paddle.pir_utils.OldIrGuard():
        results = [record(*case) for case in (QUANTISERS if is_old else ONEDNN_QUANTISERS)]
    recordings.write(recordings.QUANTISERS if is_old else recordings.ONEDNN_QUANTISERS, results)


if __name__ == "__main__":
    main()
