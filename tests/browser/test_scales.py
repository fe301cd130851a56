import pytest
from playwright.sync_api import expect

from tests.browser.actions import (
    explore_example,
    go_to,
    open_tab,
    table_rows,
    wait_for_step,
)

pytestmark = pytest.mark.browser

SPOILED = """
g = explorer.example("digits_int8")
g.weights["pool2d_0.tmp_0@scale"] = g.weights["pool2d_0.tmp_0@scale"] / 10
w = explorer.explore(g, "quant")
w"""


def measured(root):
    panel = open_tab(root, "Scales")
    expect(panel.locator(".px-scales")).to_have_attribute("data-measured", "true")
    return panel


def test_scales_follow_the_step_and_sort_filter_and_lead_back(notebook):
    root = explore_example(notebook, "digits_int8", "quant")
    panel = measured(root)
    rows = table_rows(panel)
    expect(rows).to_have_count(21)
    expect(panel).to_contain_text("1 deleted so far · 13 only observe · none flagged")
    go_to(root, 4)
    expect(panel).to_contain_text("5 deleted so far")
    panel.get_by_label("Filter").fill("WEIGHT")
    expect(rows).to_have_count(4)
    panel.get_by_label("Filter").fill("")
    panel.get_by_role("button", name="Scale", exact=True).dblclick()
    rows.first.click()
    wait_for_step(root, notebook.evaluate("max(w.trace.scales, key=lambda row: row.scale).step"))


def test_the_worst_scale_is_first_and_its_histogram_shows_what_it_clips(notebook):
    root = notebook.show(SPOILED)
    panel = measured(root)
    worst = table_rows(panel).first
    expect(worst).to_contain_text("pool2d_0.tmp_0")
    expect(worst).to_contain_text("clips heavily")
    panel.get_by_label("Filter").fill(worst.locator("td").nth(3).inner_text())
    expect(table_rows(panel)).to_contain_text(["%"])
    expect(panel.locator(".px-total")).to_have_text("1 of 21 scales")
    worst.click()
    wait_for_step(root, 4)
    expect(panel.locator(".px-plot-limit-text")).to_have_text("0.387")
    expect(panel.locator(".px-bar.px-marked").first).to_be_visible()
    expect(root.locator("[data-side=after] .px-selected")).to_contain_text("conv2d")
    panel.get_by_role("button", name="Close").click()
    expect(panel.locator(".px-scale-view")).to_be_hidden()


@pytest.mark.parametrize("passes", [[], "clean"])
def test_a_scale_that_no_pass_deletes_is_plotted_and_found(notebook, passes):
    root = explore_example(notebook, "digits_int8", passes)
    panel = measured(root)
    panel.get_by_label("Filter").fill("linear_1.w_0")
    table_rows(panel).first.click()
    expect(panel.get_by_role("img", name="Channels").locator(".px-bar")).to_have_count(10)
    op = notebook.evaluate(
        "next(op.id for op in w.trace.result if op.inputs and op.inputs[0].label == 'linear_1.w_0')"
    )
    expect(root.locator(f".px-node.px-selected[data-op='{op}']").first).to_be_visible()


def test_a_scale_of_a_legacy_model_draws_its_op_before_the_translation(notebook):
    root = explore_example(notebook, "digits_int8_legacy", "quant")
    panel = measured(root)
    panel.get_by_label("Filter").fill("linear_1.w_0")
    table_rows(panel).first.click()
    reads = "any(v.label == 'linear_1.w_0' for v in op.inputs)"
    op = notebook.evaluate(f"next(op.id for op in w.trace.history.first if {reads})")
    expect(root.locator(f"[data-drawn-op='{op}']").first).to_be_visible()


def test_a_scale_is_mended_as_a_what_if(notebook):
    root = notebook.show(SPOILED)
    panel = measured(root)
    table_rows(panel).first.click()
    panel.get_by_label("New scale").fill("-1")
    panel.get_by_role("button", name="Try it").click()
    expect(panel.get_by_role("alert")).to_contain_text("a finite number above 0")
    panel.get_by_role("button", name="Calibrate again").click()
    expect(panel.locator(".px-comparison tr", has_text="SQNR").first).to_contain_text("better")
    panel.get_by_role("button", name="Show what-if 1").click()
    expect(root.locator(".px-what-if-bar")).to_contain_text("scale changed: pool2d_0.tmp_0@scale")
    expect(measured(root)).to_contain_text("none flagged")
