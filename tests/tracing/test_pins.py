"""Keeping chosen ops in float32."""

import numpy as np
import pytest

import explorer
from explorer import ExplorerError
from tests.support.planted import chain


@pytest.fixture(scope="module")
def digits():
    return explorer.trace(explorer.example("digits_cnn"))


@pytest.mark.parametrize(
    ("pin", "ids"),
    [
        (20, [20]),
        (np.int64(20), [20]),
        ("conv2d #20", [20]),
        ("#20", [20]),
        ("fused_conv2d #15", [15]),
        ("conv2d", [15, 20]),
        ("pd_op.matmul", [26, 31]),
        ("batch_norm", [16, 21]),
        ("Linear", [26, 27]),
        ("/ConvBlock_1/", [20, 21, 22, 24]),
        ("ConvBlock/ReLU", [17]),
        ("*/ReLU", [17, 22]),
        ("Linear*", [26, 27, 31, 32]),
        (["softmax", [20, "softmax"]], [20, 33]),
    ],
)
def test_what_a_pin_names(digits, pin, ids):
    assert [op.id for op in digits.pin(pin).pins] == ids
    assert [op.id for op in explorer.trace(digits.history.first, pins=pin).pins] == ids


@pytest.mark.parametrize(
    ("pin", "message"),
    [
        ("matmull", "matches no op. Did you mean 'matmul'"),
        ("MaxPool2D", "Did you mean 'ConvBlock/MaxPool2D'"),
        ("", "matches no op"),
        ("relu #20", "Did you mean 'conv2d #20'"),
        (9999, "There is no op #9999"),
        (0, "has no precision of its own"),
        (1.5, "1.5 is not a pin"),
        (True, "True is not a pin"),
    ],
)
def test_a_bad_pin(digits, pin, message):
    with pytest.raises(ExplorerError, match=message):
        digits.pin(pin)


def test_pins_need_the_placement():
    with pytest.raises(ExplorerError, match="Add the pipeline 'bf16'"):
        explorer.trace(chain(), "clean", pins="matmul")


def test_a_pinned_op_stays_float32_and_says_why(digits):
    pinned = digits.pin(digits.result.ops_by_id[20])
    row = next(row for row in pinned.placements if row.op_id == 20)
    assert (row.precision, row.reason) == ("float32", "it is pinned to float32 by the user")
    assert pinned.first_wrong() is None
    assert digits.pins == ()


def test_pins_add_up_and_come_off(digits):
    both = digits.pin("conv2d").pin("softmax")
    assert both.pins == ("conv2d #15", "conv2d #20", "softmax #33")
    assert both.unpin(15).pins == ("conv2d #20", "softmax #33")
    assert str(both.unpin(both.pins).result) == str(digits.result)


def test_pins_do_not_travel_with_a_graph(digits):
    assert explorer.trace(digits.pin("conv2d").steps[0].before).pins == ()


def test_pins_can_make_an_orphan():
    trace = explorer.trace(chain(layers=3), pins=["Net/Dense_0/Act", "Net/Dense_1/Act"])
    assert [row.cause for row in trace.placements][1:4] == ["pinned", "orphan", "pinned"]


def test_a_what_if_equals_a_fresh_trace_and_shares_its_activations(digits):
    what_if = digits.pin("Linear_1")
    fresh = explorer.trace(explorer.example("digits_cnn"), pins="Linear_1")
    assert what_if.accuracy() == fresh.accuracy()
    assert what_if.prices == fresh.prices
    early = digits.result.ops_by_id[26].output.id
    old, new = (trace.samples.tensors(len(trace.steps), early) for trace in (digits, what_if))
    assert old[0] is new[0]


def test_a_legacy_model_is_pinned_after_its_translation():
    trace = explorer.trace(explorer.example("digits_int8_legacy"), pins="matmul")
    assert {row.cause for row in trace.placements if row.op.kind == "matmul"} == {"pinned"}
