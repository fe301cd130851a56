"""Whether every step's changed ops are in view and can be read, in a real JupyterLab."""

import json

from explorer.examples import example_names
from tests.benchmarks.in_browser import fresh_notebook, lab_for
from tests.benchmarks.measuring import Row
from tests.support.readability import SURVEY, WANTED

WINDOWS = {"1440 px": (1440, True), "700 px": (700, False), "700 px, file browser": (700, True)}
FUSIONS = "target='onednn', backend='paddle'"


def _subjects(models):
    for name in example_names():
        yield name, f"explorer.example({name!r})"
    for name in ("ppocr_det", "ppocrv4_rec"):
        path = repr(str(models.named(name)))
        yield f"{name}, bf16", f"{path}, 'bf16'"
        yield f"{name}, built-in fusions", f"{path}, target='onednn'"
        yield f"{name}, oneDNN's fusions", f"{path}, {FUSIONS}"


def readability(models):
    """The ops that a step changes come from its edit, and their places from the browser."""
    with lab_for(models) as lab, fresh_notebook(lab, "readability") as notebook:
        page = notebook.page
        for name, arguments in _subjects(models):
            root = notebook.show(f"import explorer\nw = explorer.explore({arguments})\nw")
            page.wait_for_selector("[data-checks=finished]", timeout=900_000)
            wanted = json.loads(notebook.evaluate(WANTED).strip("'"))
            for window, (width, has_files) in WINDOWS.items():
                page.set_viewport_size({"width": width, "height": 900})
                page.evaluate(f"jupyterapp.shell.{'expand' if has_files else 'collapse'}Left()")
                page.wait_for_timeout(500)
                found = root.evaluate(SURVEY, wanted)
                missed = [each for each in found if not each["isReadable"]]
                silent = sum(not each["isSaid"] for each in missed)
                measured = (
                    f"{len(missed)} of {len(found)} steps, {silent} without saying so; widget "
                    f"{root.bounding_box()['width']:.0f} px wide; "
                    f"{sum(each['isStacked'] for each in found)} stacked; drawings up to "
                    f"{max(each['height'] for each in found):.0f} px tall"
                )
                share = 100 * len(missed) / len(found)
                yield Row(
                    f"Steps not whole and readable: {name}, {window}", measured, share, 1, "%"
                )
            notebook.run("w.close()")
