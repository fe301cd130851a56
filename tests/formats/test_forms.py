"""Models as people have them: packed, scattered, half downloaded, or exported again."""

import io
import shutil
import stat
import sys
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest

import explorer
from explorer import ExplorerError, load, save
from explorer.formats import archives, params, pir_reader
from explorer.formats.params import write_params
from tests.formats.graphs import dense
from tests.support.legacy_programs import write_case

POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n"
WEIGHT = np.arange(6, dtype="float32").reshape(3, 2)


@pytest.fixture
def program(tmp_path):
    return save(dense(WEIGHT), tmp_path / "zoo" / "net_infer" / "inference")


def same_weights(first, second):
    return first.weights.keys() == second.weights.keys() != set() and all(
        np.array_equal(array, second.weights[name]) for name, array in first.weights.items()
    )


@pytest.mark.parametrize("kind", ["tar", "gztar", "zip"])
@pytest.mark.parametrize("is_flat", [False, True])
def test_an_archive_opens(program, tmp_path, kind, is_flat):
    program.with_name("._inference.json").write_bytes(b"\0\5")
    program.with_name("inference.yml").write_text("a: 1")
    root = program.parent if is_flat else tmp_path / "zoo"
    archive = Path(shutil.make_archive(tmp_path / "net_infer", kind, root))
    graph = load(archive)
    assert same_weights(graph, load(program))
    assert (graph.name, graph.sources) == ("net_infer", (archive.resolve(),))
    assert graph.origin.image_config == ("inference.yml", b"a: 1")


@pytest.mark.parametrize("name", ["../out.json", "/tmp/out.json", "a\\..\\..\\out.json", "C:out"])
def test_no_member_leaves_its_folder(tmp_path, name):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as packed:
        packed.writestr(name, "{}")
    with tarfile.open(tmp_path / "a.tar", "w") as tar:
        tar.addfile(tarfile.TarInfo(name), io.BytesIO())
    for archive in ("a.zip", "a.tar"):
        with pytest.raises(ExplorerError, match="leads out of"):
            load(tmp_path / archive)


def test_a_link_in_an_archive_is_not_followed(program, tmp_path):
    link = tarfile.TarInfo("inference.pdiparams")
    link.type, link.linkname = tarfile.SYMTYPE, str(program.with_suffix(".pdiparams"))
    with tarfile.open(tmp_path / "a.tar", "w") as tar:
        tar.add(program, "inference.json")
        tar.addfile(link)
    assert load(tmp_path / "a.tar").missing_weights


def test_an_archive_that_cannot_be_used_is_named(program, tmp_path, monkeypatch):
    def refusal(root, cut=None):
        archive = Path(shutil.make_archive(tmp_path / "a", "gztar", root))
        archive.write_bytes(archive.read_bytes()[:cut])
        with pytest.raises(ExplorerError, match=r"Cannot load .*a\.tar\.gz") as raised:
            load(archive)
        assert "pir-explorer-" not in str(raised.value)
        return str(raised.value)

    assert "damaged or cut off" in refusal(program.parent, 200)
    shutil.copytree(program.parent, tmp_path / "zoo" / "other")
    assert "several models (net_infer, other)" in refusal(tmp_path / "zoo")
    program.write_text("{")
    assert "cut off at line 1" in refusal(program.parent)
    monkeypatch.setattr(archives, "MAX_ARCHIVE_BYTES", 10)
    assert "over the limit" in refusal(program.parent)


def test_pir_with_a_file_for_each_parameter(program, tmp_path):
    whole = load(program)
    program.with_suffix(".pdiparams").unlink()
    program.rename(program.with_name("__model__.json"))
    for name, array in whole.weights.items():
        with (program.parent / name).open("wb") as file:
            write_params(file, {name: array})
    assert same_weights(load(program.parent), whole)
    assert same_weights(load(program.parent / "inference"), whole)
    (program.parent / name).write_bytes(POINTER)
    assert load(program.parent).missing_weights == [name]


def test_a_pointer_opens_without_weights_and_says_how_to_get_them(program):
    program.with_suffix(".pdiparams").write_bytes(POINTER)
    trace = explorer.trace(program)
    assert trace.outcome == "inconclusive"
    assert "git lfs pull" in trace.findings[0].advice


@pytest.mark.parametrize("limit", [0, 2**20], ids=["large", "small"])
def test_the_weights_outlive_their_file_and_do_not_hold_it(program, monkeypatch, limit):
    monkeypatch.setattr(params, "_READ_BYTES", limit)
    graph, before = load(program), explorer.run(program)[0]
    if sys.platform == "linux":
        handles = (each.resolve() for each in Path("/proc/self/fd").iterdir())
        assert program.with_suffix(".pdiparams") not in handles
        assert str(program.parent) not in Path("/proc/self/maps").read_text()
    program.with_suffix(".pdiparams").write_bytes(b"")
    assert np.array_equal(explorer.run(graph)[0], before)


def test_the_weights_of_a_legacy_model_are_not_saved_over(tmp_path):
    weights = write_case("mul", tmp_path).with_suffix(".pdiparams")
    content = weights.read_bytes()
    with pytest.raises(ExplorerError, match=r"it holds the weights of .*\.pdmodel"):
        save(dense(WEIGHT), weights.with_suffix(".json"))
    assert weights.read_bytes() == content


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such permissions")
def test_a_replaced_file_keeps_its_permissions(program):
    program.chmod(0o640)
    save(dense(WEIGHT), program)
    assert stat.S_IMODE(program.stat().st_mode) == 0o640


@pytest.mark.parametrize("dtype", ["float8_e4m3fn", "float8_e5m2"])
def test_float8_weights_load(tmp_path, dtype):
    b = explorer.Builder()
    graph = b.finish(b.op("cast", b.weight("w", WEIGHT.astype(dtype)), dtype="float32"))
    assert np.array_equal(explorer.run(save(graph, tmp_path / "small"))[0], WEIGHT)


def test_too_many_ops_are_refused_before_they_are_parsed(program, monkeypatch):
    monkeypatch.setattr(explorer.limits, "MAX_OPS", 2)
    monkeypatch.setattr(pir_reader.json, "loads", None)
    with pytest.raises(ExplorerError, match="over 2 ops"):
        load(program)


def test_an_array_too_large_for_memory_is_not_called_damaged(program, tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise MemoryError

    np.save(tmp_path / "x.npy", WEIGHT)
    monkeypatch.setattr(np.lib.format, "read_array", refuse)
    with pytest.raises(ExplorerError, match="not enough memory"):
        explorer.run(program, tmp_path / "x.npy")
