import json
import subprocess
import sys
from itertools import combinations

import pytest

from explorer import ExplorerError, example
from explorer.draw import engine
from explorer.draw.change import change_scenes
from explorer.draw.layout import lay_out_pair
from explorer.draw.scene import Edge, EdgeKey, Node, Scene
from tests.draw.cases import cursor_of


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
def test_kept_nodes_stay_put_and_edges_run_down_between_separate_boxes(name):
    cursor = cursor_of(example(name), None)
    for index in range(len(cursor.history.rewrites)):
        layout, after = lay_out_pair(*change_scenes(cursor, index)[:2])
        assert layout == after
        assert not any(overlap(a, b) for a, b in combinations(layout.boxes.values(), 2))
        for key, route in layout.routes.items():
            source, target = layout.boxes[key.source], layout.boxes[key.target]
            assert source.y < target.y
            assert target.y - 2 <= route.tip[1] <= target.y + target.height


def test_sides_whose_union_has_a_cycle_are_laid_out_apart():
    before, after = lay_out_pair(chain(1, 2), chain(2, 1))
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
