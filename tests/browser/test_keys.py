"""The widget takes the keys that it uses, and JupyterLab gets all the others."""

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

# Lists JupyterLab's commands in place of running them. `early` reads keys as some other hosts do.
# A command with no key is left out: JupyterLab runs some of its own accord, at any time.
LISTEN = """(early) => {
    const { commands } = jupyterapp;
    const read = (event) => commands.processKeydownEvent(event);
    window.heard = [];
    const hasKey = (name) => commands.keyBindings.some(({ command }) => command === name);
    commands.execute = async (name) => hasKey(name) && heard.push(name);
    if (early) document.addEventListener("keydown", read, true);
    window.stopListening = () => {
        delete commands.execute;
        document.removeEventListener("keydown", read, true);
    };
}"""


@pytest.mark.parametrize("early", [False, True], ids=["bubbling", "capturing"])
def test_only_the_keys_that_the_widget_does_not_use_reach_the_host(notebook, early):
    root, page = explore_example(notebook, "faulty_cast"), notebook.page
    root.locator(".px-summary").click()
    page.evaluate(LISTEN, early)
    try:
        for key in ("ArrowRight", "ArrowDown", "ArrowUp", "ArrowLeft", "Control+s", "Shift+Enter"):
            page.keyboard.press(key)
        root.get_by_label("Next step").click()
        page.keyboard.press("Shift+Enter")
        page.keyboard.press("b")
        root.get_by_placeholder("Op or layer").press_sequentially("add x")
        page.keyboard.press("Control+s")
        heard = page.evaluate("heard")
    finally:
        page.evaluate("stopListening()")
    save, run = "docmanager:save", "runmenu:run"
    assert heard == [save, run, run, "notebook:insert-cell-below", save]
    wait_for_step(root, 1)


def test_the_arrows_work_after_a_typed_number_and_after_the_focus_is_dropped(notebook):
    root, keyboard = explore_example(notebook, "faulty_cast"), notebook.page.keyboard
    go_to(root, 27)
    keyboard.press("ArrowRight")
    wait_for_step(root, 28)

    table_rows(open_tab(root, "Precision")).filter(has_text="softmax").press("Enter")
    expect(root).not_to_have_attribute("data-step", "28")
    step = int(root.get_attribute("data-step"))
    wait_for_step(root, step)
    keyboard.press("ArrowRight")
    wait_for_step(root, step + 1)

    for drop in ("it.remove()", "it.hidden = true"):
        root.locator(".px-tab:visible").last.evaluate(f"(it) => {{ it.focus(); {drop}; }}")
        expect(root).to_be_focused()


def test_escape_or_a_second_click_closes_the_export_menu(notebook):
    root = explore(notebook, "cases.transposes(), 'clean'")
    opener, menu = root.get_by_role("button", name="Export"), root.locator(".px-export-items")
    for close in (lambda: notebook.page.keyboard.press("Escape"), opener.click):
        opener.click()
        expect(menu).to_be_visible()
        close()
        expect(menu).to_be_hidden()
