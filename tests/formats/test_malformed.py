"""Programs that parse, but make no sense."""

import pytest

import explorer
from explorer import ExplorerError
from explorer.check.defects import Defects
from explorer.examples import example_names
from tests.formats.graphs import counting_loop
from tests.formats.test_refusals import edit, top_ops
from tests.support.random_graphs import random_graph

TEXT = """
(%0) = "pd_op.data" () {name:"x"} : () -> tensor<2x3xf32>
(%1) = "pd_op.transpose" (%0) {perm:[1,0]} : () -> tensor<3x2xf32>
(%2) = "pd_op.transpose" (%1) {perm:[1,0]} : () -> tensor<2x3xf32>
(%3) = "pd_op.cast" (%2) {dtype:float64} : () -> tensor<2x3xf64>
(%4) = "pd_op.fetch" (%3) {name:"out",col:0} : () -> tensor<2x3xf64>
"""


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("<2x3xf32>", "<-2x3xf32>", r"shape is \[-2, 3\]"),
        ("tensor<2x3xf32>", "<<NULL TYPE>>", "has no type"),
        ("tensor<2x3xf64>", "<<NULL TYPE>>", "fetches a result that does not exist"),
        ("(%1) =", '(%9) = data() {name:"x"} -> tensor<f32>\n(%1) =', "several inputs are called"),
        ("{dtype:float64}", "{bit_length:2147483647}", "quantises to 2147483647 bits"),
    ],
)
def test_unusable_inputs_and_outputs(old, new, cause, tmp_path, command):
    text = TEXT.replace(old, new, 1)
    with pytest.raises(ExplorerError, match=cause):
        explorer.parse(text)
    (tmp_path / "a.txt").write_text(text)
    code, output, errors = command("check", tmp_path / "a.txt")
    assert (code, output, errors.count("\n")) == (2, "", 1)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("{perm:[1,0]}", "{}", "transpose #1 has no attribute perm"),
        ("{perm:[1,0]}", '{perm:"ab"}', 'transpose #1 has perm="ab"'),
        ("(%1) {perm:[1,0]}", "(%1) {perm:[7,0]}", "transpose #2 cannot run"),
        ("(%2) {dtype", "() {dtype", "cast #3 has nothing as operand 0"),
        ("tensor<2x3xf64>", "tensor<2x3xf32>", "cast #3 declares the result"),
    ],
)
def test_a_rule_is_not_blamed_for_a_malformed_op(old, new, cause):
    trace = explorer.trace(explorer.parse(TEXT.replace(old, new, 1))).check()
    assert trace.first_wrong() is None
    assert any(s.verdict == "unchecked" and cause in s.verdict.reason for s in trace.steps)


def test_a_malformed_op_elsewhere_does_not_excuse_a_renamed_input():
    @explorer.rule("data")
    def rename(op, match):
        match.require(op.attrs["name"] != "other", "it is renamed")
        match.set_attrs(op, name="other")

    graph = explorer.parse(TEXT.replace("(%2) {dtype", "() {dtype", 1))
    assert [step.verdict for step in explorer.trace(graph, rename).steps] == ["wrong"]


def test_what_cannot_be_made_names_the_malformed_op():
    text = TEXT.replace('"pd_op.cast" (%2) {dtype:float64}', '"pd_op.quantize_linear" () {}')
    with pytest.raises(ExplorerError, match="quantize_linear #3 has nothing as operand 0"):
        explorer.trace(explorer.parse(text)).scales_at(0)


def test_a_sound_model_has_no_defect_to_excuse_a_wrong_step():
    graphs = [*map(explorer.example, example_names()), *map(random_graph, range(40))]
    for graph in graphs:
        trace = explorer.trace(graph, ["dead_code_elimination"])
        assert Defects(trace.history, trace.samples).near == {}, graph.name


def test_a_program_with_no_outputs(tmp_path):
    program = explorer.save(explorer.parse(TEXT), tmp_path)
    edit(program, lambda document: top_ops(document).pop())
    with pytest.raises(ExplorerError, match="no outputs"):
        explorer.run(program)
    assert any("no outputs" in note for note in explorer.trace(program).notes)


def test_a_loop_that_yields_too_little(tmp_path):
    program = explorer.save(counting_loop(), tmp_path)
    edit(program, lambda d: top_ops(d)[-2]["regions"][0]["blocks"][0]["ops"][-1]["I"].pop())
    with pytest.raises(ExplorerError, match="yields 1 values in place of 2"):
        explorer.run(program, [1.0])
    assert explorer.trace(program).first_wrong() is None


def test_an_unforeseen_error_is_not_a_fault(command, monkeypatch):
    monkeypatch.setattr(explorer, "trace", lambda *_, **__: 1 / 0)
    code, _, errors = command("check", "digits_cnn")
    assert (code, errors.count("\n")) == (2, 1)
    assert "ZeroDivisionError" in errors
