import pytest

import explorer
from explorer.draw.grouping import MAX_CHILDREN, Group, Grouping, ops_in
from explorer.draw.order import lives_by_block
from explorer.ir import Builder
from tests.draw import cases, whole_cases
from tests.support import small


def grouped(graph, passes=()):
    return Grouping(lives_by_block(cases.cursor_of(graph, list(passes)).history))


def outline(item):
    if isinstance(item, Group):
        return {item.title: [outline(child) for child in item.children]}
    return item.kind


def groups_in(group):
    yield group
    for child in group.children:
        if isinstance(child, Group):
            yield from groups_in(child)


def test_layers_nest_and_weights_and_tiny_layers_get_no_box():
    grouping = grouped(whole_cases.layered())
    block = ["matmul", "transpose", "transpose", "relu", "add"]
    net = {"Net": [{"Block": block}, {"Block_1": block}]}
    assert outline(grouping.root) == {"": ["data", net, "fetch"]}
    assert [(a.kind, b.kind) for a, b in grouping.folded.items()] == [("parameter", "matmul")] * 2


def test_a_layer_that_is_entered_twice_is_two_groups():
    graph = whole_cases.chain(12, lambda index: "ABA"[index // 4])
    assert [group.title for group in groups_in(grouped(graph).root)] == ["", "A", "B", "A"]


def test_an_op_without_a_layer_does_not_cut_its_neighbours_apart():
    graph = whole_cases.chain(9, lambda index: "" if index == 4 else "A/B")
    assert outline(grouped(graph).root) == {"": ["data", {"A/B": ["add"] * 9}, "fetch"]}


def test_bodies_are_groups():
    groups = {g.title: g for g in groups_in(grouped(whole_cases.loop_with_branch()).root)}
    branches = [{"then": ["relu", "yield"]}, {"else": ["tanh", "yield"]}]
    assert outline(groups["if"]) == {"if": branches}
    assert groups["if"] in groups["while"].children
    assert groups["while"].owner.kind == "while"


def test_work_on_a_weight_goes_with_its_user():
    build = Builder("early")
    weight, x = small.int8_weight(build), build.input("x", [4, 4])
    graph = build.finish(build.op("matmul", build.op("relu", x), weight))
    assert outline(grouped(graph).root)[""] == [
        *("data", "relu", "dequantize_linear", "matmul", "fetch")
    ]


@pytest.mark.parametrize(
    "layer",
    [lambda i: "", lambda i: "One", lambda i: f"Net/L{i // 4}", lambda i: "a/" * (i % 1200)],
    ids=["none", "one", "many", "deep"],
)
def test_no_group_is_large_and_the_order_is_kept(layer):
    graph = whole_cases.chain(2000, layer)
    root = grouped(graph).root
    assert max(len(group.children) for group in groups_in(root)) <= MAX_CHILDREN
    assert [life.state.id for life in ops_in(root)] == [op.id for op in graph]


def test_parts_are_named_after_their_weights_and_leave_out_inputs_and_outputs():
    first, *parts, last = grouped(whole_cases.unlayered()).root.children
    assert (first.kind, last.kind) == ("data", "fetch")
    spans = [[int(name[3:]) for name in part.title.split(" → ")] for part in parts]
    assert [i for start, stop in spans for i in range(start, stop + 1)] == list(range(30))


def test_parts_without_weights_are_named_after_their_ops():
    _, first, *_ = grouped(whole_cases.chain(48)).root.children
    assert first.title == f"add #1 → add #{len(first.children)}"


def test_many_inputs_share_a_box():
    build = Builder("wide")
    total, *others = (build.input(f"x{index}", [2]) for index in range(200))
    for other in others:
        total = build.op("add", total, other)
    root = grouped(build.finish(total)).root
    assert (root.children[0].title, len(list(ops_in(root.children[0])))) == ("Inputs", 200)
    assert max(len(group.children) for group in groups_in(root)) <= MAX_CHILDREN


@pytest.mark.corpus
@pytest.mark.parametrize("name", ["legacy_ppocr_cls_fakequant", "legacy_mobilenet_qdq"])
def test_a_quantised_legacy_model_has_the_names_of_its_layers(corpus, name):
    first, *parts, last = grouped(explorer.load(corpus / "models" / name)).root.children
    assert (first.kind, last.kind) == ("feed", "fetch")
    assert parts[0].title.startswith("conv1 → conv")
    assert {part.kind for part in parts} == {"part"}


def test_passes_add_ops_to_the_layers_that_there_are():
    graph = whole_cases.layered()
    root = grouped(graph, ["bf16"]).root
    assert "quantize" in {life.kind for life in ops_in(root)}
    assert [group.title for group in groups_in(root)] == ["", "Net", "Block", "Block_1"]


@pytest.mark.parametrize("name", ["attention", "digits_int8"])
def test_one_order_suits_every_step(name):
    cursor = cases.cursor_of(explorer.example(name), None)
    order = [life.state.id for life in lives_by_block(cursor.history)[0]]
    for position in range(len(cursor.history.rewrites) + 1):
        graph = cursor.seek(position)
        assert [id_ for id_ in order if id_ in graph.ops_by_id] == [op.id for op in graph]
