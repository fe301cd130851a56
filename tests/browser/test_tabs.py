import pytest
from playwright.sync_api import expect

from tests.browser.actions import (
    explore,
    explore_example,
    open_tab,
    table_rows,
    wait_for_step,
)

pytestmark = pytest.mark.browser


def test_precision_follows_the_step_and_leads_to_a_decision(notebook):
    root = explore_example(notebook, "attention", "bf16")
    panel = open_tab(root, "Precision")
    expect(panel.locator(".px-table-summary")).not_to_contain_text("bfloat16")
    root.press("End")
    placed = "[row for row in w.trace.placements if row.precision == 'bfloat16']"
    total = notebook.evaluate(f"len({placed})")
    expect(panel.locator(".px-table-summary")).to_contain_text(f"{total} bfloat16")
    panel.get_by_label("Filter").fill("bfloat16")
    table_rows(panel).first.click()
    wait_for_step(root, notebook.evaluate(f"min({placed}, key=lambda row: row.op_id).step"))
    expect(root.locator(".px-details")).to_be_visible()


def test_a_long_table_scrolls_to_its_end_with_few_rows_in_the_page(notebook):
    panel = open_tab(explore(notebook, "cases.fan_out(300), cases.mark_relu"), "Precision")
    expect(panel.locator(".px-total")).to_have_text("301 compute ops")
    panel.locator(".px-scroller").evaluate("(element) => element.scrollTo(0, 1e6)")
    expect(table_rows(panel).last).to_contain_text("tanh #301")
    assert table_rows(panel).count() < 40


def test_ir_text_is_a_diff_whose_window_grows(notebook):
    panel = open_tab(explore_example(notebook, "digits_cnn", "bf16"), "IR text")
    expect(panel.locator(".px-removed mark")).to_have_text(["pd_op.conv2d"])
    expect(panel.locator(".px-added mark").first).to_have_text("onednn_op.conv2d")
    expect(panel.locator(".px-kept")).to_have_count(6)
    panel.get_by_text("Show more lines").click()
    expect(panel.locator(".px-kept").nth(12)).to_be_attached()
