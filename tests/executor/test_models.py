"""Whole models against Paddle's outputs."""

import subprocess
import sys

import numpy as np
import pytest

import explorer
from tests.executor.recordings import assert_close

FLOAT_TOLERANCE = 1e-4
# A sum taken in another order can land on the other side of a rounding tie, which moves that
# activation by a whole level: 1/127 of its scale.
QUANTISED_TOLERANCE = 1 / 127

CORPUS = [
    *(f"models/{name}" for name in ("ppocrv4_rec", "ppocr_det", "slanet", "if_else")),
    *(f"cases/{name}" for name in ("cast_through_uint8", "dequantised_addend", "negative_perm")),
    *(f"cases/{name}" for name in ("in_place_after_identity", "integer_scale_chain")),
    "cases/two_quantised_operands",
]
EXPORTED = ["resnet18@64", "mobilenet_v3_small@64", "shufflenet_v2_x0_25@64", "squeezenet1_1@64"]
EXPORTED += ["encoder", "transformer", "lstm"]


def assert_runs_as_expected(folder, tolerance):
    outputs = explorer.run(explorer.load(folder), folder / "feeds.npz")
    with np.load(folder / "expected.npz") as expected:
        for actual, wanted in zip(outputs, expected.values(), strict=True):
            assert_close(actual, wanted, tolerance)


@pytest.mark.corpus
@pytest.mark.parametrize("name", CORPUS)
def test_real_model(corpus, name):
    assert_runs_as_expected(corpus / name, FLOAT_TOLERANCE)


@pytest.mark.corpus
def test_real_quantised_model(corpus):
    assert_runs_as_expected(corpus / "models/mobilenet_qdq", QUANTISED_TOLERANCE)


@pytest.fixture(scope="module")
def exported(tmp_path_factory, pytestconfig):
    folder = tmp_path_factory.mktemp("exported")
    command = [sys.executable, "-m", "tests.executor.export_models", folder, *EXPORTED]
    subprocess.run(command, check=True, cwd=pytestconfig.rootpath, timeout=600)
    return folder


@pytest.mark.paddle
@pytest.mark.parametrize("name", EXPORTED)
def test_exported_model(exported, name):
    assert_runs_as_expected(exported / name, FLOAT_TOLERANCE)
