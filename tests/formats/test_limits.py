import io
import zipfile

import pytest
from numpy.lib import format as npy
from PIL import Image

import explorer
from explorer import ExplorerError, limits, load, save
from explorer.executor import interpreter
from explorer.ir import Builder, VectorType
from tests.formats.graphs import FLAG, dense


@pytest.mark.parametrize(
    ("name", "limit"), [("a.json", limits.MAX_PROGRAM_BYTES), ("a.log", limits.MAX_TEXT_BYTES)]
)
def test_file_size(tmp_path, name, limit):
    with (tmp_path / name).open("wb") as file:
        file.truncate(limit + 1)
    with pytest.raises(ExplorerError, match="over the limit"):
        load(tmp_path / name)
    (tmp_path / name).unlink()


def nested(what, depth):
    build = Builder()
    flag = build.input("flag", [1], "bool")
    attr, type_ = 1, FLAG
    for _ in range(depth):
        attr, type_ = [attr], VectorType((type_,))

    def branch(levels):
        op = build.add("if", [flag], types=[], block_args=[[], []])
        with build.inside(op.blocks[0]):
            if levels > 1:
                branch(levels - 1)

    if what == "blocks":
        branch(depth)
    elif what == "types":
        build.add("my.op", [flag], types=[type_])
    else:
        build.add("my.op", [flag], {"levels": attr}, types=[FLAG])
    return build.finish(flag)


@pytest.mark.parametrize("what", ["blocks", "types", "attributes"])
@pytest.mark.parametrize("form", ["json", "text"])
def test_nesting(tmp_path, what, form):
    def read(graph):
        return load(save(graph, tmp_path)) if form == "json" else explorer.parse(str(graph))

    deepest = nested(what, limits.MAX_NESTING)
    assert len(explorer.trace(read(deepest), ["bf16"]).check().history.first) == len(deepest)
    with pytest.raises(ExplorerError, match=f"{what} are nested deeper"):
        read(nested(what, limits.MAX_NESTING + 1))


def test_op_count(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_OPS", len(dense()) - 1)
    with pytest.raises(ExplorerError, match="ops, the limit"):
        load(save(dense(), tmp_path))
    with pytest.raises(ExplorerError, match="ops, the limit"):
        explorer.parse(str(dense()))


def relu_of(shape):
    build = Builder()
    return build.finish(build.op("relu", build.input("x", shape)))


@pytest.mark.parametrize("shape", [[2**20, 2**20], [-1, 2**40], [0, 2**62]])
def test_a_huge_input_opens_but_is_not_seeded(shape):
    trace = explorer.trace(relu_of(shape))
    for attempt in (trace.check, lambda: explorer.run(trace.result)):
        with pytest.raises(ExplorerError, match="over the limit of 8 GiB"):
            attempt()


def test_seeded_sizes_shrink_to_fit(monkeypatch):
    monkeypatch.setattr(limits, "MAX_TENSOR_BYTES", 8 * 2 * 16 * 16)
    assert explorer.run(relu_of([-1, -1, -1]))[0].shape == (2, 16, 16)


@pytest.mark.parametrize(("size", "cause"), [(2**40, "over the limit"), (2**30, "not a whole")])
def test_feeds_that_declare_more_than_they_hold(tmp_path, size, cause):
    header = io.BytesIO()
    npy.write_array_header_1_0(header, {"descr": "<f4", "fortran_order": False, "shape": (size,)})
    (tmp_path / "x.npy").write_bytes(header.getvalue())
    with zipfile.ZipFile(tmp_path / "x.npz", "w") as archive:
        archive.writestr("x.npy", header.getvalue())
    for name in ("x.npy", "x.npz"):
        with pytest.raises(ExplorerError, match=cause):
            explorer.run(dense(), tmp_path / name)


def test_feeds_that_unpack_to_too_much(tmp_path):
    with zipfile.ZipFile(tmp_path / "x.npz", "w") as archive:
        for name in "xy":
            archive.writestr(f"{name}.npy", b"")
            archive.getinfo(f"{name}.npy").file_size = limits.MAX_TENSOR_BYTES
    with pytest.raises(ExplorerError, match="over the limit"):
        explorer.run(dense(), tmp_path / "x.npz")


def test_image_size(tmp_path, monkeypatch):
    Image.new("L", (20, 10)).save(tmp_path / "a.png")
    with pytest.raises(ExplorerError, match="size is 100000 by 100000"):
        explorer.images(tmp_path, size=100_000)
    monkeypatch.setattr(limits, "MAX_IMAGE_PIXELS", 199)
    with pytest.raises(ExplorerError, match="is 10 by 20, over the limit"):
        explorer.images(tmp_path)


def loops(rounds, depth):
    """Each of `depth` nested loops counts to `rounds`, and there are steps to check inside."""
    build = Builder()

    def loop(x, levels):
        count, limit = build.op("full", value=0), build.op("full", value=rounds)
        start = build.add("less_than", [count, limit], types=[FLAG]).output
        types = [count.type, x.type]
        op = build.add("while", [start, count, x], types=types, block_args=[types])
        with build.inside(op.blocks[0]) as (count, x):
            count = build.op("add", count, build.op("full", value=1))
            x = loop(x, levels - 1) if levels > 1 else build.op("relu", x)
            again = build.add("less_than", [count, limit], types=[FLAG]).output
            build.add("cf.yield", [again, count, x])
        return op.outputs[1]

    return build.finish(loop(build.input("x", [-1, -1]), depth))


def test_nested_loops_share_the_limit(monkeypatch):
    monkeypatch.setattr(interpreter, "MAX_ITERATIONS", 110)
    assert explorer.run(loops(10, 2), [[-1.0, 2.0]])[0].tolist() == [[0, 2]]
    with pytest.raises(ExplorerError, match="did not end within the limit of 110"):
        explorer.run(loops(11, 2), [[-1.0, 2.0]])


def test_checks_do_not_wait_for_an_endless_loop_at_every_step(monkeypatch):
    monkeypatch.setattr(interpreter, "MAX_ITERATIONS", 500)
    blocks, run_block = [], interpreter.Interpreter.run_block
    monkeypatch.setattr(
        interpreter.Interpreter, "run_block", lambda *args: blocks.append(1) or run_block(*args)
    )
    trace = explorer.trace(loops(float("inf"), 2)).check()
    assert len(trace.steps) > 5
    assert trace.first_wrong() is None
    assert "did not end" in trace.drift.note
    assert len(blocks) < 4 * 500
