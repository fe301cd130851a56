"""The programs of optimised_cases.py, as given and as optimised, with Paddle's real outputs.

python -m tests.legacy.optimised PADDLE_26_PYTHON [CASE...]

That records them again: all of them, or those that are named.
"""

import io
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

import explorer
from explorer.formats.legacy.reader import read_legacy_program
from explorer.formats.legacy.writer import write_legacy_program
from explorer.formats.params import write_params
from explorer.ir.legacy import LEGACY, inputs_in
from explorer.legacy.levels import data_operand, level_dtype
from tests.executor import recordings
from tests.legacy.predict import predict

RECORDING = Path(__file__).with_name("optimised.json.xz")
SUFFIXES = (".pdmodel", ".pdiparams")
TARGETS = ("cpu", "onednn", "int8")


@cache
def recorded():
    return recordings.read(RECORDING)


def ops_run_by_paddle():
    cases = (case for case in recorded()["optimised"].values() if case["outputs"])
    graphs = (read_legacy_program(case["files"][0].tobytes(), "recorded")[0] for case in cases)
    return [op for graph in graphs for op in graph if op.name.startswith(LEGACY)]


def write_files(files, prefix):
    for suffix, content in zip(SUFFIXES, files, strict=True):
        prefix.with_suffix(suffix).write_bytes(content.tobytes())
    return prefix.with_suffix(".pdmodel")


def write_given(case, folder):
    return write_files(recorded()["given"][case], folder / case)


def _files(graph):
    used = {value.parameter_name for value in graph.values_by_id.values()}
    weights = io.BytesIO()
    write_params(weights, {name: each for name, each in graph.weights.items() if name in used})
    return [np.frombuffer(each, "u1") for each in (write_legacy_program(graph), weights.getvalue())]


def multiplies_signed_levels(op):
    return op.kind in ("fused_conv2d", "fc") and level_dtype(data_operand(op)) == "int8"


def _alike_on_every_cpu(graph):
    """Without VNNI, oneDNN halves the weights for a signed input, and large products saturate.

    Even levels up to 64 survive both.
    """
    for op in graph:
        if multiplies_signed_levels(op):
            (value,) = inputs_in(op, "Filter") or inputs_in(op, "W")
            weight, scales = graph.weights[value.name], np.float32(op.attrs["Scale_weights"])
            scales = scales if op.kind == "fc" else scales.reshape(-1, 1, 1, 1)
            graph.weights[value.name] = np.rint(weight * scales / 4).clip(-32, 32) * 2 / scales
        elif op.attrs.get("Shift_data"):
            for value in (*inputs_in(op, "WeightX"), *inputs_in(op, "WeightH")):
                graph.weights[value.name] = graph.weights[value.name] * 0.45
    return graph


def _record(version, python, programs, x, folder):
    files, jobs = {}, []
    for path in programs:
        for target in TARGETS:
            trace = explorer.trace(
                path, feeds={"x": x}, target=target, backend="paddle", paddle_python=python
            )
            key = f"{path.stem}-{target}-{version}"
            if trace.failure:
                # Paddle 2.6.2's self_attention_fuse_pass needs AVX-512.
                print(f"{key} is left out. {trace.failure}")
                continue
            files[key] = _files(_alike_on_every_cpu(trace.result.copy()))
            is_altered = target == "int8"
            jobs.append(
                (write_files(files[key], folder / key), "none") if is_altered else (path, target)
            )
    results = zip(files, predict(python, jobs, x, folder), strict=True)
    return {key: {"files": files[key], "outputs": outputs} for key, (_, outputs) in results}


def _main(folder, legacy_python, *names):
    cases = Path(__file__).with_name("optimised_cases.py")
    subprocess.run([legacy_python, cases, folder], check=True, timeout=600)
    x, programs, given = np.load(folder / "x.npy"), sorted(folder.glob("*.pdmodel")), {}
    optimised = {}
    if names:
        programs = [folder / f"{name}.pdmodel" for name in names]
        given, optimised = recorded()["given"], recorded()["optimised"]
    for path in programs:
        # Writing it anew leaves out the call stacks, which hold the recorder's own paths.
        given[path.stem] = _files(explorer.load(path))
        write_files(given[path.stem], path)
    for version, python in (("2", legacy_python), ("3", sys.executable)):
        (folder / version).mkdir()
        optimised |= _record(version, python, programs, x, folder / version)
    recordings.write(RECORDING, {"x": x, "given": given, "optimised": optimised})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        _main(Path(temporary), *sys.argv[1:])
