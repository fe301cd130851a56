"""The graphs whose results are recorded from Paddle, each with the passes to run on it."""

from functools import partial
from pathlib import Path

from explorer.examples import example
from explorer.formats import load
from tests.support import conv_cases, general_cases
from tests.support.environment import PIR_MODELS, corpus_path
from tests.support.general_cases import GENERAL, general_graph
from tests.support.matmul_programs import MATMUL_FUSIONS, matmul_program
from tests.support.parity_cases import CASES, program
from tests.support.random_graphs import random_graph

RECORDED = Path(__file__).with_name("recorded.json")
EXAMPLES = ["attention", "digits_cnn", "digits_int8", "faulty_cast"]
FAULTY_PROGRAMS = [
    "cast_through_uint8",
    "dequantised_addend",
    "in_place_after_identity",
    "integer_scale_chain",
    "negative_perm",
    "two_quantised_operands",
]
# CONTRIBUTING.md says how each differs.
KNOWN_DIFFERENCES = ["biased/large_epsilon", "half_norm", "conv_outside_loop", "double_softplus"]


def passes_for(seed):
    """Without the earlier passes, their ops reach the bf16 passes."""
    return [None, None, "bf16", "clean,bf16"][seed % 4]


def _from_corpus(folder):
    return load(corpus_path() / folder)


SUBJECTS = {
    **{f"example/{name}": (partial(example, name), None) for name in EXAMPLES},
    **{f"small/{name}": (partial(program, body), None) for name, body in CASES.items()},
    **{f"random/{seed}": (partial(random_graph, seed), passes_for(seed)) for seed in range(200)},
    **{f"general/{name}": (partial(example, name), GENERAL) for name in EXAMPLES},
    **{f"general/{n}": (partial(program, b), GENERAL) for n, b in general_cases.CASES.items()},
    **{f"general/{seed}": (partial(general_graph, seed), GENERAL) for seed in range(60)},
    **{
        f"conv/{name}": (partial(program, body), conv_cases.CONV_FUSIONS)
        for name, body in conv_cases.CASES.items()
        if name not in KNOWN_DIFFERENCES
    },
    **{f"matmul/{seed}": (partial(matmul_program, seed), MATMUL_FUSIONS) for seed in range(100)},
}
CORPUS = {
    folder: (partial(_from_corpus, folder), None)
    for folder in [f"models/{n}" for n in PIR_MODELS] + [f"cases/{n}" for n in FAULTY_PROGRAMS]
}
GENERAL_CORPUS = {
    f"general/{name}": (partial(_from_corpus, f"models/{name}"), GENERAL) for name in PIR_MODELS
}
