import ast

import nbformat

import explorer
from explorer.cli import lab


def test_the_tour_is_copied_once(tmp_path):
    tour = lab.copy_lessons(tmp_path)
    assert tour.name == "01_tour.ipynb"
    tour.write_text("the user's work")
    assert lab.copy_lessons(tmp_path).read_text() == "the user's work"


def test_a_models_path_stays_text_in_its_notebook(tmp_path):
    path = explorer.save(explorer.example("attention"), tmp_path / "it's 模型" / "inference.json")
    written = lab.write_notebook(tmp_path, explorer.load(path), "clean", None)
    notebook = nbformat.read(written, as_version=4)
    nbformat.validate(notebook)
    call = ast.parse(notebook.cells[0].source).body[-1].value
    assert [call.args[0].value, call.keywords[0].value.value] == [str(path.resolve()), "clean"]


def test_an_edited_notebook_is_not_overwritten(tmp_path):
    graph = explorer.example("attention")
    first = lab.write_notebook(tmp_path, graph, None, None)
    assert lab.write_notebook(tmp_path, graph, None, None) == first
    first.write_text("the user's work")
    assert lab.write_notebook(tmp_path, graph, None, None).name == "attention-2.ipynb"
    assert first.read_text() == "the user's work"


def test_the_server_stays_on_localhost_with_its_token(tmp_path):
    arguments = lab.jupyter_arguments(tmp_path / "a.ipynb", None, True)
    assert "--ip=127.0.0.1" in arguments
    assert not any("token" in argument or "password" in argument for argument in arguments)
