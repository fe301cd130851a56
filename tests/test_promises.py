"""What programs and files that were made with a release may rely on."""

import inspect
from pathlib import Path

import numpy as np
import pytest

import explorer

# Parameters in order, with "*" before those that are keyword-only. Later ones may be added.
SIGNATURES = {
    "trace": "graph_or_path passes feeds backend * pins paddle_python expected "
    "target delete_passes",
    "explore": "graph_or_path passes feeds backend * pins paddle_python expected "
    "target delete_passes",
    "compare": "model pythons target feeds delete_passes",
    "load": "path params",
    "save": "graph path",
    "run": "graph_or_path feeds",
    "parse": "text name",
    "diff": "a b feeds",
    "challenge": "rule_or_pass graph * seconds seed progress",
    "example": "name",
    "example_feeds": "name",
    "images": "source size mean std channels layout preprocess * model",
}
MEMBERS = {
    "trace": "accuracy avoid backend check checked conversions conversions_at decisions drift "
    "drifts failure finish first_wrong matches name near_misses notes pin pins placements "
    "placements_at precision_map prices reduce repair result run_predictor scales scales_at "
    "skipped_passes steps switched_off tally to_html unpin why_not without outcome findings "
    "with_scale model mends target groups missed_fusions pinned_model",
    "group": "pass_name pattern verdict steps summary kinds",
    "step": "after before index notes pass_name pattern reduce summary verdict",
    "verdict": "error involved max_abs notes reason sqnr_db counterexample",
    "graph": "find inputs missing_weights name weights",
}


@pytest.mark.parametrize("name", SIGNATURES)
def test_a_function_keeps_its_parameters(name):
    positional, _, keywords = (part.split() for part in SIGNATURES[name].partition("*"))
    parameters = inspect.signature(getattr(explorer, name)).parameters
    assert list(parameters)[: len(positional)] == positional
    assert set(keywords) <= parameters.keys()


def test_the_objects_keep_their_members():
    trace = explorer.trace(explorer.example("attention"), "clean")
    step = trace.steps[0]
    objects = {"trace": trace, "step": step, "verdict": step.verdict, "graph": trace.result}
    objects["group"] = trace.groups[0]
    for name, members in MEMBERS.items():
        assert set(members.split()) - set(dir(objects[name])) == set()


def test_a_challenge_keeps_its_members():
    found = explorer.challenge(explorer.rule("relu")(lambda op, match: op.inputs[0]), seconds=0)
    assert {"tried", "matched", "counterexamples", "cautions", "summary"} <= set(dir(found))
    members = {"graph", "feeds", "step", "trace", "summary", "formula"}
    assert members <= set(dir(found.counterexamples[0]))


def test_a_model_saved_in_format_1_opens_whole():
    folder = Path(__file__).parent / "formats" / "recorded" / "saved_format_1"
    graph, stored = explorer.load(folder), np.load(folder / "run.npz")
    assert sorted(scale.kind for scale in graph.scales.values()) == ["activation", "weight"]
    assert graph.find("onednn_op.quantize")
    assert explorer.run(graph, {"x": stored["x"]})[0] == pytest.approx(stored["y"], rel=2**-7)
