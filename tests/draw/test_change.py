from explorer.draw.bundles import READERS, WEIGHTS
from explorer.draw.change import MAX_NODES, change_scenes
from explorer.draw.fixed import is_fixed
from explorer.draw.scene import EdgeKey, Line
from explorer.ir import Builder
from explorer.rewrite import rule
from tests.draw.cases import (
    conv_and_norm,
    cursor_of,
    drop_relu,
    fan_out,
    linear,
    mark_relu,
    transposes,
)


def statuses(scene):
    return {id_: node.status for id_, node in scene.nodes.items()}


def texts(node):
    return [line.text + line.news for line in node.lines]


def titled(scene, title):
    return next(node for node in scene.nodes.values() if node.title == title)


def test_a_step_shows_its_match_and_neighbours_only():
    before, after, left_out = change_scenes(cursor_of(transposes(), "clean"), 0)
    assert statuses(before) == {1: "context", 2: "removed", 3: "removed", 4: "rewired"}
    assert statuses(after) == {1: "context", 6: "added", 4: "rewired"}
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
    assert "w 4×4 f32" in texts(after.nodes[2])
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
    cursor = cursor_of(fan_out(500), drop_relu)
    before, _, left_out = change_scenes(cursor, 0)
    assert (len(before.nodes), len(before.nodes[READERS].members), left_out) == (3, 500, 0)
    before, _, left_out = change_scenes(cursor, 0, expanded=[READERS])
    assert len(before.nodes) <= MAX_NODES
    assert left_out == 501 - len(before.nodes.keys() - {0})


def test_arithmetic_on_weights_is_one_node_that_opens():
    cursor = cursor_of(conv_and_norm(), "conv2d_bn_fuse_pass")
    added = cursor.history.rewrites[0].edit.effect().added
    _, after, left_out = change_scenes(cursor, 0)
    titles = {node.title for node in after.nodes.values()}
    assert titles == {"relu", "8 ops on weights", "conv2d", "add", "tanh"}
    assert added.keys() <= {*after.nodes, *after.nodes[WEIGHTS].members}
    assert left_out == 0
    opened = change_scenes(cursor, 0, expanded=[WEIGHTS]).after
    assert WEIGHTS not in opened.nodes
    assert titled(opened, "sqrt").status == "added"


def test_operands_have_their_roles():
    before, after, _ = change_scenes(cursor_of(conv_and_norm(), "conv2d_bn_fuse_pass"), 0)
    roles = ["mean: 4 f32", "variance: 4 f32", "scale: 4 f32", "bias: 4 f32"]
    assert texts(titled(before, "batch_norm_"))[-4:] == roles
    conv = titled(after, "conv2d").id
    labels = [edge.label for key, edge in after.edges.items() if key[:2] == (WEIGHTS, conv)]
    assert labels == [("weight", "4×3×3×3 f32")]


def test_an_attribute_is_shown_on_both_sides_only_if_the_step_does_not_carry_it_over():
    @rule("conv2d")
    def drop_padding(op, match):
        match.require(op.attrs["paddings"] != [0, 0], "it has none")
        return match.build("conv2d", *op.inputs)

    before, after, _ = change_scenes(cursor_of(conv_and_norm(), drop_padding), 0)
    assert Line("paddings: ", "[1,1]") in titled(before, "conv2d").lines
    assert Line("paddings: ", "[0,0]") in titled(after, "conv2d").lines
    before, _, _ = change_scenes(cursor_of(conv_and_norm(), "conv2d_bn_fuse_pass"), 0)
    assert texts(titled(before, "conv2d")) == ["weight: 4×3×3×3 f32"]


def test_random_numbers_are_not_taken_for_weights():
    build = Builder("noise")
    noise = build.op("uniform", shape=[2], min=0.0, max=1.0, dtype="float32")
    graph = build.finish(
        build.op("relu", noise), build.op("exp", build.op("full", value=1.0, shape=[2]))
    )
    assert [op.kind for op in graph if op.inputs and is_fixed(op)] == ["exp"]
