"""The ops of detectors and decoders against what Paddle gave for the same programs."""

import numpy as np
import pytest

import explorer
from explorer.executor.call import ExecutionError
from explorer.executor.legacy import is_declared
from explorer.executor.registry import WIDE, Unsupported
from explorer.ir.attrs import as_float32
from tests.building.test_against_recordings import faults_of_signatures, faults_of_types
from tests.executor import recordings
from tests.executor.detection_cases import CASES
from tests.executor.kernel_inputs import INPUTS
from tests.executor.one_op import compute
from tests.executor.test_kernels import TOLERANCE, CheckedInterpreter, assert_matches, load

RECORDED = recordings.read(recordings.DETECTION_KERNELS)
BOXES, ODDS, HEAD = INPUTS["boxes"], INPUTS["odds"], INPUTS["head"]
LIMITS = {"score_threshold": 0.1, "nms_top_k": 5, "keep_top_k": 5}


@pytest.mark.parametrize("name", CASES)
def test_kernel_matches_paddle(name):
    assert_matches(RECORDED[name])


@pytest.mark.parametrize("name", CASES)
def test_kernel_keeps_float64(name):
    feeds = {key: a.astype(np.float64) if a.dtype.kind == "f" else a for key, a in INPUTS.items()}
    outputs = CheckedInterpreter(load(RECORDED[name]), feeds, WIDE).run()
    for actual, expected in zip(outputs, RECORDED[name]["outputs"], strict=True):
        wide = expected.astype(np.float64) if expected.dtype.kind == "f" else expected
        recordings.assert_close(actual, wide, TOLERANCE)


@pytest.mark.parametrize("faults_of", [faults_of_types, faults_of_signatures])
def test_new_ops_are_as_paddle_makes_them(faults_of):
    assert {str(fault) for case in RECORDED.values() for fault in faults_of(load(case))} == set()


def test_the_ops_that_list_boxes_say_so():
    ops = [op for case in RECORDED.values() for op in load(case) if op.inputs]
    listing = {op.kind for op in ops if is_declared(op, "lists_boxes")}
    assert listing == {"multiclass_nms3", "matrix_nms", "nms", "generate_proposals"}


def test_a_float32_factor_resizes_as_the_paddle_that_wrote_it():
    """Paddle 2.6.2 and 3.0.0 give these sizes. In float64 they would be 62 and 6."""
    x = np.zeros((1, 1, 90, 10), np.float32)
    out = compute("nearest_interp", x, scale=[as_float32(0.7)] * 2, interp_method="nearest")
    assert out.shape == (1, 1, 63, 7)


@pytest.mark.parametrize(
    ("op", "operands", "attrs", "words"),
    [
        ("multiclass_nms3", [BOXES, ODDS[..., :5]], LIMITS, "do not fit boxes"),
        ("matrix_nms", [BOXES[..., :3], ODDS], LIMITS, "4 coordinates"),
        ("roi_align", [HEAD, BOXES[0], np.int32([1, 2])], {}, "do not share 12 boxes"),
        ("roi_pool", [HEAD, BOXES[0], np.int32([12])], {}, "do not share 12 boxes"),
        ("roi_align", [HEAD[:1], BOXES[0] * 1e12], {}, "limit"),
        ("roi_pool", [HEAD[:1], BOXES[0]], {"pooled_height": 10**10}, "limit"),
        ("yolo_box", [HEAD, np.ones((2, 2), np.int32)], {"anchors": [1, 1]}, "16 channels"),
        ("box_coder", [BOXES[0], BOXES[1], BOXES[1]], {"variance": [1.0] * 4}, "given twice"),
        ("deformable_conv", [HEAD[:, :4], HEAD, INPUTS["w"]], {}, "offsets do not have"),
        ("grid_sample", [HEAD, INPUTS["grid"]], {}, "does not fit"),
        ("viterbi_decode", [INPUTS["x"], INPUTS["wm"], np.int64([2, 4])], {}, "longest length"),
        ("unpool", [HEAD, np.full(HEAD.shape, 9), np.int64([3, 3])], {"ksize": [2, 2]}, "outside"),
    ],
)
def test_what_paddle_cannot_run_is_an_error(op, operands, attrs, words):
    with pytest.raises(ExecutionError, match=words):
        compute(op, *operands, **attrs)


@pytest.mark.parametrize(
    ("op", "operands", "attrs", "words"),
    [
        ("multiclass_nms3", [np.tile(BOXES, 4), ODDS], LIMITS, "polygons"),
        ("multiclass_nms3", [BOXES[..., [0, 1, 2, 3, 2, 1, 0, 3]], ODDS], LIMITS, "sides cross"),
        ("roi_align", [HEAD, BOXES[0]], {}, "LoD"),
        ("box_clip", [BOXES[0], np.ones((2, 3), np.float32)], {}, "LoD"),
    ],
)
def test_what_is_not_implemented_is_refused(op, operands, attrs, words):
    with pytest.raises(Unsupported, match=words):
        compute(op, *operands, **attrs)


@pytest.mark.corpus
def test_a_detector_that_ends_in_nms_gives_paddles_boxes(corpus):
    folder = corpus / "cases" / "nms_detector"
    outputs = explorer.run(explorer.load(folder), folder / "feeds.npz")
    with np.load(folder / "expected.npz") as expected:
        for ours, theirs in zip(outputs, expected.values(), strict=True):
            recordings.assert_close(ours, theirs, TOLERANCE)
