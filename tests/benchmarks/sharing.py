"""The size of an exported file, and how long it takes to open."""

import statistics
import time

from playwright.sync_api import sync_playwright

import explorer
from tests.benchmarks.measuring import REPEATS, Row, Skipped
from tests.support.environment import chromium_path


def exporting(models):
    if not chromium_path():
        raise Skipped("there is no Chromium")
    trace = explorer.trace(models.named("ppocrv4_rec"), "bf16")
    start = time.perf_counter()
    path = trace.to_html(models.folder / "trace.html")
    written = f"written in {time.perf_counter() - start:.0f} s"
    yield Row("`ppocrv4_rec` with bf16 as HTML", written, path.stat().st_size / 1e6, 10, "MB")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium_path())
        median = statistics.median(_opening(browser, path) for _ in range(REPEATS))
    yield Row("Opening that file", "to its first step", median, 2, "s")


def _opening(browser, path):
    page = browser.new_page(offline=True)
    page.goto(path.as_uri())
    page.wait_for_selector(".px[data-step]")
    seconds = page.evaluate("performance.now()") / 1000
    page.close()
    return seconds
