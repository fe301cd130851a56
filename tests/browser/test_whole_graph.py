import re
from itertools import combinations

import pytest
from playwright.sync_api import expect

import explorer
from tests.browser.actions import go_to, open_tab, table_rows, wait_for_checks, wait_for_step
from tests.draw import whole_cases
from tests.draw.cases import ODD_NAME

pytestmark = pytest.mark.browser

_RECTANGLES = """(shells) => shells.map((shell) => {
    const { left, top, right, bottom } = shell.getBoundingClientRect();
    return [left, top, right, bottom];
})"""


def show(notebook, arguments):
    root = notebook.show(
        f"from tests.draw import whole_cases\nw = explorer.explore({arguments})\nw"
    )
    return root, open_tab(root, "Whole graph")


def press(panel, name):
    panel.get_by_role("button", name=name, exact=True).click()


def op(panel, id_):
    return panel.locator(f".px-op[data-op='{id_}']")


def find(panel, query):
    field = panel.get_by_label("Find ops")
    field.fill(query)
    field.press("Enter")
    return panel.locator(".px-whole-hits")


def test_groups_open_and_close_by_click_and_key(notebook):
    _, panel = show(notebook, "whole_cases.layered(), []")
    press(panel, "Close all")
    expect(panel.locator(".px-op")).to_have_count(2)
    expect(panel.locator(".px-group")).to_contain_text("10 ops")
    press(panel, "Net")
    panel.get_by_role("button", name="Block_1").press("Enter")
    expect(panel.locator(".px-op")).to_have_count(7)
    press(panel, "Net")
    expect(panel.locator(".px-op")).to_have_count(2)


def test_search_opens_the_groups_on_the_way(notebook):
    _, panel = show(notebook, "whole_cases.layered(), []")
    press(panel, "Close all")
    title = panel.locator(".px-details-title b")
    expect(find(panel, "RELU")).to_have_text("1 of 2")
    expect(op(panel, 5)).to_be_visible()
    press(panel, "Next hit (Enter)")
    expect(title).to_have_text("relu #11")
    expect(op(panel, 5)).to_have_count(0)
    expect(panel.locator(".px-found")).to_have_text("1 hit")
    for query, hits, first in [
        ("block_1.w", 1, "matmul #8"),
        ("linear", 2, "matmul #2"),
        ("perm=[1,0] block_1", 2, "transpose #9"),
        ("#1", 1, "matmul #2"),
    ]:
        expect(find(panel, query)).to_have_text(f"1 of {hits}")
        expect(title).to_have_text(first)
    expect(find(panel, "conv2d")).to_have_text("0 hits")


def test_a_type_and_an_attribute_are_found_whole_and_listed(notebook):
    _, panel = show(notebook, "whole_cases.grouped_convolutions(), []")
    hits = panel.locator(".px-whole-hit b")
    find(panel, "add")
    expect(hits).to_have_text(["add #3", "add #6", "add #9"])
    find(panel, "conv2d groups=1")
    expect(hits).to_have_text(["conv2d #2", "conv2d #8"])
    hits.last.click()
    expect(op(panel, 8)).to_have_class(re.compile("px-chosen"))
    expect(panel.locator(".px-whole-hits")).to_have_text("2 of 2")


def test_a_model_without_layers_shows_its_ends_and_named_parts(notebook):
    root, panel = show(notebook, "whole_cases.unlayered(), []")
    expect(root.locator(".px-stage")).to_be_hidden()
    press(panel, "Close all")
    expect(panel.locator(".px-op")).to_contain_text(["image", "fetch"])
    expect(panel.locator(".px-group .px-name-text").first).to_contain_text("fc_0 → fc_")
    expect(panel.get_by_role("button", name=re.compile("Follow|Before"))).to_have_count(0)


def test_a_loop_variable_leads_to_its_first_and_its_next_value(notebook):
    _, panel = show(notebook, "whole_cases.loop_with_branch(), []")
    (branch,) = whole_cases.loop_with_branch().find("if")
    press(panel, "Open all")
    press(panel, "2 loop variables")
    values = panel.locator(".px-details:visible")
    first, following = (
        values.locator(f".px-label:has-text('{role}') + .px-op-links")
        for role in ("First value", "Next value")
    )
    expect(first).to_have_text(["data #0", "full #1"])
    expect(following.first).to_have_text(branch.label)
    panel.locator(
        f".px-wire[data-link^=entry][data-link$=op{branch.inputs[0].op.id}] polygon"
    ).click()
    expect(first).to_have_text(["full #1"])
    following.get_by_role("button").click()
    expect(panel.locator(".px-op.px-chosen")).to_contain_text("scale")


def test_the_model_before_the_first_step_can_be_seen(notebook):
    _, panel = show(notebook, "whole_cases.layered(), [cases.drop_relu]")
    expect(find(panel, "relu")).to_have_text("1 of 1")
    press(panel, "Before step 0")
    expect(panel.locator(".px-whole-hit b")).to_have_text(["relu #5", "relu #11"])
    panel.locator(".px-whole-hit").first.click()
    expect(op(panel, 5).locator(".px-step-mark")).to_have_text("−")
    expect(panel.locator(".px-op.px-gone")).to_have_count(0)
    expect(panel.locator(".px-details[data-op]")).to_contain_text("in the original model")


