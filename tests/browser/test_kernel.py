"""What becomes of a widget when its kernel goes, and when its cell runs again."""

import time

import pytest
from playwright.sync_api import expect

from tests.browser.actions import wait_for_checks, wait_for_step

pytestmark = pytest.mark.browser

_PANEL = "window.jupyterapp.shell.currentWidget"
MAKE = "explorer.explore(explorer.example('faulty_cast'))"
WATCHING = """
import weakref
traces = []
def watched(widget):
    traces.append(weakref.ref(widget.trace))
    return widget
"""


def alive(notebook):
    return notebook.evaluate("[int(each() is not None) for each in traces]")


@pytest.mark.parametrize(
    "cell",
    [f"watched({MAKE})", f"w = watched({MAKE})\nw", f"w and w.close()\nw = watched({MAKE})\nw"],
)
def test_running_the_cell_again_frees_the_old_trace(notebook, cell):
    notebook.run(WATCHING)
    for _ in range(2):
        wait_for_checks(notebook.show(cell))
    # If the news that the old view is gone comes after the cell, the collector runs a second later.
    deadline = time.monotonic() + 20
    while alive(notebook) != "[0, 1]" and time.monotonic() < deadline:
        notebook.page.wait_for_timeout(200)
    assert alive(notebook) == "[0, 1]"


def test_a_widget_that_is_still_held_or_on_show_goes_on_working(notebook):
    notebook.show(f"{WATCHING}held = watched({MAKE})\nheld")
    notebook.run("pass")
    root = notebook.show("held.step = 2\nheld")
    root.press("End")
    wait_for_step(root, int(notebook.evaluate("len(held.trace.steps) - 1")))

    # Only its view in another cell keeps this one.
    notebook.run("import ipywidgets\ndel held\nout = ipywidgets.Output()")
    second = f"{_PANEL}.model.sharedModel"
    notebook.page.evaluate(
        f"""() => {{
            {second}.addCell({{ cell_type: "code", source: "out" }});
            {_PANEL}.content.activeCellIndex = 1;
            return window.jupyterapp.commands.execute("notebook:run-cell").then(() => {{
                {_PANEL}.content.activeCellIndex = 0;
            }});
        }}"""
    )
    try:
        notebook.run(f"with out:\n    display(watched({MAKE}))")
        root = notebook.page.locator(".px[data-step]")
        wait_for_checks(root)
        notebook.run("pass")
        root.press("ArrowRight")
        wait_for_step(root, 1)
        assert alive(notebook) == "[0, 1]"
    finally:
        notebook.page.evaluate(f"{second}.deleteCell(1)")


def test_a_restart_is_told_apart_from_a_busy_kernel(lab):
    notebook = lab.open_notebook("restart")
    page = notebook.page
    kernel = f"{_PANEL}.sessionContext.session.kernel"
    code = f"import explorer, threading\nidle, w = {MAKE}, {MAKE}\ndisplay(idle, w)"
    roots = notebook.run(code).locator(".px[data-step]")
    idle, waiting = roots.first, roots.last
    try:
        expect(roots).to_have_count(2)
        for root in (idle, waiting):
            wait_for_checks(root)
        # From now on the second widget gets no answer, as from a kernel that is busy.
        notebook.evaluate("setattr(w, 'send', lambda reply: None)")
        waiting.get_by_role("button", name="Export").click()
        waiting.get_by_text("The whole trace as HTML").click()
        waiting.press("End")
        expect(waiting.get_by_text("Waiting for the kernel")).to_be_visible()
        expect(roots.get_by_role("alert")).to_have_count(0)

        page.evaluate(f"{kernel}.restart()")
        for root in (idle, waiting):
            expect(root.get_by_role("alert")).to_contain_text("Run this cell again")
            root.press("ArrowRight")
            wait_for_step(root, 0)
        expect(waiting.get_by_text("Waiting for the kernel")).to_be_hidden()
        expect(waiting.locator(".px-job progress")).to_have_count(0)
        assert not notebook.errors
    finally:
        page.evaluate(f"{_PANEL}.sessionContext.shutdown()")
        page.close()
