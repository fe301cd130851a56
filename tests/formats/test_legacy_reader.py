import pickle
import random

import numpy as np
import pytest

from explorer import ExplorerError, load, run, save
from explorer.formats.legacy.program_desc import message
from explorer.formats.params import write_params
from explorer.ir.legacy import inputs_in, outputs_in
from tests.support.legacy_programs import FEEDS, assert_as_recorded, write_case


@pytest.fixture
def program(tmp_path):
    (tmp_path / "model").mkdir()
    return write_case("mul", tmp_path / "model")


def edit(program, change):
    parsed = message("Program").FromString(program.read_bytes())
    change(parsed)
    program.write_bytes(parsed.SerializeToString())


def split_weights(program):
    weights = {name: array.copy() for name, array in load(program).weights.items()}
    program.with_suffix(".pdiparams").unlink()
    for name, array in weights.items():
        with (program.parent / name).open("wb") as file:
            write_params(file, {name: array})
    return sorted(weights)


def test_ops_keep_their_names_slots_and_variables(program):
    graph = load(program)
    op = graph.find("legacy.mul")[0]
    (x,), (y,), (out,) = inputs_in(op, "X"), inputs_in(op, "Y"), outputs_in(op, "Out")
    assert (x.name, x.op.name, y.parameter_name) == ("x", "pd_op.feed", y.name)
    assert f'(Out=%{out.id} "{out.name}") = "legacy.mul" (X=%{x.id} "x", Y=' in str(graph)
    assert "slots" not in str(graph)
    assert graph.op_versions["matmul"] == 1


def test_each_assignment_is_a_new_value(tmp_path):
    graph = load(write_case("reassigned", tmp_path))
    (assign,), (tanh,) = graph.find("assign"), graph.find("tanh")
    assert assign.output.name == tanh.operand(0).name
    assert assign.output in graph.find("elementwise_mul")[0].inputs


def test_control_flow_is_nested(tmp_path):
    (loop,) = load(write_case("loop", tmp_path)).find("legacy.while")
    assert [op.kind for op in loop.blocks[0] if op.blocks] == ["conditional_block"] * 2


def test_the_layer_is_the_models_own_source_line(program):
    def add_callstack(parsed):
        frames = [b'File "/a/net.py", line 7, in forward', b'File "/b/paddle/nn.py", line 1, in f']
        op = next(op for op in parsed.blocks[0].ops if op.type == "mul")
        op.attrs.add(name="op_callstack", kind=5, texts=frames)

    edit(program, add_callstack)
    assert load(program).find("mul")[0].layer == "net.py:7 in forward"


@pytest.mark.parametrize(
    "names",
    [
        ("a.pdmodel", "a.pdiparams"),
        ("a.pdmodel", "a.pdparams"),
        ("__model__", "__params__"),
        ("__model__", "params"),
        ("model", "params"),
    ],
)
def test_combined_weights_are_found(program, names):
    program.with_suffix(".pdiparams").rename(program.with_name(names[1]))
    program.rename(program.with_name(names[0]))
    for path in (program.parent, *map(program.with_name, names)):
        assert_as_recorded("mul", run(load(path), FEEDS))


def test_one_file_for_each_parameter(program, tmp_path):
    names = split_weights(program)
    assert_as_recorded("mul", run(load(program.parent), FEEDS))
    moved = program.rename(tmp_path / "__model__")
    assert load(moved).missing_weights
    assert_as_recorded("mul", run(load(moved, params=program.parent), FEEDS))
    (program.parent / names[0]).unlink()
    partial = load(moved, params=program.parent)
    assert partial.missing_weights == names[:1]
    assert f"no file for the weight '{names[0]}'" in partial.origin.weights_problem


@pytest.mark.parametrize("is_absolute", [False, True])
def test_a_parameters_name_does_not_lead_out_of_the_folder(program, tmp_path, is_absolute):
    old = split_weights(program)[0]
    outside = (program.parent / old).rename(tmp_path / "outside")
    new = str(outside) if is_absolute else "../outside"

    def rename(parsed):
        next(v for v in parsed.blocks[0].variables if v.name == old).name = new
        for slot in (slot for op in parsed.blocks[0].ops for slot in op.inputs):
            slot.variables[:] = [new if name == old else name for name in slot.variables]

    edit(program, rename)
    assert load(program).missing_weights == [new]


def test_a_checkpoint_is_never_taken_for_weights(program):
    program.with_suffix(".pdiparams").unlink()
    checkpoint = program.with_suffix(".pdparams")
    checkpoint.write_bytes(pickle.dumps({"w": np.zeros(3)}))
    assert load(program).missing_weights
    with pytest.raises(ExplorerError, match="training checkpoint"):
        load(program, params=checkpoint)


def test_a_block_that_holds_itself_is_refused(program):
    edit(program, lambda p: p.blocks[0].ops[1].attrs.add(name="sub_block", kind=8, block=0))
    with pytest.raises(ExplorerError, match="block 0 is missing, used twice"):
        load(program)


@pytest.mark.parametrize("content", [b"plain text", b"\n\x00", b"\n\xff\x01cut"])
def test_another_kind_of_file_is_refused(program, content):
    program.write_bytes(content)
    with pytest.raises(ExplorerError, match="not a legacy Paddle program"):
        load(program)


@pytest.mark.parametrize("name", ["arrays", "loop"])
def test_a_damaged_file_loads_or_is_refused(name, tmp_path):
    program = write_case(name, tmp_path)
    content, seeded, refused = program.read_bytes(), random.Random(0), 0
    for _ in range(150):
        damaged = bytearray(content)
        damaged[seeded.randrange(len(content))] = seeded.randrange(256)
        program.write_bytes(damaged)
        try:
            str(load(program))
        except ExplorerError:
            refused += 1
    assert refused


def test_saving_legacy_ops_names_the_remedy(program, tmp_path):
    with pytest.raises(ExplorerError, match=r"is a legacy op.*translate_to_pir"):
        save(load(program), tmp_path / "out.json")
    assert not (tmp_path / "out.json").exists()
