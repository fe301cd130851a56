from explorer.draw.change import MAX_NODES, change_scenes
from explorer.draw.scene import EdgeKey, Line
from explorer.rewrite import rule
from tests.draw.cases import cursor_of, drop_relu, fan_out, linear, mark_relu, transposes


def statuses(scene):
    return {id_: node.status for id_, node in scene.nodes.items()}


def test_a_step_shows_its_match_and_neighbours_only():
    before, after, left_out = change_scenes(cursor_of(transposes(), "clean"), 0)
    assert statuses(before) == {1: "context", 2: "removed", 3: "removed", 4: "context"}
    assert statuses(after) == {1: "context", 6: "added", 4: "context"}
    assert {edge.status for edge in before.edges.values()} == {"removed"}
    assert [edge.label for edge in after.edges.values()] == [("2×3×4 f32",), ("3×4×2 f32",)]
    assert left_out == 0


def test_expanding_an_op_adds_its_hidden_neighbours():
    cursor = cursor_of(transposes(), "clean")
    assert change_scenes(cursor, 0).before.nodes[1].hidden == 1
    before = change_scenes(cursor, 0, expanded=[1]).before
    assert before.nodes[1].hidden == 0
    assert EdgeKey(0, 1, 0) in before.edges


def test_involved_ops_are_drawn_and_marked():
    after = change_scenes(cursor_of(transposes(), "clean"), 0, involved=[0]).after
    assert after.nodes[0].status == "involved"


def test_a_changed_attribute_shows_old_and_new_and_a_parameter_is_folded():
    before, after, _ = change_scenes(cursor_of(linear(), "bf16"), 1)
    assert Line("mkldnn_data_type: ", "float32") in before.nodes[2].lines
    assert Line("mkldnn_data_type: ", "float32 → bfloat16") in after.nodes[2].lines
    assert (before.nodes[2].tag, after.nodes[2].tag) == ("oneDNN", "bf16")
    assert Line("w 4×4 f32") in after.nodes[2].lines
    assert 1 not in after.nodes


def test_a_parameter_that_the_step_rewrites_is_drawn():
    @rule("matmul")
    def double(op, match):
        weight = match.weight(op.operand(1))
        match.require(weight.max() == 1, "it is doubled already")
        match.set_weight("w", weight * 2)

    after = change_scenes(cursor_of(linear(), double), 0).after
    assert statuses(after) == {0: "context", 1: "changed", 2: "matched", 3: "context"}


def test_layout_is_given_a_bounded_scene():
    cursor = cursor_of(fan_out(500), mark_relu)
    assert len(change_scenes(cursor, 0).after.nodes) < 20
    assert len(change_scenes(cursor, 0, expanded=[1] * 50).after.nodes) == MAX_NODES
    before, _, left_out = change_scenes(cursor_of(fan_out(500), drop_relu), 0)
    assert len(before.nodes) <= MAX_NODES
    assert left_out == 501 - len(before.nodes.keys() - {0})
