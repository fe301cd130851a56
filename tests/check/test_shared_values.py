"""A step at a value with many readers watches few of them, and still misses no fault."""

import explorer
from explorer.check.census import Census
from explorer.check.region import find_region
from explorer.rewrite import Cursor


def graph_with_readers(count):
    b = explorer.Builder()
    x = b.input("x", [2, 3])
    shared = b.op("tanh", x)
    readers = [b.op("scale", shared, 2 + index) for index in range(count)]
    return b.finish(*readers, b.op("relu", b.op("tanh", x)))


def test_the_other_readers_of_an_unchanged_op_are_not_all_watched():
    history = explorer.trace(graph_with_readers(30), "common_subexpression_elimination").history
    cursor = Cursor(history)
    region = find_region(history.rewrites[0], lambda after: cursor.seek(after), Census(history))
    assert 1 <= len(region.watches) <= 3


def test_a_matched_op_behind_a_changed_one_is_watched():
    @explorer.rule("sin")
    def spoil(op, match):
        scale = match.producer(op.inputs[0], "scale")
        match.require_work(scale.attrs["bias"] == 0, "it is spoilt already")
        match.set_attrs(scale, bias=1.0)

    b = explorer.Builder()
    wave = b.op("sin", b.op("scale", b.input("x", [2, 3]), 2))
    assert explorer.trace(b.finish(wave, b.op("relu", wave)), [spoil]).steps[0].verdict == "wrong"
