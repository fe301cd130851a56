from xml.etree import ElementTree

import pygraphviz
import pytest
from PIL import Image

import explorer
from explorer.draw import saving
from explorer.draw.pictures import MAX_GRAPH_NODES, portable_stylesheet
from tests.draw.cases import ODD_NAME, fan_out, linear, transposes


def texts(svg):
    elements = ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")
    return ["".join(element.itertext()) for element in elements]


@pytest.fixture(autouse=True)
def no_dot_program(monkeypatch):
    monkeypatch.setenv("PATH", "")


@pytest.fixture
def step():
    return explorer.trace(transposes(), "clean").steps[0]


def test_an_svg_has_both_sides_and_styles_that_any_viewer_reads(step, tmp_path):
    svg = explorer.save_picture(step, tmp_path / "new" / "step.SVG").read_bytes()
    assert {"BEFORE", "AFTER", "transpose #2"} <= set(texts(svg))
    assert "var(" not in portable_stylesheet()
    assert ":is(" not in portable_stylesheet()


def test_a_png_has_the_colours_of_the_widget(step, tmp_path):
    image = Image.open(explorer.save_picture(step, tmp_path / "step.png")).convert("RGB")
    halves = [image.crop((x, 0, x + image.width // 2, image.height)) for x in (0, image.width // 2)]
    before, after = ({bytes(rgb).hex() for _, rgb in half.getcolors(1 << 20)} for half in halves)
    ink, removed, added = "1f2633", {"c9303c", "fdeeee"}, {"17803d", "e7f7ec"}
    assert {ink, *removed} <= before - after | {ink} & before
    assert added <= after - before


def test_a_png_shrinks_to_a_size_that_viewers_open(monkeypatch, tmp_path):
    monkeypatch.setattr(saving, "_MAX_PIXELS", 10_000)
    width, height = Image.open(explorer.save_picture(linear(), tmp_path / "graph.png")).size
    assert width * height == pytest.approx(10_000, rel=0.03)


def test_a_png_with_no_font_is_refused(monkeypatch, tmp_path):
    import resvg_py

    real = resvg_py.svg_to_bytes
    monkeypatch.setattr(
        resvg_py, "svg_to_bytes", lambda svg, **_: real(svg, skip_system_fonts=True)
    )
    monkeypatch.setattr(saving, "_has_font", saving._has_font.__wrapped__)
    with pytest.raises(explorer.ExplorerError, match="needs a monospaced font"):
        explorer.save_picture(linear(), tmp_path / "graph.png")


def test_a_step_as_dot_has_a_cluster_for_each_side(step, tmp_path):
    graph = pygraphviz.AGraph(str(explorer.save_picture(step, tmp_path / "step.dot")))
    assert [side.name for side in graph.subgraphs()] == ["cluster_before", "cluster_after"]
    assert graph.has_edge("before_2", "before_3")
    assert not graph.has_node("after_3")


@pytest.mark.parametrize("name", [ODD_NAME, "<b>x</b>", "a\\", '\\"', "\\N\\l", "&lt;", "输入"])
@pytest.mark.parametrize("suffix", ["svg", "dot"])
def test_names_stay_text(name, suffix, tmp_path):
    path = explorer.save_picture(transposes(name), tmp_path / f"graph.{suffix}")
    svg = path.read_bytes()
    if suffix == "dot":
        svg = pygraphviz.AGraph(str(path)).draw(format="svg", prog="dot")
    assert texts(svg).count(name) == (2 if suffix == "dot" else 1)


def test_a_large_graph_saves_as_dot_only(tmp_path):
    graph = fan_out(MAX_GRAPH_NODES)
    with pytest.raises(explorer.ExplorerError, match=r"at most 300.*\.dot"):
        explorer.save_picture(graph, tmp_path / "graph.png")
    path = explorer.save_picture(graph, tmp_path / "graph.dot")
    assert len(pygraphviz.AGraph(str(path))) == len(graph)
    assert list(tmp_path.iterdir()) == [path]


def test_bad_arguments_are_refused(step, tmp_path):
    with pytest.raises(explorer.ExplorerError, match=r"ends in \.svg, \.png or \.dot"):
        explorer.save_picture(step, tmp_path / "step.jpg")
    with pytest.raises(explorer.ExplorerError, match="a step or a graph"):
        explorer.save_picture("model.json", tmp_path / "step.svg")
