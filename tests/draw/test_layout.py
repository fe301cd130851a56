import json
import subprocess
import sys
from itertools import combinations

import pytest

from explorer import ExplorerError, example
from explorer.draw import engine
from explorer.draw.layout import lay_out
from explorer.draw.pairing import draw_step, levelled
from explorer.draw.scene import Edge, EdgeKey, Node, Scene
from explorer.rewrite import rule
from tests.draw.cases import conv_and_norm, cursor_of, fan_out


def chain(first, second):
    nodes = {id_: Node(id_, "op", "other", "", [], 0) for id_ in (first, second)}
    return Scene(nodes, {EdgeKey(first, second, first): Edge(("f32",), (0,))})


def overlap(a, b):
    return (
        a.x < b.x + b.width
        and b.x < a.x + a.width
        and a.y < b.y + b.height
        and b.y < a.y + a.height
    )


@pytest.mark.parametrize("name", ["digits_int8", "attention"])
def test_edges_run_down_between_separate_boxes_that_fit_a_pane(name):
    cursor = cursor_of(example(name), None)
    for index in range(len(cursor.history.rewrites)):
        for layout in draw_step(cursor, index).layouts:
            assert layout.width < 500
            assert not any(overlap(a, b) for a, b in combinations(layout.boxes.values(), 2))
            for key, route in layout.routes.items():
                source, target = layout.boxes[key.source], layout.boxes[key.target]
                assert source.y < target.y
                assert source.y <= route.curve[0][1] <= source.y + source.height + 2
                assert target.y - 2 <= route.tip[1] <= target.y + target.height


def test_each_side_has_only_its_own_boxes_and_shared_ops_are_level():
    scenes, (before, after), _ = draw_step(cursor_of(conv_and_norm(), "conv2d_bn_fuse_pass"), 0)
    assert [layout.boxes.keys() for layout in (before, after)] == [s.nodes.keys() for s in scenes]
    shared = before.boxes.keys() & after.boxes.keys()
    assert len(shared) == 2
    for id_ in shared:
        assert before.boxes[id_].y == pytest.approx(after.boxes[id_].y, abs=1)


def test_ops_that_change_places_keep_their_order_on_each_side():
    before, after = levelled(lay_out(chain(1, 2)), lay_out(chain(2, 1)))
    assert before.boxes[1].y < before.boxes[2].y
    assert after.boxes[2].y < after.boxes[1].y


def test_without_pygraphviz_dot_is_used(monkeypatch):
    def run(command, input, **_):
        output = json.dumps({"command": command, "source": input.decode()})
        return subprocess.CompletedProcess(command, 0, output.encode())

    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    monkeypatch.setattr(engine.shutil, "which", lambda name: name)
    monkeypatch.setattr(engine.subprocess, "run", run)
    assert engine.run_graphviz("digraph{}") == {
        "command": ["dot", "-Tjson0"],
        "source": "digraph{}",
    }


def test_without_any_graphviz_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    monkeypatch.setenv("PATH", "")
    with pytest.raises(ExplorerError, match=r"pip install 'pygraphviz>=2'.*apt install graphviz"):
        engine.run_graphviz("digraph{}")


def test_a_row_of_like_ops_that_is_too_wide_becomes_a_bundle():
    @rule("relu")
    def drop_readers(op, match):
        readers = [user for user in op.output.users if user.kind == "tanh"]
        match.require(readers, "there are none")
        for reader in readers:
            match.replace(reader.output, op.output)
            match.erase(reader)

    (before, _), layouts, left_out = draw_step(cursor_of(fan_out(6), drop_readers), 0)
    assert {"6 ops alike", "6 ops rewired"} < {node.title for node in before.nodes.values()}
    assert max(layout.width for layout in layouts) < 380
    assert left_out == 0
