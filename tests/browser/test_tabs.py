import pytest
from playwright.sync_api import expect

from tests.browser.actions import (
    explore,
    explore_example,
    go_to,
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


def test_ir_text_has_op_ids_and_the_whole_program_before_the_first_step(notebook):
    panel = open_tab(explore(notebook, "cases.transposes(), 'clean'"), "IR text")
    removed = notebook.evaluate("min(w.trace.steps[0].rewrite.edit.effect().removed)")
    expect(panel.locator(".px-removed .px-line-op").first).to_have_text(f"#{removed}")
    for side in ("before", "after"):
        panel.get_by_role("button", name=f"{side} step 0").click()
        ids = notebook.evaluate(f"' '.join(f'#{{op.id}}' for op in w.trace.steps[0].{side})")
        expect(panel.locator(".px-program .px-line-op")).to_have_text(ids.strip("'").split())


def test_a_float32_row_is_filtered_by_its_precision_and_draws_its_op(notebook):
    root = explore(notebook, "explorer.example('digits_cnn'), 'bf16', pins='matmul'")
    go_to(root, int(notebook.evaluate("len(w.trace.steps) - 1")))
    panel = open_tab(root, "Precision")
    kept = "[row for row in w.trace.placements if row.precision == 'float32']"
    panel.get_by_label("Filter").fill("float32")
    rows = table_rows(panel)
    expect(rows.locator(".px-chip")).to_have_text(
        ["float32"] * int(notebook.evaluate(f"len({kept})"))
    )
    op = notebook.evaluate(f"next(row.op_id for row in {kept} if row.step is None)")
    rows.filter(has_text=f"#{op}").first.press("Enter")
    expect(root.locator(f"[data-drawn-op='{op}']").first).to_be_visible()
    notebook.page.keyboard.press("Home")
    wait_for_step(root, 0)


def test_every_table_keeps_its_last_columns_in_sight_beside_the_file_browser(notebook):
    # The file browser leaves the notebook what a window of this width does.
    notebook.page.set_viewport_size({"width": 1084, "height": 1100})
    root = explore_example(notebook, "digits_int8", ["quant", "bf16"])
    go_to(root, int(notebook.evaluate("len(w.trace.steps) - 1")))
    for tab, view, headings in [
        ("Scales", None, ["Clipped", "Step"]),
        ("Precision", "Decisions", ["Reason", "Step"]),
        ("Precision", "Conversions", ["Why it is there", "Step"]),
        ("Precision", "Price", ["Outputs, alone"]),
        ("Why not", "Matches now", ["Would do"]),
    ]:
        panel = open_tab(root, tab)
        if view:
            panel.get_by_role("button", name=view, exact=True).click()
        for heading in headings:
            expect(panel.get_by_role("button", name=heading, exact=True)).to_be_visible()
        scroller = panel.locator(".px-table-frame > .px-scroller").element_handle()
        notebook.page.wait_for_function("(e) => e.scrollWidth <= e.clientWidth", arg=scroller)
    panel = open_tab(root, "Scales")
    panel.get_by_text("more columns").click()
    expect(panel.get_by_role("button", name="Operand")).to_be_visible()
