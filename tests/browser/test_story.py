"""The answer at the top, the groups of like steps, and their filter."""

import pytest
from playwright.sync_api import expect

import explorer
from explorer.widget import bundle
from explorer.widget.answers import answer
from explorer.widget.session import Session
from tests.browser.actions import explore, explore_example, go_to, wait_for_checks, wait_for_step

pytestmark = pytest.mark.browser

# The checks wait until the test opens the gate.
GATED = """
import threading
gate, t = threading.Event(), explorer.trace(explorer.example("faulty_cast"))
def check(progress, real=t.check):
    gate.wait(60)
    return real(progress=progress)
t.check = check
w = explorer.explore(t)
w"""
BOXES = "parts => parts.map((part) => JSON.stringify(part.getBoundingClientRect()))"


@pytest.mark.parametrize("width", [1400, 800])
def test_the_findings_come_into_sight_and_nothing_moves(notebook, width):
    notebook.page.set_viewport_size({"width": width, "height": 1100})
    root = notebook.show(GATED)
    expect(root.locator(".px-outcome")).to_contain_text("Checked 0 of 29")
    parts = root.locator(".px-body, .px-controls button, .px-timeline, .px-story-group")
    before = parts.evaluate_all(BOXES)
    notebook.evaluate("gate.set()")
    wait_for_checks(root)
    assert parts.evaluate_all(BOXES) == before
    expect(root.locator(".px-outcome")).to_contain_text("✕ fail")
    finding = root.locator(".px-finding-text")
    expect(finding).to_contain_text("Step 0 is wrong")
    expect(finding).to_be_in_viewport(ratio=1)


def test_a_finding_leads_to_its_op_and_to_its_step(notebook):
    root = explore_example(notebook, "faulty_cast", "clean")
    go_to(root, 1)
    findings = root.locator(".px-findings")
    findings.get_by_role("button", name="cast #6").click()
    expect(root.locator("[data-drawn-op='6']")).to_be_visible()
    expect(root.locator(".px-stage > .px-details")).to_have_attribute("data-op", "6")
    findings.get_by_role("button", name="Go to step 0").click()
    expect(root.locator(".px-summary")).to_contain_text("Two casts become one")
    expect(root.locator(".px-step-outcome")).to_contain_text("✕ wrong")


def test_one_steps_by_group_by_kind_and_through_a_filter(notebook):
    root = explore_example(notebook, "faulty_cast")
    wait_for_checks(root)
    groups, keyboard = root.locator(".px-story-group"), notebook.page.keyboard
    expect(groups.first).to_contain_text("✕ 1 wrong")
    root.get_by_label("Next group").click()
    for key, step in (("ArrowDown", 2), ("ArrowDown", 8), ("ArrowUp", 2)):
        keyboard.press(key)
        wait_for_step(root, step)
    handed = groups.filter(has_text="6 ops are handed to oneDNN.")
    expect(handed).to_have_attribute("aria-current", "step")
    handed.get_by_label("The kinds of op").click()
    handed.locator(".px-kind", has_text="softmax").click()
    expect(root.locator(".px-summary")).to_contain_text("onednn_op.softmax")

    root.get_by_placeholder("Op or layer").fill("matmul")
    expect(handed).to_contain_text("1 of 6 steps")
    expect(groups.first).to_be_hidden()
    for key, words in (("Enter", "onednn_op.matmul"), ("ArrowRight", "placed in bf16")):
        keyboard.press(key)
        expect(root.locator(".px-summary")).to_contain_text(words)
    expect(root.locator(".px-summary")).to_contain_text("matmul")

    root.locator(".px-outcome").get_by_role("button", name="1 wrong").click()
    wait_for_step(root, 0)
    expect(root.get_by_label("Next step")).to_have_attribute("aria-disabled", "true")
    root.get_by_role("button", name="Filter: 1 step").click()
    keyboard.press("ArrowRight")
    wait_for_step(root, 1)

    fold = root.locator(".px-idle-passes")
    expect(fold.get_by_text("remove_redundant_transpose")).to_be_hidden()
    fold.get_by_text("No match in 5 passes").click()
    expect(fold.get_by_text("remove_redundant_transpose")).to_be_visible()


def test_the_legacy_translation_is_one_line_that_says_it_is_not_checked(notebook):
    root = explore_example(notebook, "digits_int8_legacy", "clean")
    wait_for_checks(root)
    expect(root.locator(".px-story-group").first).to_contain_text("56 stepsnot checked")
    expect(root.locator(".px-finding-text").last).to_contain_text("56 legacy ops is not checked")
    expect(root.locator(".px-verdict.px-unchecked:visible").filter(has_text="56")).to_have_count(0)
    expect(root.locator(".px-timeline path.px-unchecked")).to_have_attribute("d", "")


def test_with_no_steps_it_opens_on_the_whole_graph(notebook):
    root = explore(notebook, "cases.linear(), 'clean'")
    expect(root.get_by_role("tabpanel")).to_have_attribute("data-tab", "whole_graph")


def test_a_lost_kernel_is_told_calmly_and_once_and_the_progress_stops(lab):
    session = Session(explorer.trace(explorer.example("faulty_cast"), "clean"))
    page = lab.browser.new_page()
    page.expose_function("answer", lambda kind, parameters: answer(session, kind, parameters))
    page.add_style_tag(content=bundle.stylesheet())
    page.add_script_tag(content=bundle.script("app.js"))
    page.evaluate(
        """async () => {
            const request = async (kind, parameters = {}) => {
                if (window.isGone) throw Object.assign(new Error("Gone."), { kernelIsGone: true });
                return { finished: false, ...(await answer(kind, parameters)).result };
            };
            const { signal } = new AbortController();
            window.app = await entry.mount(document.body, { request, tabs, signal });
        }"""
    )
    root = page.locator(".px")
    expect(root.locator(".px-outcome progress")).to_be_visible()
    page.evaluate("window.isGone = true")
    expect(root).to_have_attribute("data-checks", "stopped")
    page.evaluate("app.fail(new Error('A later complaint.'))")
    expect(root.get_by_role("alert")).to_have_text(["Gone."])
    expect(root.locator(".px-error, .px-header progress")).to_have_count(0)
    expect(root.locator(".px-outcome")).to_contain_text("No outcome: the checks stopped")
    page.close()
