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

PLANTED = """
import threading
from tests.support.planted import chain
trace = explorer.trace(chain("subtract", [1]))
"""

# The search stays at its second set of pins, and goes on reporting, until it is stopped.
STUCK = """
repair = trace.repair
def stuck_repair(*limits, progress, **options):
    def report(done, text):
        while text.startswith("Trying 2"):
            progress(0.5, text)
            threading.Event().wait(0.02)
        progress(done, text)
    return repair(*limits, progress=report, **options)
trace.repair = stuck_repair
"""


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
    root.get_by_role("button", name="Back to the original").click()
    expect(root.locator(".px-what-if-bar")).to_have_count(0)
    expect(panel.locator(".px-pin")).to_contain_text(dearest.strip("'"))
    root.press("End")
    open_view(root, "Decisions").get_by_role("button", name="Close").click()
    expect(panel.locator(".px-causes")).to_contain_text("placed")
    expect(panel.locator(".px-causes")).not_to_contain_text("pinned")


def test_a_mistyped_pin_is_explained_and_a_repair_becomes_the_what_if(notebook):
    root = explore_example(notebook, "attention", "bf16")
    panel = open_view(root, "What if")
    panel.get_by_label("Pin", exact=True).fill("<b>matmul")
    panel.get_by_label("Pin", exact=True).press("Enter")
    expect(panel.get_by_role("alert")).to_contain_text("'<b>matmul' matches no op")
    panel.get_by_role("button", name="Dismiss").click()
    expect(panel.get_by_role("alert")).to_have_count(0)

    open_view(root, "Repair")
    expect(panel.get_by_label("Drift limit")).not_to_have_value("")
    limit = panel.get_by_label("Drift limit").input_value()
    panel.get_by_text("Find a repair").click()
    expect(panel.locator(".px-repair")).to_contain_text("The limit is met")
    expect(panel.locator(".px-repair")).to_contain_text("Paddle")
    panel.get_by_text("Apply as a what-if").click()
    expect(panel.get_by_text("Step through it")).to_be_visible()
    assert notebook.evaluate(f"w.what_if.accuracy().overall.sqnr_db >= {limit}") == "True"


def find_repair(panel, limit):
    panel.get_by_label("Drift limit").fill(str(limit))
    panel.get_by_text("Find a repair").click()


def test_a_repair_that_leaves_no_bf16_says_so_and_goes_stale_under_a_new_limit(notebook):
    root = notebook.show(f"{PLANTED}w = explorer.explore(trace)\nw")
    panel = open_view(root, "Repair")
    find_repair(panel, 200)
    expect(panel.locator(".px-repair .px-verdict.px-lossy")).to_have_text("! Only without bf16")
    expect(panel.locator(".px-stale-note")).to_be_hidden()
    panel.get_by_label("Drift limit").fill("30")
    expect(panel.locator(".px-stale-note")).to_contain_text("an SQNR of at least 200 dB")
    panel.get_by_text("Find a repair").click()
    expect(panel.locator(".px-repair .px-verdict.px-exact")).to_have_text(
        "✓ The limit is met in simulation: advice only"
    )
    expect(panel.locator(".px-stale-note")).to_be_hidden()


def test_a_repair_runs_on_in_a_what_if_and_gives_the_best_so_far_when_cancelled(notebook):
    root = notebook.show(f"{PLANTED}{STUCK}w = explorer.explore(trace)\nw")
    panel = open_view(root, "Repair")
    find_repair(panel, 200)
    expect(panel).to_contain_text("Trying 2 pins")
    open_view(root, "What if").get_by_label("Pin", exact=True).fill("Planted")
    panel.get_by_role("button", name="Pin", exact=True).click()
    panel.get_by_text("Step through it").click()
    expect(root.locator(".px-what-if-bar")).to_be_visible()
    open_view(root, "Repair").get_by_role("button", name="Cancel").click()
    expect(panel.locator(".px-repair")).to_contain_text("The best keeps 1 op in float32")
    root.get_by_role("button", name="Back to the original").click()
    expect(root.locator(".px-original-bar")).to_be_visible()
    expect(open_view(root, "Repair").locator(".px-layers")).to_contain_text("Planted")


def test_pins_are_listed_and_outlast_a_pass_that_is_switched_off(notebook):
    root = notebook.show(f"{PLANTED}w = explorer.explore(trace, pins='Planted')\nw")
    panel = open_view(root, "What if")
    op = notebook.evaluate("str(trace.pin('matmul').pins[-1])").strip("'")
    panel.get_by_label("Pin", exact=True).fill(op.split("#")[1])
    panel.get_by_label("Pin", exact=True).press("Enter")
    chips = ["Planted · from Python", f"{op}✕"]
    expect(panel.locator(".px-pin")).to_have_text(chips)
    go_to(root, 0)
    open_tab(root, "Step").get_by_role("button", name="this match").click()
    expect(root.locator(".px-what-if-bar")).to_contain_text("What-if 2: switched off")
    expect(open_view(root, "What if").locator(".px-pin")).to_have_text(chips)
    expect(panel.locator(".px-stale-note")).to_contain_text("do not change what-if 2")
