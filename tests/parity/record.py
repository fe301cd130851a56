"""Records a digest of Paddle's graph after each pass: `python -m tests.parity.record`.

It needs Paddle 3.3.1. Without EXPLORER_CORPUS, the real models keep their old records.
"""

import json

from explorer.passes import choose_passes
from tests.parity.subjects import CORPUS, RECORDED, SUBJECTS
from tests.support.environment import corpus_path
from tests.support.paddle_passes import PaddlePasses
from tests.support.parity import digest, has_kinds


def record(paddle, graph, passes):
    """The first digest is the input's. The list stops short where Paddle fails."""
    dumps = paddle.run(graph, [pass_.name for pass_ in choose_passes(passes)])
    return [digest(each, has_kinds(graph)) for each in (graph, *dumps.graphs)]


def main():
    old = json.loads(RECORDED.read_text()) if RECORDED.exists() else {}
    records = {name: old[name] for name in CORPUS if name in old}
    with PaddlePasses() as paddle:
        for name, (make, passes) in ((CORPUS if corpus_path() else {}) | SUBJECTS).items():
            records[name] = record(paddle, make(), passes)
    rows = [f"{json.dumps(name)}: {json.dumps(row)}" for name, row in records.items()]
    RECORDED.write_text("{\n" + ",\n".join(rows) + "\n}\n")


if __name__ == "__main__":
    main()
