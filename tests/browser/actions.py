"""What the browser tests do to a widget, given the locator of its root."""

from playwright.sync_api import expect

from tests.support.lab import TIMEOUT_MS

expect.set_options(timeout=20_000)


def explore(notebook, arguments):
    return notebook.show(f"w = explorer.explore({arguments})\nw")


def explore_example(notebook, name, passes=None):
    return explore(notebook, f"explorer.example({name!r}), {passes!r}")


def wait_for_step(root, step):
    expect(root).to_have_attribute("data-step", str(step))
    expect(root.get_by_role("tabpanel")).to_have_attribute("data-shows", str(step))


def wait_for_checks(root):
    expect(root).to_have_attribute("data-checks", "finished", timeout=3 * TIMEOUT_MS)


def go_to(root, step):
    field = root.get_by_label("Step", exact=True)
    field.fill(str(step))
    field.press("Enter")
    wait_for_step(root, step)


def open_tab(root, title):
    root.get_by_role("tab", name=title).click()
    panel = root.get_by_role("tabpanel")
    expect(panel).to_have_attribute("data-tab", title.lower().replace(" ", "_"))
    return panel


def node(root, side, op):
    return root.locator(f"[data-side={side}] .px-node[data-op='{op}']")


def table_rows(panel):
    return panel.locator("tbody tr:not(.px-spacer)")
