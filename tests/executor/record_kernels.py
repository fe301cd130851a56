"""Record each kernel case's program and results from Paddle 3.3.1.

python -m tests.executor.record_kernels [FILE]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import paddle

from tests.executor import recordings
from tests.executor.kernel_cases import PROGRAMS
from tests.executor.kernel_inputs import INPUTS


def overwritten(target, source):
    paddle.assign(source, target)
    return target * 2


def listed(*items):
    return paddle.tensor.create_array("float32", items)


def recurrent(x, gates, mode, count, lengths=None):
    """One layer in both directions, with its weights and states cut from `gates`."""
    matrices = [gates.roll(shift)[: 4 * count] for shift in range(4)]
    weights = [*matrices, *(matrix[:, 0] for matrix in matrices)]
    states = [x.sin(), x.cos()] if mode == "LSTM" else [x.sin()]
    unused = paddle.zeros([1], "uint8")
    lengths = None if lengths is None else lengths.astype("int32")
    settings = 0.0, True, 4, 4, 1, mode, 0, True
    out, _, final = paddle._C_ops.rnn(x, states, weights, lengths, unused, *settings)
    return out, final


NAMES = {
    "listed": listed,
    "recurrent": recurrent,
    "P": paddle,
    "F": paddle.nn.functional,
    "C": paddle._C_ops,
    "np": np,
    "heads": lambda x: x.reshape([0, 0, 2, 2]).transpose([0, 2, 1, 3]),
    "overwritten": overwritten,
}


def declare(name):
    array = INPUTS[name]
    if not name.startswith("w"):
        return paddle.static.data(name, array.shape, array.dtype)
    attr = paddle.ParamAttr(name, paddle.nn.initializer.Assign(array))
    return paddle.static.create_parameter(array.shape, array.dtype.name, attr=attr)


def record(expression, passes, file):
    code = compile(expression, "<case>", "eval")
    used = [name for name in code.co_names if name in INPUTS]
    main, startup = paddle.static.Program(), paddle.static.Program()
    executor, scope = paddle.static.Executor(paddle.CPUPlace()), paddle.static.Scope()
    with paddle.static.scope_guard(scope), paddle.static.program_guard(main, startup):
        results = eval(code, NAMES | {name: declare(name) for name in used})
        # A pass may replace the last op, so each result is read through a copy.
        outputs = [paddle.assign(result) for result in paddle.utils.flatten(results)]
        executor.run(startup)
        for name in passes:
            manager = paddle.pir.PassManager(4)
            manager.add_pass(name, {"__param_scope__": scope})
            manager.run(main)
        feeds = {name: INPUTS[name] for name in used if not name.startswith("w")}
        # Paddle will not itself turn a result that has a LoD into an array.
        arrays = [np.array(each) for each in executor.run(main, feeds, outputs, return_numpy=False)]
        if main.global_block().ops[-1].name() != "pd_op.fetch":
            paddle.pir.set_insertion_point_to_block_end(main.global_block())
            for column, output in enumerate(outputs):
                paddle._pir_ops.fetch(output, f"output_{column}", column)
    paddle.base.core.serialize_pir_program(main, str(file), trainable=False)
    return {"program": file.read_text(), "outputs": arrays}


def main(path=recordings.KERNELS):
    paddle.enable_static()
    recording = {}
    with tempfile.TemporaryDirectory() as folder:
        for name, (expression, passes) in PROGRAMS.items():
            try:
                recording[name] = record(expression, passes, Path(folder, "case.json"))
            except Exception as error:
                print(f"Paddle cannot run {name}: {' '.join(str(error).split())[-220:]}")
    recordings.write(path, recording)


if __name__ == "__main__":
    main(*sys.argv[1:])
