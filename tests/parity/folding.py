"""Which ops constant folding removes, here and in Paddle's predictor, which alone can run it."""

from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np

import explorer
from explorer.executor.seeded import seeded_feeds
from explorer.ir.traits import INPUT_OPS, OUTPUT_OPS, PARAMETER
from explorer.passes import PASSES
from explorer.rewrite import Cursor, History, run_pass
from tests.parity.subjects import CORPUS, EXAMPLES
from tests.support.general_cases import CASES, FOLD, FUSE, general_graph
from tests.support.paddle_predictor import predict
from tests.support.parity import notes_failure
from tests.support.parity_cases import program

RECORDED_FOLDS = Path(__file__).with_name("recorded_folds.json")
_CASES = """
    constant_chain constant_list shared_list constant_write constant_output overwritten_weight
    accumulating accumulating_in_loop norm_in_loop twin_branches twin_dropouts twin_lists
"""


def _hoisted(graph):
    """The predictor loads only the weights of the top block."""
    for op in graph.find(PARAMETER):
        op.block.unlink(op)
        graph.block.link(op, next(iter(graph)))
    return graph


def _random(seed):
    return _hoisted(general_graph(seed, hazards=False))


def weighted(body):
    """The predictor refuses a model with no weights."""
    return _hoisted(program(lambda net, x: net.op("add", body(net, x), net.parameter(4))))


def _fused(name):
    return explorer.trace(explorer.example(name), FUSE).result


FOLDED = {
    **{f"example/{n}": partial(explorer.example, n) for n in EXAMPLES if "int8" not in n},
    "example/fused_cnn": partial(_fused, "digits_cnn"),
    **{f"small/{name}": partial(weighted, CASES[name]) for name in _CASES.split()},
    **{f"random/{seed}": partial(_random, seed) for seed in range(24)},
}
FOLDED_CORPUS = {
    name: CORPUS[name][0] for name in ("models/ppocrv4_rec", "models/ppocr_det", "models/slanet")
}


def removed(before, after):
    """How many ops went, by kind and result types. Paddle names new weights by the clock."""

    def census(graph):
        ops = (op for op in graph if op.name not in {PARAMETER, *INPUT_OPS, *OUTPUT_OPS})
        return Counter(" ".join([op.kind, *(str(v.type) for v in op.outputs)]) for op in ops)

    return dict(sorted((census(before) - census(after)).items()))


def removed_here(graph):
    """None where a step says that Paddle fails."""
    history = History(graph)
    run = run_pass(history, PASSES[FOLD])
    return None if notes_failure(history, run) else removed(graph, history.result)


def run_in_predictor(graphs, root):
    """Gives the folder of each graph, as `predict` leaves it."""
    folders = {name: root / name.replace("/", "_") for name in graphs}
    for name, graph in graphs.items():
        folders[name].mkdir()
        explorer.save(graph, folders[name] / "model.json")
        np.savez(folders[name] / "feeds.npz", **seeded_feeds(graph))
    predict(folders.values())
    return folders


def removed_in_log(folder):
    """None where Paddle failed inside the pass."""
    log = folder / "run.log"
    assert f"before {FOLD}" in log.read_text(), (folder / "errors.txt").read_text()
    if f"after {FOLD}" not in log.read_text():
        return None
    # Nested blocks are folded in runs of their own, after the other passes.
    history = explorer.trace(log).history
    total = Counter()
    for run in (run for run in history.runs if run.name == FOLD):
        total.update(removed(Cursor(history).seek(run.start), Cursor(history).seek(run.stop)))
    return dict(sorted(total.items()))
