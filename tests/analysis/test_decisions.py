"""Reasons, conversions and the precision map, and the bf16 faults that users have reported."""

import pytest

import explorer
from tests.support import small
from tests.support.parity_cases import REPORTED, program


def traced(name):
    return explorer.trace(program(REPORTED[name]), "bf16")


def causes(trace):
    return {row.op.kind: row.cause for row in trace.placements}


@pytest.mark.parametrize("name", REPORTED)
def test_a_reported_case_is_sound_and_every_op_has_a_cause(name):
    trace = traced(name)
    assert {"exact"} <= set(small.verdicts(trace)) <= {"exact", "close", "lossy"}
    assert "undecided" not in causes(trace).values()


def test_an_integer_operand_is_named():
    rows = {row.op.kind: row for row in traced("shape_then_slice").placements}
    assert (rows["slice"].cause, rows["slice"].precision[:3]) == ("input dtype", "int")
    assert rows["slice"].reason.startswith("oneDNN's slice takes no int")
    b, x = small.start(dtype="int32")
    (row,) = explorer.trace(b.finish(b.op("add", x, x)), "bf16").placements
    assert (row.cause, row.reason) == ("input dtype", "operand 0 is int32, not float32")


def test_each_kind_of_reason_has_its_cause():
    b, x = small.start()
    pair = b.op("sigmoid", b.op("relu", x))
    marked = b.op("onednn_op.gelu", b.op("tanh", pair), mkldnn_data_type="int8", approximate=False)
    lone = b.op("softmax", b.op("sin", marked), axis=-1)
    assert causes(explorer.trace(b.finish(b.op("sin", lone)), "bf16")) == {
        "relu": "placed",
        "sigmoid": "placed",
        "tanh": "not on the bf16 list",
        "gelu": "int8",
        "sin": "no oneDNN kernel",
        "softmax": "orphan",
    }


def test_flipping_is_one_entry_and_one_span():
    trace = traced("between_untyped")
    (relu,) = (row for row in trace.placements if row.op.kind == "relu")
    placed, reverted, flipping = trace.decisions.history(relu.op_id)
    assert (placed.text[:8], reverted.text[:7], flipping.flips) == ("bfloat16", "float32", 8)
    assert trace.decisions.flip_spans() == [(flipping.step, flipping.last_step + 1)]
    at = [trace.placements_at(entry.step + 1) for entry in (placed, reverted)]
    assert [row.cause for rows in at for row in rows if row.op.kind == "relu"] == [
        "placed",
        "orphan",
    ]


def test_a_surviving_conversion_says_why_and_a_squashed_one_when():
    b, x = small.start()
    trace = explorer.trace(b.finish(b.op("sin", b.op("sigmoid", b.op("relu", x)))), "bf16")
    assert [(row.kind, row.bytes, row.reason) for row in trace.conversions] == [
        (
            "quantize",
            64,
            "it stays: x is float32, with no dequantize to cancel; "
            "its result goes to relu #1, not to a conv2d",
        ),
        (
            "dequantize",
            64,
            "it stays: its result goes to sin #3, not to a quantize; "
            "sigmoid #2 cannot be told to give float32",
        ),
    ]
    last = len(trace.steps) - 1
    assert [row.reason for row in trace.conversions_at(last)].count(f"step {last} squashes it") == 2


def test_a_dequantize_stays_for_its_float32_users_alone():
    trace = traced("mixed_users")
    (step,) = (s for s in trace.steps if s.pattern == "DequantQuantBf16MultiUserPattern")
    (kept,) = (row for row in trace.conversions if row.op_id == step.rewrite.matched[0])
    precisions = {row.op: row.precision for row in trace.placements}
    assert {precisions.get(user, "float32") for user in kept.users} == {"float32"}


def test_the_map_counts_regions_multiply_adds_and_bytes():
    b, x = small.start((2, 3, 5, 5))
    first = b.op("relu", small.conv(b, x))
    second = b.op("relu", b.op("matmul", b.op("sin", first), b.weight("w", small.normal(5, 7))))
    found = explorer.trace(b.finish(second), "bf16").precision_map()
    assert [(region.precision, region.ops) for region in found.regions] == [
        ("bfloat16", 2),
        ("float32", 1),
        ("bfloat16", 2),
    ]
    assert found.multiply_adds == {"bfloat16": 150 * 27 + 210 * 5, "float32": 0}
    # The first region's result, the matmul's two operands, and the last result.
    assert (found.conversions, found.bytes_converted) == (4, 4 * (150 + 150 + 35 + 210))


def test_work_in_a_loop_counts_for_each_iteration():
    b, x = small.start()
    weight = b.weight("w", small.normal(4, 4))
    looped = small.loop(b, x, 5, lambda h, i: b.op("sigmoid", b.op("matmul", h, weight)))
    found = explorer.trace(b.finish(looped), "bf16").precision_map()
    assert found.multiply_adds["bfloat16"] == 5 * 64
    assert found.bytes_converted == 5 * 3 * 64


@pytest.mark.corpus
@pytest.mark.parametrize("name", ["ppocrv4_rec", "slanet"])
def test_a_real_model_has_a_reason_for_everything(corpus, name):
    folder = corpus / "models" / name
    trace = explorer.trace(folder, "bf16", folder / "feeds.npz")
    assert "undecided" not in {row.cause for row in trace.placements}
    assert all(row.reason.startswith("it stays: ") and row.bytes for row in trace.conversions)
    fails = [s for s in trace.steps if "Paddle 3.3.1 fails here" in " ".join(s.rewrite.notes)]
    assert bool(fails) == (name == "slanet")
