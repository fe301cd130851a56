import pytest
from playwright.sync_api import expect

from tests.browser.actions import node, open_tab, table_rows, wait_for_step

pytestmark = pytest.mark.browser

GRAPH = "from tests.support import near_misses\ng = near_misses.graph()\n"


@pytest.fixture
def root(notebook):
    return notebook.show(f"{GRAPH}w = explorer.explore(g, 'clean')\nw")


def test_the_pass_that_matched_nothing_is_explained_and_its_culprit_drawn(root):
    panel = open_tab(root, "Why not")
    expect(panel.locator("details[open]")).to_contain_text("comes from sin #1, not from a matmul")
    expect(panel).to_contain_text("there is no transpose op")
    expect(panel.locator(".px-node.px-involved")).to_have_attribute("data-op", "1")
    expect(panel.locator(".px-edge.px-involved")).to_have_count(1)

    panel.locator("summary", has_text="identity_op_clean").click()
    panel.get_by_text("But it multiplies by 3, not by 1.").click()
    expect(panel.locator(".px-why-caption")).to_contain_text("drop_unit_scale refused scale #3")
    expect(panel.locator(".px-node.px-involved")).to_have_attribute("data-op", "3")


def test_the_list_of_passes_leads_to_their_near_misses(root):
    expect(root.locator(".px-pass-misses")).to_have_text(["2 near misses", "1 near miss"])
    for index, name in enumerate(["identity_op_clean", "matmul_scale_fuse"]):
        root.locator(".px-pass-misses").nth(index).click()
        expect(root.locator(".px-why details[open] summary b")).to_have_text(name)


def test_a_clicked_op_is_followed_through_the_rules(root):
    panel = open_tab(root, "Why not")
    panel.locator(".px-node.px-matched").click()
    expect(panel.locator(".px-why-refused")).to_have_count(3)
    expect(panel).to_contain_text("No rule looks at this type of op in remove_redundant_transpose.")
    root.locator("[data-side=after] .px-node.px-added", has_text="scale").click()
    panel.locator(".px-why-attempt", has_text="drop_unit_scale").get_by_role("button").click()
    wait_for_step(root, 1)


def test_matches_are_applied_in_another_order(notebook, root):
    panel = open_tab(root, "Why not")
    panel.get_by_text("Matches now").click()
    expect(table_rows(panel)).to_have_count(2)
    for step, change in enumerate(["step 0 is", "steps 0, 1 are"]):
        table_rows(panel).filter(has_text="scale_the_weight").get_by_text("Apply").click()
        expect(root.locator(".px-what-if-bar")).to_contain_text(f"{change} chosen by hand")
        wait_for_step(root, step)
    expect(node(root, "after", 3)).to_be_visible()
    panel.get_by_text("Let the passes finish").click()
    expect(root.locator(".px-what-if-bar")).to_contain_text("run to their end")
    assert notebook.evaluate("[s.rewrite.rule.name[:4] for s in w.what_if.steps]") == str(
        ["scal", "scal", "join", "drop"]
    )
    root.get_by_text("Back to the original").click()
    expect(root.locator(".px-what-if-bar")).to_have_count(0)


def test_a_comparison_has_no_refusals(notebook):
    compared = "explorer.diff(g, explorer.trace(g, 'clean').result)"
    root = notebook.show(f"{GRAPH}w = explorer.explore({compared})\nw")
    expect(open_tab(root, "Why not")).to_contain_text("never why a pattern did not match")


SLIPS = """
@explorer.rule("sin_")
def in_place(op, match):
    return op.inputs[0]

@explorer.rule("scale")
def careless(op, match):
    return op.attrs["slope"]
"""


def test_a_near_name_and_a_rule_that_raised_are_given_as_reasons(notebook):
    root = notebook.show(f"{GRAPH}{SLIPS}w = explorer.explore(g, [in_place, careless])\nw")
    whole = open_tab(root, "Whole graph")
    for query, reason in [
        ("sin", "in_place looks at sin_ ops, but this op is named sin."),
        ("scale", "the pass stopped early, at step 0, where careless failed at scale #3"),
    ]:
        whole.get_by_label("Find ops").fill(query)
        whole.get_by_label("Find ops").press("Shift+Enter")
        panel = open_tab(root, "Why not")
        panel.get_by_role("button", name="Selected op").click()
        expect(panel).to_contain_text(reason)
        open_tab(root, "Whole graph")
