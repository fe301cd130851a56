"""A real JupyterLab on localhost, with its own folders and token, driven by Playwright."""

import json
import os
import secrets
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.support.environment import chromium_path

ROOT = Path(__file__).resolve().parents[2]
TIMEOUT_MS = 60_000
KERNEL_IS_IDLE = (
    "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'"
)

_BROWSER_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
_SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "apputils-extension/themes": {"adaptive-theme": True},
    "notebook-extension/tracker": {"windowingMode": "none"},
}
_PANEL = "window.jupyterapp.shell.currentWidget"


@contextmanager
def running_lab(folder):
    """A `Lab` that keeps its notebooks and settings in `folder`."""
    port, token, log = free_port(), secrets.token_hex(16), folder / "server.log"
    (folder / "notebooks").mkdir()
    command = [
        *(sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root"),
        *("--ip=127.0.0.1", f"--port={port}", "--ServerApp.port_retries=0"),
        f"--ServerApp.root_dir={folder / 'notebooks'}",
        "--LabApp.expose_app_in_browser=True",
        "--JupyterNotebookApp.expose_app_in_browser=True",
        "--LabApp.extension_manager=readonly",
    ]
    with log.open("w") as output:
        environment = server_environment(folder, token)
        server = subprocess.Popen(command, env=environment, stdout=output, stderr=output)
    try:
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(
                executable_path=chromium_path(), args=_BROWSER_FLAGS
            )
            lab = Lab(browser, f"http://127.0.0.1:{port}", token, folder / "notebooks")
            if not starts_to_answer(server, lab.url):
                raise RuntimeError(f"JupyterLab did not start:\n{log.read_text()}")
            yield lab
    finally:
        server.terminate()
        try:
            server.wait(20)
        except subprocess.TimeoutExpired:
            server.kill()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def server_environment(folder, token):
    for name, settings in _SETTINGS.items():
        path = folder / "settings" / "@jupyterlab" / f"{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(settings))
    return {
        **os.environ,
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "PYTHONPATH": str(ROOT),
        "JUPYTER_TOKEN": token,
        "JUPYTER_CONFIG_DIR": str(folder / "config"),
        "JUPYTER_DATA_DIR": str(folder / "data"),
        "JUPYTER_RUNTIME_DIR": str(folder / "runtime"),
        "JUPYTERLAB_SETTINGS_DIR": str(folder / "settings"),
        "JUPYTERLAB_WORKSPACES_DIR": str(folder / "workspaces"),
        "IPYTHONDIR": str(folder / "ipython"),
    }


def starts_to_answer(server, url):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    deadline = time.monotonic() + TIMEOUT_MS / 1000
    while server.poll() is None and time.monotonic() < deadline:
        try:
            opener.open(f"{url}/api", timeout=5).close()
        except OSError:
            time.sleep(0.2)
        else:
            return True
    return False


class Lab:
    def __init__(self, browser, url, token, folder):
        self.browser, self.url, self.token, self.folder = browser, url, token, folder

    def write_notebook(self, name, source="", app="lab"):
        """The URL of a new notebook of one cell. The `app` "notebook" is Jupyter Notebook 7."""
        cell = {"cell_type": "code", "id": "only", "metadata": {}, "source": source}
        content = {
            "cells": [{**cell, "outputs": [], "execution_count": None}],
            "metadata": {"kernelspec": {"name": "python3", "display_name": "Python 3"}},
            "nbformat": 4,
            "nbformat_minor": 5,
        }
        (self.folder / f"{name}.ipynb").write_text(json.dumps(content))
        route = {"lab": f"lab/workspaces/{name}/tree", "notebook": "notebooks"}[app]
        return f"{self.url}/{route}/{name}.ipynb?token={self.token}"

    def open_notebook(self, name, width=1400, height=1100, scale=1):
        """A new notebook of one cell, in a page of its own, once its kernel is idle."""
        size = {"width": width, "height": height}
        page = self.browser.new_page(viewport=size, device_scale_factor=scale)
        page.set_default_timeout(TIMEOUT_MS)
        page.goto(self.write_notebook(name))
        page.wait_for_function(KERNEL_IS_IDLE)
        page.evaluate("window.jupyterapp.restored.then(() => jupyterapp.shell.collapseLeft())")
        return Notebook(page)


class Notebook:
    """`errors` collects the exceptions that scripts in the page did not catch."""

    def __init__(self, page):
        self.page = page
        self.errors = []
        page.on("pageerror", lambda error: self.errors.append(error.stack or error.message))

    def run(self, code):
        """Put `code` in the cell and run it. Gives the cell's output area."""
        self.page.evaluate(
            f"""async (code) => {{
                {_PANEL}.content.widgets[0].model.sharedModel.setSource(code);
                await window.jupyterapp.commands.execute("notebook:run-cell");
            }}""",
            code,
        )
        output = self.page.locator(".jp-Cell-outputArea").first
        failures = output.locator("[data-mime-type='application/vnd.jupyter.stderr']")
        assert not failures.count(), failures.first.inner_text()
        return output

    def show(self, code):
        """Run code that displays one explorer. Gives its root, once a step is painted."""
        root = self.run(code).locator(".px[data-step]")
        root.wait_for()
        return root

    def evaluate(self, expression):
        """The `repr` of a Python expression, from the notebook's kernel."""
        result = self.page.evaluate(
            f"""async (value) => {{
                const request = {{ code: "", silent: true, user_expressions: {{ value }} }};
                const {{ kernel }} = {_PANEL}.sessionContext.session;
                return (await kernel.requestExecute(request).done).content.user_expressions.value;
            }}""",
            expression,
        )
        assert result["status"] == "ok", result["evalue"]
        return result["data"]["text/plain"]

    def set_theme(self, theme):
        """Switch to JupyterLab's "light" or "dark" theme."""
        self.page.emulate_media(color_scheme=theme)
        is_light = json.dumps(theme == "light")
        self.page.wait_for_selector(f"body[data-jp-theme-light='{is_light}']", state="attached")
        self.page.wait_for_selector("#jupyterlab-splash", state="detached")
