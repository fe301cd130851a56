import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.paddle
def test_live_layers_and_programs(tmp_path):
    command = [sys.executable, Path(__file__).with_name("live_objects.py"), tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    assert done.returncode == 0, done.stderr[-3000:]
