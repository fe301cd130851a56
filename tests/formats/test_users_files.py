"""Files as users have them give the same result as clean ones, and wrong ones are named."""

import json
import os
import pickle
import sys

import numpy as np
import pytest

import explorer
from explorer import ExplorerError, load, save
from explorer.formats.locate import find_param_files
from explorer.ir import Builder
from tests.formats.graphs import WEIGHT, dense

X = [[1.0, 2.0, 3.0]]
EXPECTED = (2 * np.array(X) + 1) @ WEIGHT + [0.5, -0.5]
NAMES = ['<img src=x onerror="a()">', "a\"]; b -> c [label='", "nul\0here", "输入 一", "\\N{"]


@pytest.fixture
def program(tmp_path):
    return save(dense(), tmp_path / "我的 模型" / "net v1.2.json")


def assert_runs(model, feeds=None):
    np.testing.assert_array_equal(explorer.run(model, feeds or {"x": X})[0], EXPECTED)


def test_every_way_to_name_a_model(program):
    program.with_name(f"._{program.name}").write_bytes(b"\0\5\26\7")
    program.with_name("._net v1.2.pdiparams").write_bytes(b"\0\5\26\7")
    for path in (
        program,
        program.parent,
        program.with_suffix(""),
        program.with_suffix(".pdiparams"),
    ):
        assert_runs(path)
        assert_runs(str(path))


def test_names_in_another_case(program):
    program.with_suffix(".pdiparams").rename(program.with_name("NET V1.2.PDIPARAMS"))
    program = program.rename(program.with_suffix(".JSON"))
    assert_runs(program.parent)
    with pytest.raises(ExplorerError, match="loaded from it"):
        save(load(program), program.with_suffix(".json"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("blank_lines", [1, 50])
def test_json_as_an_editor_saves_it(program, encoding, blank_lines):
    text = "\n" * blank_lines + json.dumps(json.loads(program.read_bytes()), indent=2)
    program.write_text(text, encoding, newline="\r\n")
    assert_runs(program)


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems hold names as Unicode")
def test_a_name_in_another_encoding(tmp_path):
    graph = load(save(dense(), tmp_path / os.fsdecode("模型".encode("gbk"))))
    assert explorer.save_picture(graph, tmp_path / "graph.dot").read_text("utf-8")


def test_feeds_in_every_form(program, tmp_path):
    np.save(tmp_path / "x.npy", X)
    np.savez(tmp_path / "unnamed.npz", X)
    np.savez_compressed(tmp_path / "named.npz", x=np.asfortranarray(X, ">f8"))
    (tmp_path / "._x.npy").write_bytes(b"\0\5\26\7")
    for feeds in (X, tmp_path / "x.npy", tmp_path / "unnamed.npz", str(tmp_path / "named.npz")):
        assert_runs(program, feeds)
    for feeds, count in ((X, 1), ([np.array(X), {"x": X}], 2), (tmp_path, 3)):
        samples = explorer.trace(program, feeds=feeds).samples.feeds
        assert [sample["x"].tolist() for sample in samples] == [X] * count


@pytest.mark.parametrize("number", [1e300, 1j])
def test_feeds_that_the_input_cannot_hold(number):
    with pytest.raises(ExplorerError, match="float32, cannot hold"):
        explorer.run(dense(), {"x": [[number, 0, 0]]})


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\x08\x07\x12\x07pytorch", "ONNX"),
        (pickle.dumps({"w": 1}), "pickle"),
        (b"PK\3\4" * 9, "archive"),
        (b"\x93NUMPY\1\0", "as the feeds"),
    ],
)
@pytest.mark.parametrize("name", ["model", "net.bin", "net.pdmodel"])
def test_other_files_are_known_by_their_content(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ExplorerError, match=cause):
        load(tmp_path / name)


@pytest.mark.parametrize("path", ["", "a\0b", "\ud800", "n" * 5000], ids=range(4))
def test_paths_that_no_file_can_have(path):
    for attempt in (load, lambda p: save(dense(), p), lambda p: explorer.run(dense(), p)):
        with pytest.raises(ExplorerError):
            attempt(path)


def test_arguments_of_another_kind(program):
    with pytest.raises(ExplorerError, match=r"trace\.result"):
        explorer.run(explorer.trace(program))
    with pytest.raises(ExplorerError, match="use load"):
        explorer.parse(program)
    with pytest.raises(ExplorerError, match="takes paths"):
        explorer.images(None)


def test_a_link_does_not_lead_a_parameter_out_of_the_folder(tmp_path):
    folder = tmp_path / "model"
    folder.mkdir()
    (tmp_path / "outside").touch()
    (folder / "own").touch()
    for name, target in {"inner": "own", "outer": "../outside", "up": ".."}.items():
        (folder / name).symlink_to(target)
    names = ["own", "inner", "outer", "up/outside", "../outside"]
    assert list(find_param_files(folder, names, folder / "__model__")) == ["own", "inner"]
    assert "outer" in find_param_files(folder, names, tmp_path / "the cached program")


def test_nothing_is_written_over_the_model(program, tmp_path):
    before = program.read_bytes()
    trace = explorer.trace(program)
    writers = {
        "json": lambda path: save(trace.result, path),
        "html": trace.to_html,
        "svg": lambda path: explorer.save_picture(trace.steps[0], path),
        "dot": lambda path: explorer.save_picture(trace.result, path),
    }
    for suffix, write in writers.items():
        (link := tmp_path / f"link.{suffix}").hardlink_to(program)
        with pytest.raises(ExplorerError, match="loaded from it"):
            write(link)
    with pytest.raises(ExplorerError, match=r"ends in \.csv"):
        trace.placements.to_csv(program)
    assert program.read_bytes() == before


def test_odd_names_stay_text(tmp_path):
    from xml.etree import ElementTree

    build = Builder()
    total = build.weight(NAMES[0], [1.0])
    for name in NAMES:
        total = build.op("add", total, build.input(name, [1]), struct_name=name)
    graph = load(save(build.finish(total), tmp_path))
    assert list(graph.inputs) == NAMES
    trace = explorer.trace(graph)
    drawing = ElementTree.parse(explorer.save_picture(trace.result, tmp_path / "graph.svg"))
    assert "输入 一" in "".join(drawing.getroot().itertext())
    assert not [node for node in drawing.iter() if node.tag.endswith("img")]
    assert "<img src=x" not in trace.to_html(tmp_path / "trace.html").read_text("utf-8")
    assert "<img" not in graph._repr_html_() + trace.placements._repr_html_()


def test_a_name_that_is_not_unicode(program):
    program.write_bytes(program.read_bytes().replace(b'"x"', rb'"\ud800"'))
    with pytest.raises(ExplorerError, match="not valid Unicode"):
        load(program)
