"""The predictor of the installed Paddle. tests/test_faults.py runs it on small faulty programs."""

import pytest

import explorer
from explorer.passes.targets import Setup
from explorer.predictor import Inquiry, Traced
from explorer.predictor.runner import open_predictor
from explorer.replay.process import PaddleProcess
from tests.support.environment import cpu_flags
from tests.support.fake_predictor import chain
from tests.support.random_graphs_ops import Net
from tests.support.small import loop, normal, start

pytestmark = pytest.mark.paddle


def emulates_bf16():
    flags = cpu_flags()
    return "avx512bw" in flags and "avx512_bf16" not in flags


@pytest.fixture(scope="module")
def session():
    with open_predictor(PaddleProcess()) as opened:
        yield opened


@pytest.mark.parametrize("passes", [[], ["cpu_bfloat16_pass"]])
@pytest.mark.parametrize("name", ["digits_cnn", "attention", "digits_int8_legacy"])
def test_sound_examples_have_no_fault(session, name, passes):
    if passes and name == "digits_cnn" and emulates_bf16():
        pytest.skip("oneDNN's bf16 pool2d throws on a CPU that has AVX-512 without BF16")
    traced = Traced(explorer.example(name), [explorer.example_feeds(name)], passes)
    report = Inquiry(traced, session).report()
    assert report.ok, report.summary
    assert report.drift.top1 > 0.95
    assert report.latency_ms > 0


@pytest.mark.corpus
@pytest.mark.parametrize("name", ["ppocrv4_rec", "legacy_mtcnn_pnet", "if_else"])
def test_sound_models_have_no_fault(session, corpus, name):
    folder = corpus / "models" / name
    trace = explorer.trace(folder, [], folder / "feeds.npz")
    report = Inquiry(Traced(trace.history.first, trace.samples.feeds), session).report()
    assert (report.ok, report.conclusive) == (True, True), report.summary


@pytest.mark.corpus
def test_the_detector_reduces_to_nearest_interp(corpus, tmp_path):
    folder = corpus / "models" / "ppocr_det"
    report = explorer.trace(folder, [], folder / "feeds.npz").run_predictor()
    assert (report.kind, report.culprit.kind) == ("kernel", "nearest_interp")
    assert [op.kind for op in report.program] == ["data", "nearest_interp", "fetch"]
    assert report.avoidance.line == 'config.delete_pass("onednn_placement_pass")'
    assert report.reduce(tmp_path).in_paddle


def test_a_silent_wrong_value_reduces_and_reproduces(tmp_path):
    net = Net()
    x = net.op("tanh", net.input("x", (1, 4, 4, 4)))
    product = net.conv(x, name="conv2d_transpose")
    graph = net.finish(net.op("sin", net.op("add", product, net.parameter(4))))
    report = explorer.trace(graph, []).run_predictor()
    assert (report.ok, report.message, report.culprit.kind) == (False, None, "add")
    assert report.avoidance.pass_name == "conv2d_transpose_bias_fuse_pass"
    assert "off by" in report.reduce(tmp_path).summary


def test_a_hang_is_stopped_and_the_next_program_runs():
    b, x = start()
    endless = b.finish(loop(b, x, 2**60, lambda value, _: b.op("sin", value)))
    process, samples = PaddleProcess(), [{"x": normal(4, 4)}]
    with open_predictor(process) as session:
        assert session.run(chain("sin"), samples, Setup()).ending == "done"
        limit, process.timeout = process.timeout, 1
        assert session.run(endless, samples, Setup()).ending == "hang"
        process.timeout = limit
        assert session.run(chain("sin"), samples, Setup()).ending == "done"
