import json

import numpy as np
import pytest

from explorer import ExplorerError, load, save
from explorer.ir import Builder
from tests.formats.graphs import counting_loop, dense, with_scales

LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n"


@pytest.fixture
def program(tmp_path):
    return save(with_scales(), tmp_path / "net.json")


@pytest.fixture
def weights(program):
    return program.with_suffix(".pdiparams")


def assert_refused(path, cause, culprit=None, **options):
    with pytest.raises(ExplorerError, match=cause) as caught:
        load(path, **options)
    assert str(culprit or path) in str(caught.value)


def top_ops(document):
    return document["program"]["regions"][0]["blocks"][0]["ops"]


def edit(path, change):
    document = json.loads(path.read_bytes())
    change(document)
    path.write_text(json.dumps(document))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (LFS_POINTER, "git lfs pull"),
        (b'{"name": "config"}', "not a PIR program"),
        (b"[1, 2]", "not a PIR program"),
        (b"<html></html>", "not valid JSON"),
        (b"\x80\x81\x82\x83", "not readable JSON"),
        (b"[" * 100_000, "not readable JSON"),
    ],
    ids=["empty", "pointer", "object", "list", "page", "binary", "deep"],
)
def test_a_file_that_is_no_program(program, content, cause):
    program.write_bytes(content)
    assert_refused(program, cause)


def test_a_program_cut_off_anywhere(program):
    content = program.read_bytes()
    for size in range(1, len(content), 3):
        program.write_bytes(content[:size])
        assert_refused(program, "cut off")


def test_weights_cut_off_anywhere(program, weights):
    content = weights.read_bytes()
    for size in range(1, len(content)):
        short = weights.with_name(f"{size}.pdiparams")
        short.write_bytes(content[:size])
        assert_refused(program, "cut off|holds 1 tensor", short, params=short)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "empty"), (b"text" * 20, "not a .pdiparams file")],
    ids=["empty", "text"],
)
def test_a_file_that_is_no_weights(program, weights, content, cause):
    weights.write_bytes(content)
    assert_refused(program, cause, weights)


def test_weights_of_another_model(program, tmp_path):
    build = Builder()
    others = {
        "1 tensors, but the program has 2": build.finish(build.weight("w", [1.0])),
        r"shape \[2, 3\], but the program declares \[3, 2\]": dense(np.ones((2, 3), "float32")),
    }
    for index, (cause, graph) in enumerate(others.items()):
        other = save(graph, tmp_path / str(index)).with_suffix(".pdiparams")
        assert_refused(program, cause, other, params=other)


@pytest.mark.parametrize(("name", "cause"), [("a.onnx", "ONNX"), ("a.pdparams", "checkpoint")])
def test_other_model_formats_are_named(tmp_path, name, cause):
    (tmp_path / name).write_bytes(b"\x08\x07")
    assert_refused(tmp_path / name, cause)
    assert_refused(tmp_path, cause)


def test_paths_that_name_no_single_model(program, tmp_path):
    assert_refused(tmp_path / "absent", "no such file")
    assert_refused(program, "No such file", "absent", params=tmp_path / "absent")
    (tmp_path / "bare").mkdir()
    assert_refused(tmp_path / "bare", "holds no program")
    save(dense(), tmp_path / "other")
    assert_refused(tmp_path, r"several programs \(net.json, other.json\)")
    with pytest.raises(ExplorerError, match="Expected a path"):
        load(None)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda d: d["base_code"].update(version=5), "version 5.*Upgrade"),
        (lambda d: d["base_code"].update(version="4"), "'4', not an integer"),
        (lambda d: d["pir_explorer"].update(format=2), "later pir-explorer"),
        (lambda d: d.pop("program"), "'program' is missing"),
        (lambda d: top_ops(d)[2]["I"][0].update({"%": 99}), r"pd_op.scale.*value 99.*dangling"),
        (lambda d: top_ops(d)[2]["I"][0].update({"%": 3}), "a cycle"),
        (lambda d: top_ops(d)[1]["O"][0].update({"%": 1}), "defined twice"),
        (lambda d: top_ops(d)[0]["A"][0]["AT"].update(D=None), "op 0 is malformed: expected list"),
        (lambda d: top_ops(d)[-1].update(I=[]), "fetch.*no operand"),
        (lambda d: d["pir_explorer"]["scales"][0].update(kind="bias"), "section is malformed"),
        (lambda d: d["pir_explorer"]["scales"][1].update(axis="1"), "section is malformed"),
    ],
)
def test_a_malformed_program(program, change, cause):
    edit(program, change)
    assert_refused(program, cause)


def test_a_value_read_outside_its_block(tmp_path):
    program = save(counting_loop(), tmp_path)
    edit(program, lambda document: top_ops(document)[-1]["I"][0].update({"%": -1}))
    assert_refused(program, "not defined where it runs")


def test_saving_never_overwrites_the_input(program, weights, tmp_path):
    before = program.read_bytes(), weights.read_bytes()
    for target in (program, tmp_path / "net", tmp_path / ".." / tmp_path.name / "net.json"):
        with pytest.raises(ExplorerError, match="loaded from it"):
            save(load(program).copy(), target)
    assert (program.read_bytes(), weights.read_bytes()) == before


def test_saving_refuses_some_weights_without_the_rest(tmp_path):
    graph = dense()
    del graph.weights["b"]
    with pytest.raises(ExplorerError, match="'b' has no values"):
        save(graph, tmp_path)
    assert not list(tmp_path.iterdir())


def test_saving_no_weights_refuses_to_adopt_old_ones(program):
    graph = dense()
    graph.weights.clear()
    with pytest.raises(ExplorerError, match="would be taken for them"):
        save(graph, program)


def test_saving_refuses_a_weight_that_paddle_cannot_hold(tmp_path):
    graph = dense()
    graph.weights["b"] = np.zeros(2, "uint32")
    with pytest.raises(ExplorerError, match=r"'b'.*uint32"):
        save(graph, tmp_path)
    assert not list(tmp_path.iterdir())


def test_saving_where_no_file_can_be(program):
    with pytest.raises(ExplorerError, match="Cannot write"):
        save(dense(), program / "inside.json")
