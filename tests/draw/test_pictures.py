import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from explorer import ExplorerError, load
from explorer.draw import graph_svg, step_svg
from explorer.ir import Graph
from tests.draw.cases import ODD_NAME, cursor_of, fan_out, linear, mark_relu, transposes

ROOT = Path(__file__).resolve().parents[2]


def texts(svg):
    return ["".join(text.itertext()) for text in ElementTree.fromstring(svg).findall(".//{*}text")]


def test_a_step_has_its_sentence_both_sides_and_signs_beside_colours():
    cursor = cursor_of(transposes(), "clean")
    shown = texts(step_svg(cursor, 0))
    assert cursor.history.rewrites[0].summary in " ".join(shown)
    before, after = shown[: shown.index("AFTER")], shown[shown.index("AFTER") :]
    assert (before.count("−"), before.count("+")) == (2, 0)
    assert (after.count("−"), after.count("+")) == (0, 1)
    assert "transpose #6" in after


def test_a_picture_names_its_step_pass_and_verdict():
    shown = texts(step_svg(cursor_of(transposes(), "clean"), 0, verdict="exact"))
    assert shown[0] == "Step 0 of remove_redundant_transpose_pass is exact."


@pytest.mark.parametrize("name", [ODD_NAME, "输入 一", "a\\lb{c|d}", "]]></style>"])
def test_names_stay_text(name):
    graph = transposes(name)
    assert name in texts(graph_svg(graph))
    assert name in texts(step_svg(cursor_of(graph, mark_relu), 0))


def test_control_characters_do_not_break_the_document():
    assert "a�b��" in texts(graph_svg(transposes("a\0b\n\ud800")))


def test_a_graph_folds_its_parameters():
    titles = [text for text in texts(graph_svg(linear())) if "#" in text]
    assert titles == ["data #0", "matmul #2", "fetch #3"]


def test_an_empty_graph_draws_and_a_large_one_is_refused():
    assert texts(graph_svg(Graph())) == []
    with pytest.raises(ExplorerError, match="402 ops to draw"):
        graph_svg(fan_out(200))


def test_graphviz_and_the_widget_are_imported_on_demand_and_drawing_prints_nothing():
    code = (
        "import sys, explorer\n"
        "assert not {'explorer.widget', 'anywidget'} & set(sys.modules)\n"
        "import explorer.draw\n"
        "assert not {'graphviz', 'pygraphviz'} & set(sys.modules)\n"
        "explorer.draw.graph_svg(explorer.example('digits_cnn'))"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, cwd=ROOT)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@pytest.mark.corpus
def test_ops_in_nested_blocks_say_where_they_are(corpus):
    shown = texts(graph_svg(load(corpus / "models" / "if_else")))
    assert any(text.startswith("inside if #") for text in shown)
