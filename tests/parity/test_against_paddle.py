"""Parity with a running Paddle. EXPLORER_PARITY_SEEDS sets how many random graphs are tried."""

import os
import random
import subprocess
import sys

import pytest

from explorer.formats import load
from explorer.passes import DEFAULT_PASSES, choose_passes
from tests.parity import export_families
from tests.parity.export_families import CALLS, FAMILIES
from tests.parity.subjects import CORPUS, EXAMPLES, SUBJECTS, passes_for
from tests.support.general_cases import GENERAL, general_graph
from tests.support.paddle_passes import PaddlePasses
from tests.support.parity import compare, compare_dumps, foresees_failure
from tests.support.parity_cases import CASES, PADDLE_FAILS, program
from tests.support.random_graphs import random_graph

pytestmark = pytest.mark.paddle

SEEDS = range(1000, 1000 + int(os.environ.get("EXPLORER_PARITY_SEEDS", "48")))
FUSIONS = [
    "depthwise_conv_onednn_pass",
    "conv2d_bias_fuse_pass",
    "conv2d_transpose_bias_fuse_pass",
    "matmul_add_act_fuse_pass",
    "fc_onednn_enable_pass",
    "matmul_elementwise_add_fuse_pass",
    "matmul_activation_fuse_pass",
    "conv_elementwise_add_onednn_fuse_pass",
    "conv_activation_onednn_fuse_pass",
    "elementwise_act_onednn_fuse_pass",
]


@pytest.fixture(scope="module")
def paddle():
    with PaddlePasses() as worker:
        yield worker


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    command = [sys.executable, export_families.__file__, folder]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr[-2000:]
    return folder


def assert_parity(parity):
    assert not parity.differences, "\n".join(parity.differences)
    assert not parity.failure or foresees_failure(parity), parity.failure


def _exported_case(name):
    reason = "Paddle forgets the sizes of a sum whose axis is a tensor; we keep them"
    known = pytest.mark.xfail(name == "sum_on_tensor_axis", reason=reason, strict=True)
    return pytest.param(name, marks=known)


@pytest.mark.parametrize("name", [_exported_case(name) for name in [*FAMILIES, *CALLS]])
def test_models_that_paddle_exports(paddle, exported, name):
    parity = compare(paddle, load(exported / f"{name}.json"))
    assert_parity(parity)
    assert parity.compared == len(DEFAULT_PASSES)


@pytest.mark.parametrize("name", FAMILIES)
def test_general_passes_on_models_that_paddle_exports(paddle, exported, name):
    parity = compare(paddle, load(exported / f"{name}.json"), GENERAL)
    assert_parity(parity)
    assert parity.compared == len(GENERAL)


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_general_passes_in_any_order(paddle, seed):
    names = random.Random(seed).sample([*GENERAL, "identity_op_clean_pass"], 4)
    assert_parity(compare(paddle, general_graph(seed), names))


@pytest.mark.parametrize("name", EXAMPLES)
def test_shipped_examples(paddle, name):
    parity = compare(paddle, SUBJECTS[f"example/{name}"][0]())
    assert_parity(parity)
    assert parity.compared == len(DEFAULT_PASSES)


@pytest.mark.corpus
@pytest.mark.parametrize("name", CORPUS)
def test_real_models(paddle, name):
    parity = compare(paddle, CORPUS[name][0]())
    assert_parity(parity)
    assert bool(parity.failure) == (name in ("models/slanet", "cases/negative_perm"))


@pytest.mark.parametrize("name", CASES)
def test_small_programs(paddle, name):
    parity = compare(paddle, program(CASES[name]))
    assert_parity(parity)
    assert [*DEFAULT_PASSES, None][parity.compared] == PADDLE_FAILS.get(name)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_graphs(paddle, seed):
    assert_parity(compare(paddle, random_graph(seed), passes_for(seed)))


@pytest.mark.parametrize("seed", SEEDS[::4])
def test_passes_left_out_or_run_twice(paddle, seed):
    chance = random.Random(seed)
    names = [name for name in DEFAULT_PASSES for _ in range(chance.choice([0, 1, 1, 1, 2]))]
    parity = compare(paddle, random_graph(seed), names)
    # Half a bf16 pipeline can leave a combine with a stale type, which Paddle's verifier rejects.
    rejected = "must be equal to type" in (parity.failure or "")
    assert_parity(parity._replace(failure=None) if rejected else parity)


@pytest.mark.parametrize("seed", SEEDS[::4])
def test_graphs_that_paddle_has_fused(paddle, seed):
    # Without the pass that makes fc, the same ops become fused_matmul.
    fusions = [name for name in FUSIONS if seed % 8 or name != "matmul_add_act_fuse_pass"]
    passes = choose_passes("bf16")
    dumps = paddle.run(random_graph(seed, 16, hazards=False), fusions + [p.name for p in passes])
    fused, *expected = dumps.graphs[len(fusions) - 1 :]
    assert_parity(compare_dumps(fused, passes, expected, dumps.failure))
