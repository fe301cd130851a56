"""The built-in targets against the real predictor, on more programs than the tests try."""

import explorer
from explorer.ir.traits import PARAMETER
from explorer.passes.targets import PASS_LISTS, has_avx512
from tests.benchmarks.measuring import Row, Skipped
from tests.parity.export_families import FAMILIES
from tests.support import transformers
from tests.support.environment import PIR_MODELS, corpus_path
from tests.support.layout_programs import layout_program
from tests.support.matmul_programs import matmul_program
from tests.support.random_graphs import random_graph
from tests.support.target_parity import compare

# The others take images of another size, or none.
VISION = [name for name in FAMILIES if name not in ("LeNet", "inception_v3", "TransformerEncoder")]
SEEDS = range(7000, 7020)


def _subjects(models):
    if corpus := corpus_path():
        yield "public models", {name: corpus / "models" / name for name in PIR_MODELS}
    yield "`paddle.vision`", {name: models.named(name) for name in VISION}
    yield "transformers", transformers.export(models.folder / "transformers")
    makers = matmul_program, layout_program, random_graph
    made = {f"{make.__name__}({n})": make(n) for make in makers for n in SEEDS}
    # Paddle cannot load a weight that stands inside a loop or a branch.
    flat = (
        name for name, g in made.items() if not any(op.block.parent for op in g.find(PARAMETER))
    )
    yield "generated", {name: made[name] for name in flat}


def parity(models):
    for title, programs in _subjects(models):
        graphs = {name: explorer.trace(each, []).model for name, each in programs.items()}
        for target in PASS_LISTS:
            found = {name: compare(graph, target) for name, graph in graphs.items()}
            odd = [name for name, each in found.items() if each.differences or each.unforeseen]
            failed = sum(bool(each.failure) for each in found.values())
            measured = "; ".join([f"{len(found)} programs, Paddle fails on {failed}", *odd])
            yield Row(f"Unlike the predictor: {title}, {target}", measured, len(odd), 0, "programs")


def simulated_bf16(models):
    if not has_avx512():
        raise Skipped("this CPU has no AVX-512")
    for name in ("ppocrv4_rec", "resnet18", "mobilenet_v2"):
        folder = models.named(name)
        trace = explorer.trace(folder, feeds=folder / "feeds.npz", target="bf16")
        ours, real = trace.drift.sqnr_db, trace.run_predictor().drift.sqnr_db
        measured = f"{ours:.1f} dB; the predictor {real:.1f} dB"
        yield Row(f"Simulated bf16 against the real: {name}", measured, abs(ours - real), 2, "dB")
