"""The Export menu, and a notebook that is read after its kernel has gone."""

import json
from pathlib import Path

import nbformat
import pytest
from nbconvert import HTMLExporter
from playwright.sync_api import expect

from tests.browser.actions import explore

pytestmark = pytest.mark.browser

CELL = (
    "import explorer\nfrom tests.draw import cases\nexplorer.explore(cases.transposes(), 'clean')"
)


def test_the_export_menu_downloads_each_kind_of_file(notebook):
    root = explore(notebook, "cases.transposes('a/b'), 'clean'")
    files = {
        "This step as SVG": ("a_b-step-0.svg", b"<svg"),
        "This step as PNG": ("a_b-step-0.png", b"\x89PNG"),
        "This step as DOT": ("a_b-step-0.dot", b"digraph"),
        "The whole trace as HTML": ("a_b.html", b"<!doctype html>"),
    }
    for label, (name, start) in files.items():
        root.get_by_role("button", name="Export").click()
        with notebook.page.expect_download() as caught:
            root.get_by_role("button", name=label).click()
        assert caught.value.suggested_filename == name
        assert Path(caught.value.path()).read_bytes().startswith(start)


def test_a_saved_notebook_shows_a_picture_in_place_of_the_widget(lab):
    notebook = lab.open_notebook("saved")
    page = notebook.page
    notebook.show(CELL)
    picture = page.locator(".px-still img")
    expect(picture).to_have_count(1)
    expect(picture).to_be_hidden()
    page.evaluate(
        """async () => {
            const { context, sessionContext } = jupyterapp.shell.currentWidget;
            await context.save();
            await sessionContext.shutdown();
        }"""
    )
    saved = (lab.folder / "saved.ipynb").read_text()
    html, _ = HTMLExporter().from_notebook_node(nbformat.reads(saved, 4))
    assert html.count('alt="Step 0, before and after"') == 1

    # Any edit breaks the signature, as if the notebook had come from someone else.
    content = json.loads(saved)
    content["cells"][0]["source"] = "# untrusted"
    (lab.folder / "foreign.ipynb").write_text(json.dumps(content))
    for path, starts_kernel in [("saved", False), ("saved", True), ("foreign", False)]:
        page.evaluate(
            """async ([path, shouldStart]) => {
                jupyterapp.shell.currentWidget.dispose();
                const kernelPreference = { shouldStart };
                await jupyterapp.commands.execute("docmanager:open", { path, kernelPreference });
            }""",
            [f"{path}.ipynb", starts_kernel],
        )
        expect(picture).to_be_visible()
        if starts_kernel:
            expect(page.get_by_text("model not found")).to_have_count(1)
        for complaint in ("model not found", "Loading widget"):
            expect(page.get_by_text(complaint)).to_be_hidden()
    page.close()
