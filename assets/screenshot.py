"""Takes the README's pictures in a real JupyterLab: `python -m assets.screenshot`."""

import tempfile
from pathlib import Path

import explorer
from tests.browser.actions import go_to, wait_for_checks
from tests.support.lab import running_lab

EXAMPLE = "digits_int8"
PATTERN = "OpDequantBf16SquashPattern"


def main():
    steps = explorer.trace(explorer.example(EXAMPLE)).steps
    step = next(step for step in steps if step.pattern == PATTERN)
    with tempfile.TemporaryDirectory() as folder, running_lab(Path(folder)) as lab:
        notebook = lab.open_notebook("tour", width=1400, height=1200, scale=1.5)
        root = notebook.show(f'import explorer\nexplorer.explore(explorer.example("{EXAMPLE}"))')
        wait_for_checks(root)
        go_to(root, step.index)
        root.get_by_label("Step", exact=True).blur()
        # Without the tabs' content, the commands fit on the README's first screen.
        whole, strip = root.bounding_box(), root.get_by_role("tablist").bounding_box()
        clip = {**whole, "height": strip["y"] + strip["height"] - whole["y"]}
        for theme in ("light", "dark"):
            notebook.set_theme(theme)
            path = Path(__file__).with_name(f"screenshot-{theme}.png")
            notebook.page.screenshot(path=path, clip=clip)


if __name__ == "__main__":
    main()
