"""Lists of boxes are matched, and limits are measured on what enters the NMS."""

import numpy as np
import pytest

import explorer
from explorer.evaluate.boxes import BoxChange, find_picking, match_boxes
from explorer.ir import Builder, TensorType
from explorer.predictor.tolerance import Reference
from tests.support.small import normal, scale

BOXES = np.float32([[0, 0.9, 0, 0, 10, 10], [1, 0.8, 0, 0, 10, 10], [1, 0.7, 50, 50, 70, 90]])
NMS = {"score_threshold": 0.3, "nms_top_k": 100, "keep_top_k": 100, "nms_threshold": 0.5}
NMS |= {"normalized": False, "nms_eta": 1.0, "background_label": -1}


def change(other):
    return match_boxes([BOXES, np.int32([3])], [other, np.int32([0])], frozenset({0, 1})).change


def test_the_order_of_boxes_does_not_matter():
    assert change(BOXES[::-1]) == BoxChange(3, 0, 0, 0.0)


def test_boxes_are_kept_lost_and_gained():
    moved, relabelled = BOXES[2] + [0, 0, 2, 0, 0, -1], BOXES[0] + [5, 0, 0, 0, 0, 0]
    far = BOXES[1] + [0, 0, 20, 20, 20, 20]
    assert change(np.stack([relabelled, far, moved, BOXES[1]])) == BoxChange(2, 1, 2, 2.0)


@pytest.mark.parametrize("empty", [np.float32([[-1]]), np.zeros((0, 6), "float32")])
def test_an_empty_list_loses_them_all(empty):
    assert change(empty) == BoxChange(0, 3, 0, 0.0)


def detector():
    b = Builder("detector")
    x = b.input("x", (1, 40, 8))
    corner = scale(b, b.op("matmul", x, b.weight("place", normal(8, 2))), 30.0, 100.0)
    ends = b.op("builtin.combine", corner, scale(b, corner, 1.0, 20.0))
    boxes = b.add(
        "concat",
        [ends, b.op("full", value=2, dtype="int32")],
        types=[TensorType("float32", (1, 40, 4))],
    ).output
    logits = b.op("matmul", b.op("relu", x), b.weight("kind", normal(8, 2, seed=1)))
    scores = b.op("transpose", b.op("sigmoid", logits), perm=[0, 2, 1])
    types = [
        TensorType("float32", (-1, 6)),
        TensorType("int32", (-1, 1)),
        TensorType("int32", (1,)),
    ]
    rows, _, number = b.add("multiclass_nms3", [boxes, scores, None], NMS, types).outputs
    return b.finish(rows, number, b.op("tanh", logits)), {"x": normal(1, 40, 8, seed=2)}


def test_only_what_follows_the_nms_is_a_list_of_boxes():
    assert find_picking(detector()[0]).outputs == {0, 1}


def test_bf16_is_measured_on_what_enters_the_nms():
    graph, feeds = detector()
    drift = explorer.trace(graph, "bf16", feeds).drift
    assert drift.measured_at.startswith("multiclass_nms3")
    assert 35 < drift.sqnr_db < 60
    assert drift.boxes.kept + drift.boxes.lost == len(explorer.run(graph, feeds)[0]) > 20
    assert 0 < drift.boxes.moved < 5
    assert "on the tensors that enter multiclass_nms3" in str(drift)


def test_expected_boxes_may_come_in_any_order_but_none_may_be_missing():
    graph, feeds = detector()
    rows, number, others = explorer.run(graph, feeds)
    assert explorer.trace(graph, [], feeds, expected=[rows[::-1], number, others]).outcome == "pass"
    fewer = [rows[3:], number - 3, others]
    assert explorer.trace(graph, [], feeds, expected=fewer).outcome == "fail"
    assert "3 lost" in Reference(graph, feeds).judge(fewer, bf16=False).mismatch
    rescored = [rows * np.float32([1, 0.5, 1, 1, 1, 1]), number, others]
    assert explorer.trace(graph, [], feeds, expected=rescored).outcome == "fail"


def test_a_rule_that_changes_the_nms_itself_moves_the_outputs():
    @explorer.rule("multiclass_nms3")
    def stricter(op, match):
        match.require(op.attrs["score_threshold"] < 0.5, "it is strict")
        match.update(op, attrs={**op.attrs, "score_threshold": 0.9})

    graph, feeds = detector()
    trace = explorer.trace(graph, [stricter], feeds)
    assert trace.outcome == "fail"
    assert trace.drift.boxes.lost > 0
    assert trace.drift.sqnr_db < 20
