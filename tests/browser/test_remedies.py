import ast
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.actions import (
    explore,
    explore_example,
    go_to,
    open_tab,
    wait_for_checks,
    wait_for_step,
)

pytestmark = pytest.mark.browser

FAULTS = "__import__('tests.check.test_faults', fromlist=['*'])"

# An export that goes on only once it is `released`.
HELD_EXPORT = """
import threading
released, findings = threading.Event(), w.trace.review.findings
def held_findings(progress=None):
    while progress and not released.wait(0.02):
        progress(0, "Held")
    return findings(progress)
w.trace.review.findings = held_findings
"""


def at_the_wrong_step(notebook):
    root = explore_example(notebook, "faulty_cast", "clean")
    wait_for_checks(root)
    go_to(root, int(notebook.evaluate("w.trace.first_wrong().index")))
    return root, open_tab(root, "Step")


@pytest.mark.parametrize("kind", ["match", "pattern", "pass"])
def test_switching_off_shows_the_new_trace_with_a_way_back(notebook, kind):
    root, panel = at_the_wrong_step(notebook)
    panel.get_by_role("button", name=f"this {kind}").click()
    expect(root.locator(".px-what-if-bar")).to_contain_text(f"switched off: the {kind}")
    assert ast.literal_eval(notebook.evaluate("w.trace.first_wrong() is None"))
    expect(root.get_by_role("button", name="Reduce")).to_have_count(0)
    root.get_by_role("button", name="Back to the original").click()
    expect(root.locator(".px-outcome")).to_contain_text("1 wrong")


@pytest.mark.paddle
def test_a_failure_of_paddles_is_on_show_and_its_pass_can_be_switched_off(notebook):
    root = explore(notebook, f"{FAULTS}.negative_perm(), 'clean', backend='paddle'")
    expect(root.locator(".px-failure")).to_contain_text("in remove_redundant_transpose_pass")
    expect(root.locator(".px-header")).to_contain_text("Paddle's kernels were not run")
    expect(root.locator(".px-pass").last).to_contain_text("Paddle stopped here")
    root.get_by_role("button", name="this pass").click()
    expect(root.locator(".px-what-if-bar")).to_be_visible(timeout=60_000)
    expect(root.locator(".px-failure")).to_have_count(0)


def test_a_step_with_no_rule_shows_its_ops_and_nothing_to_switch_off(notebook):
    graph = "explorer.example('faulty_cast')"
    root = explore(notebook, f"explorer.diff({graph}, explorer.trace({graph}, 'clean').result)")
    panel = open_tab(root, "Step")
    expect(panel.locator(".px-removed-line").first).to_contain_text('"pd_op.')
    expect(panel.locator(".px-remedies")).to_be_hidden()


def test_the_header_gives_the_outcome_and_a_finding_leads_to_its_step(notebook):
    root = explore_example(notebook, "faulty_cast", "clean")
    wait_for_checks(root)
    go_to(root, 1)
    expect(root.locator(".px-outcome")).to_contain_text("✕ fail")
    root.locator(".px-findings summary").click()
    root.get_by_role("button", name="Go to step 0").click()
    expect(root).to_have_attribute("data-step", "0")


def test_a_reduction_and_an_export_outlast_what_ifs_which_are_then_compared(notebook):
    root, panel = at_the_wrong_step(notebook)
    panel.get_by_role("button", name="Reduce").click()
    expect(panel.locator(".px-reduction")).to_contain_text("It reproduces", timeout=60_000)
    assert (Path(panel.locator(".px-reduction code").inner_text()) / "reproduce.py").exists()
    notebook.evaluate(f"exec({HELD_EXPORT!r})")
    root.get_by_role("button", name="Export").click()
    root.get_by_text("The whole trace as HTML").click()
    for number, kind in enumerate(["match", "pass"], start=1):
        panel.get_by_role("button", name=f"this {kind}").click()
        expect(root.locator(".px-what-if-bar")).to_contain_text(f"What-if {number}")
        root.press("End")
        root.get_by_role("button", name="Back to the original").click()
        expect(root.locator(".px-original-bar")).to_be_visible()
        wait_for_step(root, 0)
        expect(panel.locator(".px-reduction")).to_contain_text("It reproduces")
    with notebook.page.expect_download():
        notebook.evaluate("released.set()")

    root.get_by_role("button", name="Compare all 3").click()
    rows = root.locator(".px-what-if-list tbody tr")
    expect(rows.locator(".px-verdict")).to_have_text(["✕ fail", "✓ pass", "✓ pass"])
    sizes = notebook.evaluate("len(w.what_if.result), len(w.what_if.steps)")
    expect(rows.last.locator("td")).to_contain_text([str(n) for n in ast.literal_eval(sizes)])
    rows.get_by_role("button", name="What-if 1", exact=True).click()
    expect(root.locator(".px-what-if-bar")).to_contain_text("switched off: the match")
    assert notebook.evaluate("w.trace is w.what_if and w.trace.switched_off[0].kind") == "'match'"
    rows.get_by_role("button", name="Remove what-if 2").click()
    expect(rows).to_have_count(2)


def test_a_challenge_draws_the_program_that_breaks_the_rule(notebook):
    _, panel = at_the_wrong_step(notebook)
    panel.get_by_role("button", name="Challenge the rule").click()
    expect(panel.get_by_text(re.compile("[1-9] counterexample"))).to_be_visible(timeout=30_000)
    panel.get_by_role("button", name="Cancel").click()
    found = panel.locator(".px-challenge")
    expect(found).to_contain_text("join_casts is wrong", timeout=30_000)
    expect(found.locator("svg .px-node").first).to_be_visible()
