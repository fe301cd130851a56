import numpy as np
import pytest

import explorer
from explorer.formats.text import parse, split_dumps
from explorer.ir import TensorType
from explorer.ir.attrs import Double, Int64, Place
from tests.support import small
from tests.support.random_graphs import random_graph

PROGRAM = """{
    (%0) = "builtin.parameter" () {parameter_name:"w",persistable:[true]} : () -> tensor<4x4xf32>
    (%1) = "pd_op.data" () {dtype:float32,name:"x",place:Place(gpu:1),shape:[-1,4]} : () -> tensor<-1x4xf32>
    (%2) = "pd_op.matmul" (%1, %0) {transpose_x:false,transpose_y:false} : (tensor<-1x4xf32>, tensor<4x4xf32>) -> tensor<-1x4xf32>
    (%3) = "pd_op.full" () {dtype:float32,place:Place(cpu),shape:[1],value:2} : () -> tensor<1xf32>
    (%4) = "pd_op.scale" (%2, %3) {bias:0,bias_after_scale:true} : (tensor<-1x4xf32>, tensor<1xf32>) -> tensor<-1x4xf32>
    (%5) = "pd_op.fetch" (%4) {col:0,name:"y"} : (tensor<-1x4xf32>) -> tensor<-1x4xf32>
}
"""  # noqa: E501


@pytest.mark.parametrize("seed", range(30))
def test_what_we_print_reads_back(seed):
    graph = explorer.trace(random_graph(seed)).result
    once = parse(str(graph))
    assert [(op.name, [v.type for v in op.outputs]) for op in once] == [
        (op.name, [v.type for v in op.outputs]) for op in graph
    ]
    assert str(parse(str(once))) == str(once)


def test_a_printed_model_runs_with_its_weights(tmp_path):
    graph, feeds = explorer.example("attention"), explorer.example_feeds("attention")
    (tmp_path / "dump.txt").write_text(str(graph))
    printed = explorer.load(tmp_path / "dump.txt", params=graph.sources[1])
    assert np.array_equal(explorer.run(printed, feeds)[0], explorer.run(graph, feeds)[0])


def test_attributes_get_their_kinds():
    graph = parse(PROGRAM)
    assert type(graph.find("full")[0].attrs["value"]) is Double
    assert type(graph.find("scale")[0].attrs["bias"]) is float
    assert graph.find("data")[0].attrs["place"] == Place(2, 1)


def test_older_spellings_are_read():
    (op,) = parse(
        '(%0, %1) = "pd_op.x" () {a:[(Int64)2,(Int64)-1],b:(pd_op.DataType)int32,c:(Float)1e-05,'
        'd:"it\'s "quoted", {ok}",e:(pd_op.IntArray)[],f:-inf} : () -> '
        "builtin.tensor<2x-1xf64>, vec[pd_op.tensor<b>,cpu_tensor<3xbf16>]"
    )
    assert dict(op.attrs) == {
        "a": [2, -1],
        "b": "int32",
        "c": pytest.approx(1e-5),
        "d": 'it\'s "quoted", {ok}',
        "e": [],
        "f": -np.inf,
    }
    assert type(op.attrs["a"][0]) is Int64
    assert op.outputs[0].type == TensorType("float64", (2, -1))
    assert str(op.outputs[1].type) == "vec[tensor<b>,tensor<3xbf16>]"


def test_dialects_attributes_and_types_may_be_left_out():
    graph = parse("""
        %x = data() {name: "x"} -> tensor<2x3xf32>
        %t = transpose(%x) {perm: [1, 0]}
        %y = relu(%t)
    """)
    assert graph.fetches[0].operand(0).shape == (3, 2)
    x = small.normal(2, 3)
    assert np.array_equal(explorer.run(graph, {"x": x})[0], np.maximum(x.T, 0))


def prefixed(prefix):
    return "".join(prefix + line for line in PROGRAM.splitlines(keepends=True))


@pytest.mark.parametrize(
    "content",
    [
        PROGRAM.replace("\n", "\r\n").encode("utf-8-sig"),
        PROGRAM.encode("utf-16"),
        ("\n" + PROGRAM).encode(),
        prefixed("I1225 13:31:04.317406 16425 pass.cc:15] ").encode(),
        prefixed("2026-01-02T03:04:05.678Z \x1b[1m\x1b[35m").encode(),
        (b"warning: {\n}\n\xff\xfe junk\nIR before lowering = " + PROGRAM.encode() + b"bye\n"),
        PROGRAM.replace("    (%3)", "W0101 other thread\n    (%3)").encode(),
    ],
    ids=["bom", "utf-16", "blank line", "glog", "colours", "other output", "interleaved"],
)
def test_text_as_logs_hold_it_is_the_same_program(tmp_path, content):
    (tmp_path / "run").write_bytes(content)
    assert str(explorer.load(tmp_path / "run")) == str(parse(PROGRAM))


def test_checks_use_seeded_weights_and_say_so():
    trace = explorer.trace(parse(PROGRAM), "clean")
    assert small.verdicts(trace) == ["exact"]
    assert "seeded values, because the text holds no weights" in trace.steps[0].notes[0]
    assert "checks use seeded ones" in " ".join(trace.notes)


def test_quantisation_scales_are_not_made_up():
    b, x = small.start()
    graph = b.finish(b.op("matmul", x, small.int8_weight(b)))
    assert parse(str(graph)).seedable == {"w"}


def test_banners_name_each_program():
    banner = "=====\n  IRPrinting on builtin.module {} some_pass pass\n=====\n"
    text = banner.format("before") + PROGRAM + banner.format("after") + PROGRAM[:300]
    found = [(dump.moment, dump.pass_name, dump.is_whole) for dump in split_dumps(text)]
    assert found == [("before", "some_pass", True), ("after", "some_pass", False)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Hello, world\n", "holds no PIR op"),
        (PROGRAM[:-2], "cut off after line 7"),
        (PROGRAM.replace("(%1, %0)", "(%1, %9)"), "line 4 .* reads %9"),
        (PROGRAM.replace("shape:[1],value:2}", "shape:[1"), "line 5 .* attributes"),
        (PROGRAM.replace("-> tensor<4x4xf32>", "-> tensor<4x4xf3>"), "line 2 .* not a type"),
        (PROGRAM.replace("-> tensor<4x4xf32>", ""), "line 2 .* cut off"),
        (PROGRAM.replace('(%2) = "pd', '(%2) "pd'), "line 4 is malformed"),
        (PROGRAM.replace("(%2) =", "(%2, %7) ="), "line 4 .* names 2 values"),
    ],
)
def test_bad_text_names_the_file_and_the_line(tmp_path, text, message):
    (tmp_path / "bad.txt").write_text(text)
    with pytest.raises(explorer.ExplorerError, match=rf"bad\.txt: .*{message}"):
        explorer.load(tmp_path / "bad.txt")


@pytest.mark.corpus
def test_every_dump_of_an_earlier_paddle_loads_and_is_traced(corpus):
    graphs = {path.stem: explorer.load(path) for path in (corpus / "dumps").glob("*.txt")}
    assert explorer.run(graphs["2024-09_while"])[0].tolist() == [10]
    assert explorer.run(graphs["2024-09_if"], {"i": [5], "a": [2]})[0] == 4
    assert all(explorer.trace(graph).first_wrong() is None for graph in graphs.values())
