"""The widget draws, steps and finishes its checks in each host that the README names."""

import json
import re
import subprocess
import sys
from contextlib import closing

import pytest
from playwright.sync_api import expect

import explorer
from tests.support.firefox import running_firefox
from tests.support.lab import (
    KERNEL_IS_IDLE,
    TIMEOUT_MS,
    free_port,
    server_environment,
    starts_to_answer,
)

pytestmark = pytest.mark.browser

CELL = "import explorer\nexplorer.explore(explorer.example('faulty_cast'), 'clean')"
WATCH_ERRORS = """(() => {
    window.uncaught = [];
    addEventListener("error", (event) => uncaught.push(event.message));
    addEventListener("unhandledrejection", (event) => uncaught.push(String(event.reason)));
})()"""


@pytest.fixture(scope="module")
def trace():
    return explorer.trace(explorer.example("faulty_cast"), "clean")


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    with running_firefox(tmp_path_factory.mktemp("firefox")) as page:
        yield page


@pytest.fixture
def chromium(lab):
    # Playwright polls with `eval`, which an exported page forbids. test_export.py tests that.
    settings = {"viewport": {"width": 1400, "height": 1100}, "bypass_csp": True}
    with closing(lab.browser.new_page(**settings)) as page:
        page.set_default_timeout(TIMEOUT_MS)
        yield page


def found(selector):
    return f"document.querySelector({json.dumps(selector)})"


def assert_it_shows(page, step):
    page.wait_for_function(found(f".px[data-step='{step.index}'] [data-shows='{step.index}']"))
    assert page.evaluate(f"{found('.px-summary')}.textContent") == step.summary
    assert step.verdict.reason in page.evaluate(f"{found('.px')}.textContent")
    for side in ("before", "after"):
        node = found(f".px [data-side={side}] .px-node")
        page.wait_for_function(f"{node}?.getBoundingClientRect().width > 20")


def assert_it_works(page, trace):
    page.wait_for_function(found(".px[data-step][data-checks=finished]"))
    assert_it_shows(page, trace.steps[0])
    page.click("[aria-label^='Next step']")
    assert_it_shows(page, trace.steps[1])
    shown = "[...document.querySelectorAll('.px-error')].filter((each) => each.checkVisibility())"
    assert page.evaluate(f"[...uncaught, ...{shown}.map((each) => each.textContent)]") == []


@pytest.mark.parametrize(
    ("browser", "app", "name"),
    [
        pytest.param("chromium", "notebook", "Jupyter Notebook", marks=pytest.mark.notebook7),
        pytest.param("firefox", "lab", "JupyterLab", marks=pytest.mark.firefox),
    ],
)
def test_the_widget_in_a_notebook(request, lab, trace, browser, app, name):
    page = request.getfixturevalue(browser)
    page.goto(lab.write_notebook(f"{app}-in-{browser}", CELL, app))
    page.wait_for_function(KERNEL_IS_IDLE)
    assert page.evaluate("jupyterapp.restored.then(() => jupyterapp.name)") == name
    page.evaluate(WATCH_ERRORS)
    page.evaluate("jupyterapp.commands.execute('notebook:run-cell').then(() => null)")
    assert_it_works(page, trace)
    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")


@pytest.mark.parametrize(
    "browser", ["chromium", pytest.param("firefox", marks=pytest.mark.firefox)]
)
def test_an_exported_page_from_a_file(request, trace, tmp_path, browser):
    page = request.getfixturevalue(browser)
    page.goto(trace.to_html(tmp_path / "a page.html").as_uri())
    page.evaluate(WATCH_ERRORS)
    assert_it_works(page, trace)


def test_the_url_that_the_command_prints_opens_the_notebook(chromium, tmp_path):
    model = explorer.save(explorer.example("faulty_cast"), tmp_path / "模型 #1" / "inference.json")
    environment = server_environment(tmp_path, "")
    # Jupyter prints only a token that it has made itself.
    del environment["JUPYTER_TOKEN"]
    line = [sys.executable, "-m", "explorer", "lab", model, "--no-browser", f"--port={free_port()}"]
    options = {"cwd": tmp_path, "env": environment, "encoding": "utf-8"}
    with subprocess.Popen(line, stderr=subprocess.PIPE, **options) as server:
        try:
            urls = (re.search(r"http://127\S+token=\w+", text) for text in server.stderr)
            url = next(filter(None, urls))[0]
            # Jupyter prints the URL a moment before it listens.
            assert starts_to_answer(server, url.partition("/lab/")[0])
            chromium.goto(url)
            cell = chromium.locator(".jp-NotebookPanel .jp-CodeCell")
            expect(cell).to_contain_text("模型 #1", timeout=TIMEOUT_MS)
        finally:
            server.terminate()
            server.communicate(timeout=60)
