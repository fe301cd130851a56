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


def open_view(root, title):
    panel = open_tab(root, "Precision")
    panel.locator(".px-segments").get_by_text(title).click()
    return panel


def number(notebook, expression):
    return int(notebook.evaluate(expression))


def test_the_map_follows_the_step_and_a_click_explains_an_op(notebook):
    root = explore_example(notebook, "attention", "bf16")
    panel = open_view(root, "Decisions")
    expect(panel.locator(".px-map-totals")).to_contain_text("0 conversions")
    panel.get_by_text("go to the last").click()
    conversions = number(notebook, "len(w.trace.conversions)")
    expect(panel.locator(".px-map-totals")).to_contain_text(f"{conversions} conversions")
    panel.locator(".px-map-run").first.click(position={"x": 4, "y": 8})
    first = notebook.evaluate("str(w.trace.placements[0].op)").strip("'")
    expect(panel.locator(".px-inspector-title b")).to_have_text(first)
    expect(panel.locator(".px-history")).to_be_visible()

    open_view(root, "Conversions")
    expect(panel.locator(".px-total")).to_have_text(f"{conversions} conversions")
    table_rows(panel).first.click()
    wait_for_step(root, number(notebook, "w.trace.conversions[0].made_at"))
    expect(panel.locator(".px-inspector")).to_contain_text("It stays")


def test_the_flipping_is_one_entry_that_one_key_skips(notebook):
    # The pin leaves a softmax as an orphan, on which the placement never settles.
    root = explore(notebook, "explorer.example('attention'), 'bf16', pins='cast'")
    expect(root.locator(".px-flips")).to_have_count(1)
    go_to(root, number(notebook, "w.trace.decisions.flip_spans()[0][0]"))
    root.press("s")
    wait_for_step(root, number(notebook, "w.trace.decisions.flip_spans()[0][1]"))
    panel = open_view(root, "Decisions")
    panel.get_by_label("Filter").fill("orphan")
    table_rows(panel).first.click()
    expect(panel.locator(".px-history").get_by_text("flips")).to_have_count(1)


def test_the_dearest_op_is_pinned_by_click_and_the_what_if_is_stepped_through(notebook):
    root = explore_example(notebook, "attention", "bf16")
    panel = open_view(root, "Price")
    dearest = notebook.evaluate("str(next(r.op for r in w.trace.prices if r.rank == 1))")
    expect(table_rows(panel).first).to_contain_text(dearest.strip("'"))
    table_rows(panel).first.click()
    panel.get_by_role("button", name="This op").click()
    panel.get_by_text("compare").click()
    expect(panel.locator(".px-python")).to_have_text(f"trace.pin({dearest})")

    panel.get_by_text("Step through it").click()
    expect(root.locator(".px-what-if-bar")).to_contain_text(dearest.strip("'"))
    assert notebook.evaluate("w.trace is w.what_if") == "True"
    root.press("End")
    wait_for_step(root, number(notebook, "len(w.what_if.steps) - 1"))
    open_view(root, "Decisions")
    expect(panel.locator(".px-causes")).to_contain_text("pinned")
    root.locator(".px-what-if-bar").get_by_role("button").click()
    expect(root.locator(".px-what-if-bar")).to_have_count(0)
    expect(panel.locator(".px-causes")).to_contain_text("placed")
    expect(panel.locator(".px-causes")).not_to_contain_text("pinned")


def test_a_mistyped_pin_is_explained_and_a_repair_becomes_the_what_if(notebook):
    root = explore_example(notebook, "attention", "bf16")
    panel = open_view(root, "What if")
    panel.get_by_label("Pin", exact=True).fill("<b>matmul")
    panel.get_by_label("Pin", exact=True).press("Enter")
    expect(panel.get_by_role("alert")).to_contain_text("'<b>matmul' matches no op")

    open_view(root, "Repair")
    expect(panel.get_by_label("Drift limit")).not_to_have_value("")
    limit = panel.get_by_label("Drift limit").input_value()
    panel.get_by_text("Find a repair").click()
    expect(panel.locator(".px-repair")).to_contain_text("The limit is met")
    expect(panel.locator(".px-repair")).to_contain_text("Paddle")
    panel.get_by_text("Apply as the what-if").click()
    expect(panel.get_by_text("Step through it")).to_be_visible()
    assert notebook.evaluate(f"w.what_if.accuracy().overall.sqnr_db >= {limit}") == "True"
