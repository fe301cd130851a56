import subprocess
import sys

import pytest

import explorer


def test_importing_loads_nothing_else():
    code = "import sys, explorer; print([m for m in sys.modules if m.startswith('explorer.')])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_every_public_name_is_listed_and_found():
    assert dir(explorer) == sorted(explorer.__all__)
    assert [getattr(explorer, name).__name__ for name in explorer.__all__] == explorer.__all__
    with pytest.raises(AttributeError, match="has no attribute 'tarce'"):
        _ = explorer.tarce
