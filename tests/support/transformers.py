"""Tiny ViT, BERT and Llama-style networks with random weights.

python -m tests.support.transformers FOLDER [NAME...]

Each is saved in FOLDER/NAME, beside its `feeds.npz` and Paddle's own `expected.npz`. Paddle 3
writes `inference.json`, and Paddle 2 writes `inference.pdmodel`.
"""

import subprocess
import sys
from pathlib import Path

TRANSFORMERS = ("vit", "bert", "llama")


def export(folder, names=TRANSFORMERS, python=sys.executable):
    """The path of each program, by name. The interpreter `python` needs only Paddle."""
    folder = Path(folder).resolve()
    command = [python, "-m", "tests.support.transformers", str(folder), *names]
    root = Path(__file__).parents[2]
    done = subprocess.run(command, cwd=root, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr[-2000:]
    return {name: _program(folder / name) for name in names}


def _program(folder):
    (path,) = [*folder.glob("*.json"), *folder.glob("*.pdmodel")]
    return path


def _main(folder, *names):
    from tests.support.transformer_layers import save

    for name in names or TRANSFORMERS:
        save(name, Path(folder, name, "inference"))


if __name__ == "__main__":
    _main(*sys.argv[1:])
