"""Post-training quantisation of the trained CNN. `examples.py` runs this under Paddle 2.6.2."""

import zlib  # noqa: F401  Paddle 2.6 crashes on compressed data unless zlib is loaded first.

# isort: split
import sys
from pathlib import Path

import numpy as np
import paddle
from networks import DigitsCNN, digits, export
from paddle.base.proto import framework_pb2
from paddle.static.quantization import PostTrainingQuantization

CALIBRATION_BATCHES = 8
BATCH = 32


class Calibration(paddle.io.IterableDataset):
    def __iter__(self):
        (images, _), _ = digits()
        for start in range(0, CALIBRATION_BATCHES * BATCH, BATCH):
            yield {"image": images[start : start + BATCH]}


def quantise(executor, scratch, folder):
    loader = paddle.io.DataLoader(Calibration(), batch_size=None, places=paddle.CPUPlace())
    quantiser = PostTrainingQuantization(
        executor,
        model_dir=str(scratch),
        model_filename="float.pdmodel",
        params_filename="float.pdiparams",
        data_loader=loader,
        batch_nums=CALIBRATION_BATCHES,
        algo="abs_max",
        quantizable_op_type=["conv2d", "matmul_v2"],
        weight_quantize_type="channel_wise_abs_max",
        onnx_format=True,
    )
    quantiser.quantize()
    quantiser.save_quantized_model(str(folder), "inference.pdmodel", "inference.pdiparams")


def strip_call_stacks(path):
    """They hold the paths of the machine that exported the model."""
    program = framework_pb2.ProgramDesc.FromString(path.read_bytes())
    for op in (op for block in program.blocks for op in block.ops):
        for attr in [attr for attr in op.attrs if attr.name == "op_callstack"]:
            op.attrs.remove(attr)
    path.write_bytes(program.SerializeToString())


def main(scratch, folder):
    network = DigitsCNN()
    network.set_state_dict(dict(np.load(scratch / "state.npz")))
    export(network, scratch / "float")

    paddle.enable_static()
    executor = paddle.static.Executor(paddle.CPUPlace())
    quantise(executor, scratch, folder)
    strip_call_stacks(folder / "inference.pdmodel")

    program, _, fetches = paddle.static.load_inference_model(str(folder / "inference"), executor)
    outputs = executor.run(program, dict(np.load(folder / "feeds.npz")), fetches)
    np.savez_compressed(folder / "expected.npz", *outputs)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
