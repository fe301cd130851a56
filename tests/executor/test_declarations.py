"""An op that is declared only here, with its legacy form, is built, run and checked."""

import inspect
import subprocess
import sys
from collections.abc import Sequence
from typing import Annotated, Any, List, Optional, Union  # noqa: UP035

import numpy as np
import pytest
from numpy.typing import NDArray

import explorer
from explorer import Builder, ExplorerError, ir, rule
from explorer.executor.kernels.operands import Ints
from explorer.executor.registry import KERNELS, SPARE_BYTES, Index, Role, Sizing, kernel
from explorer.executor.signature import describe
from explorer.ir import Array, TensorType
from explorer.ir.attrs import Double, Int64
from explorer.legacy import TABLE
from explorer.legacy.table import direct, double, long, scalar

X = np.arange(8, dtype=np.float32).reshape(2, 4)


@pytest.fixture(autouse=True)
def new_op():
    def with_any_rows(op, types):
        return [TensorType(types[0].dtype, (-1, *types[0].shape[1:]))]

    @kernel(
        "top_rows",
        named={"rows": int, "gain": 2.0},
        lacks="reverse",
        defaults={"is_test": True},
        wide="shift seed",
        always_written="shift",
        spare=[SPARE_BYTES, "int32"],
        dynamic_types=with_any_rows,
    )
    def top_rows(
        x: Array,
        columns: Index,
        count: Sizing,
        gain: Array,
        *,
        shift: float = 0.0,
        seed: int = 0,
        reverse: bool = False,
        is_test: bool = False,
    ) -> Array:
        return x[: count.item(), columns] * gain.item() + shift

    direct(
        "head",
        ["X", "Ids", scalar("n", 1, "int32"), scalar("gain", 2.0, "float32")],
        to="top_rows",
        ignore="use_cache",
        only={"order": "C"},
        shift=double("offset", 0.0),
        seed=long("seed", 0),
    )
    yield
    del KERNELS["top_rows"], TABLE["head"]


def built(**attrs):
    b = Builder()
    graph = b.finish(b.op("top_rows", b.input("x", [2, 4]), [3, 0], **attrs))
    return graph, graph.find("top_rows")[0]


def test_it_is_built_and_runs_as_declared(tmp_path):
    graph, op = built(rows=1, shift=1)
    assert [value.dtype for value in op.inputs] == ["float32", "int64", "int32", "float32"]
    assert op.attrs == {"shift": 1, "seed": 0, "is_test": True}
    assert [type(value) for value in op.attrs.values()] == [Double, Int64, bool]
    types = [str(value.type) for value in op.outputs]
    assert types == ["tensor<1x2xf32>", "tensor<-1xu8>", "tensor<1x2xi32>"]
    assert KERNELS["top_rows"].settings == {2, 3}
    saved = explorer.load(explorer.save(graph, tmp_path))
    assert explorer.run(saved, {"x": X})[0].tolist() == [[7, 1]]
    with pytest.raises(ExplorerError, match="its operand rows is missing"):
        built()


def test_its_rule_gives_the_type_when_a_size_is_computed():
    b = Builder()
    out = b.op("top_rows", b.input("x", [2, 4]), [0, 1, 2, 3], b.input("n", [1], "int32"))
    assert out.shape == (-1, 4)


@rule("pd_op.top_rows")
def drop_shift(op, match):
    match.require(op.attrs.get("shift") != 0, "it has no shift")
    return match.build("top_rows", *op.inputs[:3], gain=2.0 if "shift" in op.attrs else 3.0)


def verdict_of(graph):
    (step,) = explorer.trace(graph, [drop_shift], {"x": X}).steps
    return step.verdict


def test_a_rewrite_of_it_is_checked():
    assert verdict_of(built(rows=2, shift=1)[0]) == "wrong"
    assert verdict_of(built(rows=2, shift=1e-30)[0]) != "wrong"


def test_no_rule_is_blamed_if_it_is_malformed():
    graph, op = built(rows=2)
    op.attrs = {"seed": 0}
    trace = explorer.trace(graph, [drop_shift], {"x": X})
    assert trace.steps[0].verdict == "unchecked"
    assert "has no attribute shift" in trace.steps[0].verdict.reason


def test_its_legacy_form_is_one_row():
    b = ir.Builder()
    attrs = {"n": 1, "offset": 1.0, "use_cache": True, "order": "C"}
    attrs |= {"input_slots": ["X", "Ids"], "output_slots": ["Out"]}
    operands = [b.input("x", [2, 4]), b.weight("ids", [3, 0])]
    graph = b.finish(b.add("legacy.head", operands, attrs, [TensorType("float32", (1, 2))]).output)
    translated = explorer.trace(graph, ["translate_to_pir"]).result
    assert translated.find("pd_op.top_rows")
    assert [explorer.run(g, {"x": X})[0].tolist() for g in (graph, translated)] == [[[7, 1]]] * 2


def signature_with(operand, attribute):
    def function(x, *, a):
        return x

    function.__annotations__ = {"x": operand, "a": attribute}
    kernel("top_rows")(function)
    return describe(KERNELS["top_rows"])


@pytest.mark.parametrize(
    "spellings",
    [
        [Array, np.ndarray, NDArray[Any], "Array", Annotated[Array, "a note"]],
        [Array | None, Optional[Array], "None | Array", Union[np.ndarray, None]],  # noqa: UP007, UP045
        [list[Array], Sequence[Array], List[Array], "list['Array']"],  # noqa: UP006
        [Ints, "Ints", Array | list[Array], Sequence[Array] | Array],
        [Index | None, "Optional[Index]", Annotated[Array | None, Role.INDEX]],
    ],
)
def test_respelling_an_operand_changes_nothing(spellings):
    first, *others = (signature_with(hint, int) for hint in spellings)
    assert object not in first.operands[0].types
    assert others == [first] * len(others)


@pytest.mark.parametrize(
    ("spellings", "good", "bad"),
    [
        ([list[int], Sequence[int], List[int], "Sequence[int]"], [1], [0.5]),  # noqa: UP006
        ([int, int | None, Optional[int], Annotated[int, "a note"]], 1, [1]),  # noqa: UP045
        ([float, "float", int | float], 1, "1"),
    ],
)
def test_respelling_an_attribute_changes_nothing(spellings, good, bad):
    first, *others = (signature_with(Array, hint) for hint in spellings)
    assert first.attrs["a"].admits(good) and not first.attrs["a"].admits(bad)
    assert others == [first] * len(others)


def test_importing_resolves_no_hint():
    code = (
        "import explorer.building, explorer.check.defects, explorer.executor.signature as s;"
        "print(s.describe.cache_info().currsize)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "0"


def test_declarations_name_only_their_own_parameters():
    for name, each in KERNELS.items():
        declared, attrs = each.declared, describe(each).attrs.keys()
        named = f"{declared.get('wide', '')} {declared.get('always_written', '')}".split()
        assert {*named, *declared.get("defaults", {})} <= attrs, name
        parameters = inspect.signature(each.function).parameters.keys()
        assert set(declared.get("lacks", "").split()) <= parameters, name
