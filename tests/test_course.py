"""The exercises accept their solutions, and tell a wrong attempt why."""

import re
from itertools import pairwise

import nbformat
import pytest

from explorer import rule
from explorer.course import EXERCISES, check
from explorer.examples import shipped

SOLUTIONS = "06_writing_a_pass_solutions.ipynb"


def run_cells(name, number, old="", new=""):
    cells = nbformat.read(shipped("notebooks") / name, as_version=4).cells
    code = [cell.source for cell in cells if cell.cell_type == "code"]
    (answer,) = (source for source in code if f"\ncheck({number}, " in source)
    assert old in answer
    imports = "import numpy as np\nfrom explorer import rule\nfrom explorer.course import check\n"
    exec(imports + answer.replace(old, new), {})


@pytest.mark.parametrize("number", EXERCISES)
def test_the_solution_solves_what_the_lesson_leaves_open(number, capsys):
    run_cells("06_writing_a_pass.ipynb", number)
    assert "is not solved yet. Hint:" in capsys.readouterr().out
    run_cells(SOLUTIONS, number)
    assert f"Exercise {number} is solved" in capsys.readouterr().out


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
    ],
)
def test_a_wrong_attempt_is_told_why(number, old, new, told, capsys):
    run_cells(SOLUTIONS, number, old, new)
    assert told in capsys.readouterr().out


def test_a_fault_comes_with_its_trace():
    assert check(1, rule("multiply")(lambda op, match: op.inputs[0])).first_wrong()


def test_each_lesson_links_to_the_next():
    lessons = sorted(shipped("notebooks").glob("*.ipynb"))
    for lesson, following in pairwise(lessons):
        last = nbformat.read(lesson, as_version=4).cells[-1].source
        assert following.name in re.findall(r"\]\((\S+)\)", last)
