"""Records a digest of Paddle's graph after each pass: `python -m tests.parity.record`.

It needs Paddle 3.3.1, and a CPU with AVX-512 for the attention fusion. Without EXPLORER_CORPUS,
the real models keep their old records.
"""

import json
import tempfile
from pathlib import Path

from explorer.passes import choose_passes
from tests.parity import folding
from tests.parity.subjects import CORPUS, GENERAL_CORPUS, RECORDED, SUBJECTS
from tests.support.environment import corpus_path
from tests.support.paddle_passes import PaddlePasses
from tests.support.parity import digest, has_kinds


def record(paddle, graph, passes):
    """The first digest is the input's. The list stops short where Paddle fails."""
    dumps = paddle.run(graph, [pass_.name for pass_ in choose_passes(passes)])
    return [digest(each, has_kinds(graph)) for each in (graph, *dumps.graphs)]


def record_passes(subjects):
    with PaddlePasses() as paddle:
        return {name: record(paddle, make(), passes) for name, (make, passes) in subjects.items()}


def record_folds(subjects):
    with tempfile.TemporaryDirectory() as root:
        graphs = {name: make() for name, make in subjects.items()}
        folders = folding.run_in_predictor(graphs, Path(root))
        return {name: folding.removed_in_log(folder) for name, folder in folders.items()}


def update(path, recorder, real, others):
    old = json.loads(path.read_text()) if path.exists() else {}
    records = {name: old[name] for name in real if name in old}
    records |= recorder((real if corpus_path() else {}) | others)
    rows = [f"{json.dumps(name)}: {json.dumps(row)}" for name, row in records.items()]
    path.write_text("{\n" + ",\n".join(rows) + "\n}\n")


def main():
    update(RECORDED, record_passes, CORPUS | GENERAL_CORPUS, SUBJECTS)
    update(folding.RECORDED_FOLDS, record_folds, folding.FOLDED_CORPUS, folding.FOLDED)


if __name__ == "__main__":
    main()
