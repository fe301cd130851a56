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


def test_buttons_keys_and_python_move_the_same_step(notebook):
    root = explore_example(notebook, "digits_cnn")
    root.get_by_label("Next step").click()
    wait_for_step(root, 1)
    for key, step in (("ArrowRight", 2), ("ArrowRight", 3), ("ArrowLeft", 2)):
        notebook.page.keyboard.press(key)
        wait_for_step(root, step)
    assert notebook.evaluate("w.step") == "2"
    root.get_by_label("Previous step").click()
    wait_for_step(root, 1)
    notebook.evaluate("setattr(w, 'step', 7)")
    wait_for_step(root, 7)
    summary = root.locator(".px-summary").text_content()
    assert repr(summary) == notebook.evaluate("w.trace.steps[7].summary")


def test_passes_and_the_timeline_lead_to_their_steps(notebook):
    root = explore_example(notebook, "digits_int8")
    wait_for_checks(root)
    second = notebook.evaluate("w.trace.history.runs[1].start")
    last = int(notebook.evaluate("len(w.trace.steps)")) - 1
    for key, step in (("Shift+ArrowRight", second), ("PageUp", 0), ("End", last)):
        root.press(key)
        wait_for_step(root, step)
    entry = root.locator(".px-pass-entry").nth(1)
    entry.locator(".px-pass").click()
    wait_for_step(root, second)
    expect(entry.locator(".px-story-group").first).to_have_attribute("aria-current", "step")
    box, mouse = root.get_by_role("slider").bounding_box(), notebook.page.mouse
    mouse.move(box["x"] + box["width"] * 40.5 / (last + 1), box["y"] + 10)
    mouse.down()
    wait_for_step(root, 40)
    mouse.move(box["x"] + box["width"] + 5, box["y"] + 10, steps=5)
    mouse.up()
    wait_for_step(root, last)


def test_a_held_key_builds_no_backlog(notebook):
    root = explore_example(notebook, "digits_int8")
    notebook.evaluate("(asked := []), w.on_msg(lambda _, request, __: asked.append(request))")
    root.evaluate(
        """(root) => {
            for (let i = 0; i < 100; i++)
                root.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowRight" }));
        }"""
    )
    wait_for_step(root, 100)
    steps = "{each['parameters']['step'] for each in asked if each['kind'] == 'picture'}"
    # Steps 1 and 2 were fetched ahead, and so are the two after the last.
    assert notebook.evaluate(f"sorted({steps} - {{1, 2, 101, 102}})") == "[100]"
    assert notebook.evaluate("w.step") == "100"


def test_a_wrong_step_is_counted_found_and_explained(notebook):
    root = explore_example(notebook, "faulty_cast")
    wait_for_checks(root)
    expect(root.locator(".px-header")).to_contain_text("✕ 1 wrong")
    expect(root.locator(".px-header")).to_contain_text("(simulated)")
    go_to(root, 9)
    root.press("w")
    wait_for_step(root, notebook.evaluate("w.trace.first_wrong().index"))
    expect(root.locator(".px-step-outcome .px-verdict")).to_have_text("✕ wrong")
    reason = notebook.evaluate("w.trace.first_wrong().verdict.reason")[1:-1]
    expect(root.locator(".px-reason")).to_contain_text(reason)
    expect(root.locator(".px-rule-view")).to_contain_text("RemoveRedundantCastPattern")
    expect(root.locator(".px-source .px-keyword-token").first).to_have_text("def")


@pytest.mark.corpus
@pytest.mark.parametrize("model", ["ppocrv4_rec", "mobilenet_qdq"])
def test_a_real_model_steps_through_every_pass_and_tab(notebook, corpus, model):
    root = explore(notebook, repr(str(corpus / "models" / model)))
    starts = notebook.evaluate("[r.start for r in w.trace.history.runs if r.stop > r.start]")
    for start in starts.strip("[]").split(", ")[1:]:
        root.press("PageDown")
        wait_for_step(root, start)
        expect(root.locator(".px-node:not(.px-context)").first).to_be_visible()
    expect(root.locator(".px-passes")).to_contain_text("did not converge")
    scales = notebook.evaluate("len(w.trace.scales)")
    expect(open_tab(root, "Scales").locator(".px-total")).to_have_text(f"{scales} scales")
    expect(open_tab(root, "Precision")).to_contain_text("bfloat16")
    expect(open_tab(root, "IR text").locator(".px-removed").first).to_be_visible()
    wait_for_checks(root)
    outcome = {"ppocrv4_rec": "✓ pass", "mobilenet_qdq": "! warn"}[model]
    expect(root.locator(".px-header")).to_contain_text(f"{outcome}0 wrong")
    expect(root.get_by_role("alert")).to_have_count(0)