def test_an_edge_leads_to_its_ends_and_an_op_to_its_steps(notebook):
    root, panel = show(notebook, "whole_cases.layered(), 'bf16'")
    press(panel, "Close all")
    panel.locator(".px-wire polygon").first.click()
    edge = panel.locator(".px-details:visible")
    expect(edge.locator(".px-link")).to_have_text(["data #0", "matmul #2", "add #6"])
    edge.get_by_text("add #6").click()
    expect(op(panel, 6)).to_have_class(re.compile("px-chosen"))
    details = panel.locator(".px-details[data-op]")
    details.get_by_text("matmul #8").click()
    expect(op(panel, 8)).to_have_class(re.compile("px-chosen"))
    expect(details).to_have_attribute("data-op", "8")
    event = details.locator(".px-event .px-link").first
    step = int(event.inner_text())
    event.click()
    wait_for_step(root, step)
    expect(op(panel, 8).locator(".px-step-mark")).to_have_text("~")


def test_colours_follow_the_step_and_are_spelled_out(notebook):
    root, panel = show(notebook, "whole_cases.layered(), 'bf16'")
    wait_for_checks(root)
    press(panel, "Open all")
    press(panel, "Precision")
    legend, tag = panel.locator(".px-whole-legend"), op(panel, 2).locator(".px-class")
    expect(legend).not_to_contain_text("bfloat16")
    go_to(root, int(notebook.evaluate("len(w.trace.steps) - 1")))
    placed = notebook.evaluate("sum(row.precision == 'bfloat16' for row in w.trace.placements)")
    expect(legend.locator(".px-whole-key", has_text="bfloat16").locator("b")).to_have_text(placed)
    expect(tag).to_have_text("bf16")
    press(panel, "Pass")
    expect(tag).to_have_text(re.compile(r"P\d"))
    press(panel, "Error")
    expect(tag).to_contain_text("∆")


def test_a_wrong_removal_is_marked_and_shows_on_the_closed_group(notebook):
    root, panel = show(notebook, "whole_cases.layered(), [cases.drop_relu]")
    wait_for_checks(root)
    press(panel, "Close all")
    press(panel, "Error")
    expect(panel.locator(".px-group .px-class")).to_have_text("✕")
    press(panel, "Follow steps")
    for step in (0, 1):
        go_to(root, step)
        removed = notebook.evaluate(f"w.trace.steps[{step}].rewrite.matched[0]")
        expect(panel.locator(".px-op.px-gone")).to_have_attribute("data-op", removed)


def test_a_step_that_adds_no_op_moves_nothing(notebook):
    root, panel = show(notebook, "whole_cases.layered(), [cases.mark_relu]")
    wait_for_checks(root)  # Their findings add a line above the graph.
    press(panel, "Enlarge")
    expect(root.locator(".px-stage")).to_be_hidden()
    press(panel, "Open all")
    press(panel, "Zoom the graph in (Ctrl + wheel)")
    root.get_by_label("Step", exact=True).focus()
    shells = panel.locator(".px-op > .px-shell")
    before = shells.evaluate_all(_RECTANGLES)
    go_to(root, 1)
    assert shells.evaluate_all(_RECTANGLES) == before


@pytest.mark.parametrize(
    "graph",
    ["whole_cases.loop_with_branch()", "whole_cases.chain(3000)", "explorer.example('attention')"],
)
def test_boxes_are_bounded_and_never_overlap(notebook, graph):
    _, panel = show(notebook, f"{graph}, []")
    press(panel, "Open all")
    boxes = panel.locator(":is(.px-op, .px-group) > .px-shell:not(.px-behind)")
    rectangles = boxes.evaluate_all(_RECTANGLES)
    assert 10 < len(rectangles) <= 1200
    for a, b in combinations(rectangles, 2):
        assert a[2] <= b[0] or b[2] <= a[0] or a[3] <= b[1] or b[3] <= a[1]
    assert panel.locator(".px-whole-notice").is_visible() == ("3000" in graph)


def test_names_with_markup_stay_text(notebook):
    _, panel = show(notebook, "whole_cases.layered(cases.ODD_NAME), []")
    expect(panel.locator(".px-frame-title").first).to_have_text(ODD_NAME)
    expect(find(panel, "<img")).to_have_text("1 of 10")
    expect(panel.locator(".px-details[data-op]")).to_contain_text(ODD_NAME)
    expect(panel.locator("img")).to_have_count(0)


def test_an_exported_file_shows_any_step_with_the_network_off(notebook, tmp_path):
    trace = explorer.trace(whole_cases.layered(), "bf16")
    path = trace.to_html(tmp_path / "trace.html")
    step = next(step for step in trace.steps if step.rewrite.edit.effect().added)
    made = next(op for op in step.after if op.id not in step.before.ops_by_id)
    with notebook.page.context.browser.new_context(offline=True) as context:
        page = context.new_page()
        page.goto(path.as_uri())
        root = page.locator(".px[data-step]")
        panel = open_tab(root, "Whole graph")
        expect(find(panel, f"#{made.id}")).to_have_text("0 hits")
        go_to(root, step.index)
        expect(find(panel, f"#{made.id}")).to_have_text("1 of 1")
        expect(op(panel, made.id).locator(".px-step-mark")).to_have_text("+")
        users = panel.locator(".px-details[data-op] .px-op-links .px-link")
        expect(users).to_have_text([user.label for user in made.output.users])
        go_to(root, 0)
        press(panel, "Before step 0")
        expect(find(panel, "pd_op.matmul")).to_have_text("1 of 2")
        text = open_tab(root, "IR text")
        for view, graph in (("Original model", trace.history.first), ("Final model", trace.result)):
            press(text, view)
            expect(text.locator(".px-line-op")).to_have_text([f"#{each.id}" for each in graph])
        row = table_rows(open_tab(root, "Precision")).filter(has_text="relu #11")
        row.click()
        expect(op(panel, 11)).to_have_class(re.compile("px-chosen"))
        expect(panel.locator(".px-details[data-op]")).to_have_attribute("data-op", "11")
