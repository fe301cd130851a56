"""The widget in a real JupyterLab: stepping, jumping, and the first picture beside Netron's."""

import importlib.util
import random
import re
import tempfile
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from tests.benchmarks.measuring import Row, Skipped
from tests.support.environment import chromium_path
from tests.support.lab import running_lab

JUMP = "Jump to a random step"
MOVES = 21
OPENINGS = 3
# Longer than the checks give way for, so that each move meets them running.
PAUSE_MS = 300

# A task that is posted from an animation frame runs once that frame has been painted.
_TIMERS = """
window.painted = (isReady) => new Promise((resolve) => {
    const look = () => isReady()
        ? setTimeout(() => resolve(performance.now()))
        : requestAnimationFrame(look);
    requestAnimationFrame(look);
});
window.timeMove = (root, type) => {
    const from = root.dataset.step;
    window.moved = new Promise((resolve) => window.addEventListener(type, async (event) => {
        resolve(await painted(() => root.dataset.step !== from) - event.timeStamp);
    }, { once: true, capture: true }));
};
"""
_RUN_CELL = """async (code) => {
    jupyterapp.shell.currentWidget.content.widgets[0].model.sharedModel.setSource(code);
    const start = performance.now();
    jupyterapp.commands.execute("notebook:run-cell");
    const failed = () => document.querySelector("[data-mime-type$='stderr']");
    const widget = () => document.querySelector(".px[data-step] .px-node") || failed();
    const first = await painted(() => document.querySelector(".px-foretaste img") || widget());
    const end = await painted(widget);
    if (failed()) throw new Error(failed().innerText);
    return [first - start, end - start];
}"""
# Netron's page has no `eval`, which Playwright needs, so the time comes through the console.
_NETRON_DRAWN = """painted(
    () => document.body?.classList.contains("default") && document.querySelector("#canvas .node")
).then((time) => console.log(`drawn ${time}`));"""


@contextmanager
def lab_for(models):
    if not chromium_path():
        raise Skipped("there is no Chromium")
    with running_lab(Path(tempfile.mkdtemp(dir=models.folder))) as lab:
        yield lab


@contextmanager
def fresh_notebook(lab, name):
    notebook = lab.open_notebook(name)
    notebook.page.evaluate(f"() => {{ {_TIMERS} }}")
    # JupyterLab goes on starting for a moment after its kernel is idle.
    notebook.page.wait_for_timeout(1500)
    yield notebook
    notebook.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
    notebook.page.close()


def _cell(path):
    return f"import explorer\nexplorer.explore({str(path)!r})"


def stepping(models):
    subjects = {"ppocrv4_rec": models.named("ppocrv4_rec"), "20,000 ops": models.layers(20000)}
    figures = []
    with lab_for(models) as lab:
        # It warms the caches, of which the first subject would otherwise bear the cost.
        with fresh_notebook(lab, "warming") as notebook:
            notebook.page.evaluate(_RUN_CELL, _cell(subjects["ppocrv4_rec"]))
        for number, (name, folder) in enumerate(subjects.items()):
            with fresh_notebook(lab, f"stepping{number}") as notebook:
                first, whole = notebook.page.evaluate(_RUN_CELL, _cell(folder))
                figures.append({"First picture": (first, 2), "The whole widget": (whole, None)})
                for work, (times, busy), limit in _moves(notebook.page):
                    measured = f"slowest {max(times):.0f} ms; checks ran during {busy} of {MOVES}"
                    yield Row(f"{work}: {name}", measured, median(times), limit, "ms")
                    if work == JUMP:
                        figures[-1]["A jump"] = median(times), 2
                        yield Row(f"The slowest jump: {name}", "", max(times), 300, "ms")
    for work, (small, limit) in figures[0].items():
        large = figures[1][work][0]
        measured = f"{small:,.0f} ms; {large:,.0f} ms"
        yield Row(f"{work}, 641 against 20,000 ops", measured, large / small, limit)


def _moves(page):
    root = page.locator(".px[data-step]")
    timeline = root.locator(".px-timeline")
    width, chance = timeline.bounding_box()["width"], random.Random(0)

    def timed(event, act):
        page.wait_for_timeout(PAUSE_MS)
        is_checking = root.get_attribute("data-checks") == "running"
        root.evaluate("(root, type) => timeMove(root, type)", event)
        act()
        return page.evaluate("moved"), is_checking

    def press(key):
        return timed("keydown", lambda: root.press(key))

    def jump(place):
        return timed("pointerdown", lambda: timeline.click(position={"x": place, "y": 15}))

    def summed(results):
        return [time for time, _ in results], sum(is_checking for _, is_checking in results)

    # The widget fetches ahead in the direction of travel. Turning back after a jump forward, or
    # the other way round, asks for a picture that it does not have.
    jumps, turns, last = [], [], 0
    for place in chance.sample(range(5, int(width) - 5, 5), MOVES):
        jumps.append(jump(place))
        turns.append(press("ArrowLeft" if place > last else "ArrowRight"))
        last = place
    yield JUMP, summed(jumps), 300
    yield "Key press, picture not fetched ahead", summed(turns), 100
    jump(width / 2 + 2)
    yield "Key press, stepping on", summed([press("ArrowRight") for _ in range(MOVES)]), 100


def opening(models):
    if importlib.util.find_spec("netron") is None:
        raise Skipped("Netron is not installed")
    path = models.named("resnet50") / "inference.json"
    first, netron = [], []
    with lab_for(models) as lab, _netron(lab.browser, path) as draw:
        # The first round warms the caches of both sides.
        for number in range(OPENINGS + 1):
            with fresh_notebook(lab, f"opening{number}") as notebook:
                first.append(notebook.page.evaluate(_RUN_CELL, _cell(path))[0])
            netron.append(draw())
    ours, theirs = (median(times[1:]) / 1000 for times in (first, netron))
    measured = f"{ours:.2f} s; Netron {theirs:.2f} s"
    yield Row("Cell run to first picture in a fresh kernel: ResNet-50", measured, ours / theirs, 1)


@contextmanager
def _netron(browser, path):
    """Gives a function that times Netron from the start of navigation to its painted graph."""
    import netron

    address = netron.serve(str(path), address=("127.0.0.1", 0))
    url = f"http://127.0.0.1:{address[1]}"
    context = browser.new_context(viewport={"width": 1400, "height": 1100})
    context.route(re.compile(f"^(?!{re.escape(url)}/)"), lambda route: route.abort())
    # As on any visit but the first, it has no question about cookies to ask.
    context.add_cookies([{"name": "consent", "value": "1", "url": url}])
    context.add_init_script(_TIMERS + _NETRON_DRAWN)

    def draw():
        with context.new_page() as page:
            with page.expect_console_message(lambda said: said.text.startswith("drawn ")) as drawn:
                page.goto(url, wait_until="commit")
            return float(drawn.value.text.split()[1])

    try:
        yield draw
    finally:
        context.close()
        netron.stop(address)
