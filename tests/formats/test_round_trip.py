import json
import math
from pathlib import Path

import numpy as np
import pytest

from explorer import load, save
from explorer.examples import shipped
from explorer.ir import Builder, Scale, TensorType
from explorer.ir.attrs import CPU, Double, DType, Int64, IntArray, OpaqueAttr
from explorer.ir.types import SHORT_NAMES, OpaqueType
from tests.formats.graphs import branch_without_else, counting_loop, dense, with_scales

RECORDED = sorted((Path(__file__).parent / "recorded").glob("*.json"))
by_release = pytest.mark.parametrize("program", RECORDED, ids=lambda path: path.stem)


@pytest.fixture
def reloaded(tmp_path):
    return lambda graph: load(save(graph, tmp_path / "copy.json"))


def spelled_ops(path):
    """Each op as the file spells it, apart from the numbering and the order of attributes."""
    ops = []

    def note(node):
        if "O" in node:
            results = node["O"] if isinstance(node["O"], list) else [node["O"]]
            attrs = sorted(json.dumps(a, sort_keys=True) for a in node["A"] + node.get("OA", []))
            ops.append((node["#"], attrs, [result["TT"] for result in results]))
        return node

    json.loads(path.read_bytes(), object_hook=note)
    return ops


def test_the_recordings_span_the_oldest_and_newest_versions():
    assert [load(program).version for program in RECORDED] == [1, 4]


@by_release
def test_every_dtype_that_paddle_writes_is_read(program):
    graph = load(program)
    declared = {op.output.parameter_name: op.output.type for op in graph.find("parameter")}
    for dtype in (name for name in SHORT_NAMES if "float8" not in name):
        assert declared[dtype] == TensorType(dtype, (2, 3))
        expected = np.arange(6).reshape(2, 3).astype(dtype)
        np.testing.assert_array_equal(graph.weights[dtype], expected, strict=True)
    np.testing.assert_array_equal(graph.weights["scalar"], np.array(2.5, "float32"), strict=True)


@by_release
def test_infinities_and_nan_are_read(program):
    graph = load(program)
    for kind, attr in (("full", "value"), ("scale", "bias")):
        numbers = [op.attrs[attr] for op in graph.find(kind)]
        assert [str(n) for n in numbers if not math.isfinite(n)] == ["inf", "-inf", "nan"]


@by_release
def test_saving_spells_everything_as_paddle_did(program, tmp_path):
    saved = save(load(program), tmp_path / "copy")
    assert spelled_ops(saved) == spelled_ops(program)
    original = program.with_suffix(".pdiparams").read_bytes()
    assert saved.with_suffix(".pdiparams").read_bytes() == original


@pytest.mark.corpus
def test_real_programs_survive_saving(corpus, tmp_path):
    programs = sorted(corpus.glob("models/*/*.json"))
    assert programs
    for program in programs:
        graph = load(program)
        saved = save(graph, tmp_path / program.parent.name)
        assert str(load(saved)) == str(graph)
        assert spelled_ops(saved) == spelled_ops(program)


@pytest.mark.parametrize("version", [1, 2, 3, 4])
def test_a_file_keeps_its_version(version, reloaded):
    graph = dense()
    graph.version = version
    assert reloaded(graph).version == version


@pytest.mark.parametrize("make", [dense, branch_without_else, counting_loop])
def test_ops_wiring_and_nested_blocks_survive(make, reloaded):
    graph = make()
    assert str(reloaded(graph)) == str(graph)


def test_an_empty_region_reads_as_an_empty_block(tmp_path):
    path = save(branch_without_else(), tmp_path)
    document = json.loads(path.read_bytes())
    ops = document["program"]["regions"][0]["blocks"][0]["ops"]
    next(op for op in ops if op["#"] == "1.if")["regions"][1]["blocks"] = []
    path.write_text(json.dumps(document))
    assert str(load(path)) == str(branch_without_else())


def test_unknown_ops_attributes_and_types_survive(reloaded):
    attr = OpaqueAttr(json.dumps({"#": "9.a_mesh", "D": [[0, 1], "x"]}))
    type_ = OpaqueType("sparse", json.dumps({"#": "9.t_sparse", "D": [1]}))
    build = Builder()
    op = build.add("vendor.mystery", [build.input("x", [2]), None], {"mesh": attr}, [type_, None])
    (twin,) = reloaded(build.finish(op.output)).find("vendor.mystery")
    assert twin.attrs["mesh"] == attr
    assert [value.type for value in twin.outputs] == [type_, None]
    assert twin.inputs[1] is None


@pytest.mark.parametrize(
    "value",
    [
        *(True, 3, Int64(2**40), 0.5, -0.0, Double(0.1), math.inf, Double("-inf"), math.nan),
        *('<层> "\n', DType("int8"), IntArray([1, -1]), CPU, [], [[1], [2, 3]]),
    ],
    ids=ascii,
)
def test_an_attribute_keeps_its_value_and_kind(value, reloaded):
    build = Builder()
    graph = build.finish(build.op("relu", build.input("x", [2]), extra=value))
    read = reloaded(graph).find("relu")[0].attrs["extra"]
    assert (type(read), repr(read)) == (type(value), repr(value))


def test_recorded_scales_stay_with_their_values(reloaded):
    def by_label(graph):
        return {graph.values_by_id[id_].label: scale for id_, scale in graph.scales.items()}

    graph = with_scales()
    graph.scales[graph.find("matmul")[0].output.id] = Scale("activation", (math.inf,), None, 4, 7)
    assert len(graph.scales) == 3
    assert by_label(reloaded(graph)) == by_label(graph)


@pytest.mark.parametrize(
    "array",
    [np.arange(6).reshape(2, 3).T, np.zeros((0, 3), "int8"), np.array(1.5).astype("bfloat16")],
    ids=["transposed", "empty", "0-d"],
)
def test_awkward_weights_survive(array, reloaded):
    build = Builder()
    weight = reloaded(build.finish(build.weight("w", array))).weights["w"]
    np.testing.assert_array_equal(weight, array, strict=True)
    assert not weight.flags.writeable


def test_the_stored_dtype_wins_over_the_declared_one(reloaded):
    graph = dense()
    graph.weights["w"] = graph.weights["w"].astype("int8")
    assert reloaded(graph).weights["w"].dtype == "int8"


def test_scales_stored_with_an_extra_axis_take_the_declared_shape():
    graph = load(shipped("assets/examples/digits_int8"))
    assert graph.weights["conv2d_0.w_0@scale"].shape == (8,)


def test_a_program_without_weights_opens_and_saves(tmp_path, reloaded):
    path = save(dense(), tmp_path / "model")
    path.with_suffix(".pdiparams").unlink()
    assert reloaded(load(path)).missing_weights == ["w", "b"]


@pytest.mark.parametrize("given", ["", "net", "net.json", "net.pdiparams"])
def test_a_model_is_found_from_its_folder_prefix_or_either_file(given, tmp_path):
    save(dense(), tmp_path / "net")
    (tmp_path / "config.json").write_text("{}")
    graph = load(tmp_path / given)
    assert (graph.name, sorted(graph.weights)) == ("net", ["b", "w"])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_program_saved_by_a_windows_editor_opens(encoding, tmp_path):
    path = save(dense(), tmp_path)
    text = json.dumps(json.loads(path.read_bytes()), indent=2)
    path.write_text(text, encoding=encoding, newline="\r\n")
    assert str(load(path)) == str(dense())
