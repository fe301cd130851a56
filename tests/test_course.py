"""The exercises accept their solutions, and tell a wrong attempt why."""

import re
from itertools import pairwise

import nbformat
import pytest
from IPython.core.formatters import DisplayFormatter

from explorer import explore, rule
from explorer.course import EXERCISES, check
from explorer.examples import shipped

SOLUTIONS = "06_writing_a_pass_solutions.ipynb"


def run_cells(name, number, old="", new=""):
    cells = nbformat.read(shipped("notebooks") / name, as_version=4).cells
    code = [cell.source for cell in cells if cell.cell_type == "code"]
    (answer,) = (source for source in code if f"\ncheck({number}, " in source)
    assert old in answer
    imports = "import numpy as np\nfrom explorer import rule\nfrom explorer.course import check\n"
    names = {}
    exec(imports + answer.replace(old, new).replace("\ncheck(", "\nresult = check("), names)
    return names["result"]


@pytest.mark.parametrize("number", EXERCISES)
def test_the_solution_solves_what_the_lesson_leaves_open(number, capsys):
    not_begun = run_cells("06_writing_a_pass.ipynb", number)
    assert "is not solved yet. Hint:" in capsys.readouterr().out
    solved = run_cells(SOLUTIONS, number)
    assert f"Exercise {number} is solved" in capsys.readouterr().out
    assert not not_begun and not solved
    assert not explore(not_begun).trace.steps and explore(solved).trace.steps


@pytest.mark.parametrize(
    ("number", "old", "new", "told"),
    [
        (1, ".all()", ".any()", "On tanh(x) * [1, 1, 1, 1, 1, 3], step 0 is wrong"),
        (1, "x.shape == op.output.shape", "True", "ones of a larger shape, step 0 is wrong"),
        (1, "return x", 'return match.build("assign", x)', "it leaves tanh, assign"),
        (2, "sigmoid.inputs[0] is x", "True", "On sigmoid(x) * tanh(x), step 0 is wrong"),
        (2, "gate, x = x, gate", "pass", "On x * sigmoid(x), the rule should match, but its"),
        (3, "% rank == axis % rank", "", "axis=2), step 0 is wrong"),
        (3, "% rank == axis % rank", "== axis", "should match, but their axes differ"),
        (4, 'op.attrs["epsilon"]', "1e-5", "epsilon=0.5), step 0 is wrong"),
        (4, ", **conv.attrs", "", "strides=2)), step 0 is wrong"),
        (4, ".reshape(-1, 1, 1))", "[:3])", "the sizes 4 and 3 do not broadcast"),
        # The fixed graphs pass these.
        (4, "**conv.attrs", 'strides=conv.attrs["strides"]', "Not yet. fold_batch_norm"),
        (4, "**conv.attrs", '**{**conv.attrs, "paddings": [0, 0]}', "when `paddings` is [1, 1]"),
        (3, 'softmax.attrs["axis"] % rank == axis % rank', "axis != 2", "is wrong when `axis`"),
        (2, "sigmoid.inputs[0] is x", 'x.op.kind != "tanh"', "Not yet. fuse_swish is wrong"),
        # Slips of the pen.
        (1, '@rule("multiply")', '@rule("mul")', "write @rule('multiply')"),
        (2, 'gate, "sigmoid"', 'gate, "sigmiod"', "no op 'sigmiod'. Did you mean 'sigmoid'?"),
        (2, '== "sigmoid"', '== "sigmiod"', "no op 'sigmiod'. Did you mean 'sigmoid'?"),
        (2, '"swish"', '"swsh"', "no op 'swsh'. Did you mean 'swish'?"),
        (1, "return x", "x", "Did you forget `return`"),
        (2, "return match", "match", "Did you forget `return`"),
    ],
)
def test_a_wrong_attempt_is_told_why(number, old, new, told, capsys):
    run_cells(SOLUTIONS, number, old, new)
    assert told in capsys.readouterr().out


def test_a_gate_of_another_value_on_the_right_is_caught(capsys):
    @rule("multiply")
    def fuse_swish(op, match):
        left, right = op.inputs
        if right.op.kind == "sigmoid":
            return match.build("swish", match.producer(right, "sigmoid").inputs[0])
        match.require(match.producer(left, "sigmoid").inputs[0] is right, "it is another value")
        return match.build("swish", right)

    assert check(2, fuse_swish).first_wrong()
    assert capsys.readouterr().out.startswith(
        "Not yet. fuse_swish is wrong on multiply(x1, sigmoid("
    )


def test_a_fault_comes_with_its_trace_which_shows_no_table():
    marked = check(1, rule("multiply")(lambda op, match: op.inputs[0]))
    assert marked and explore(marked).trace.first_wrong()
    assert DisplayFormatter().format(marked) == ({}, {})


def test_no_cell_removes_what_an_earlier_cell_needs():
    for lesson in shipped("notebooks").glob("*.ipynb"):
        cells = nbformat.read(lesson, as_version=4).cells
        assert not any(re.search(r"\.cleanup\(|rmtree|\bdel ", cell.source) for cell in cells)


def test_each_lesson_links_to_the_next():
    lessons = sorted(shipped("notebooks").glob("*.ipynb"))
    for lesson, following in pairwise(lessons):
        last = nbformat.read(lesson, as_version=4).cells[-1].source
        assert following.name in re.findall(r"\]\((\S+)\)", last)
