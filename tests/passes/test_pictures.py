"""docs/passes.md shows every built-in pass, and its pictures are what the passes do today."""

import re
import runpy
from pathlib import Path

from explorer.passes import DEFAULT_PASSES, LEGACY_PASSES, OTHER_PASSES

ROOT = Path(__file__).parents[2]


def title(svg):
    """The step's sentence. The layout depends on the machine's fonts."""
    return re.search("<title>(.*?)</title>", svg)[1]


def test_every_pass_has_a_current_picture_in_the_docs():
    drawn = runpy.run_path(str(ROOT / "assets" / "pass_pictures.py"))["pictures"]()
    names = {*DEFAULT_PASSES, *(each.name for each in OTHER_PASSES)}
    names |= {*(f"legacy_{name}" for name in LEGACY_PASSES)}
    assert set(drawn) == {f"{name}.svg" for name in names}
    page = (ROOT / "docs" / "passes.md").read_text(encoding="utf-8")
    for name, svg in drawn.items():
        assert f"(pictures/{name})" in page
        assert title((ROOT / "docs" / "pictures" / name).read_text(encoding="utf-8")) == title(svg)
