"""Names come through each encoding unchanged, and a program that does not decode is refused."""

import codecs
import json

import numpy as np
import pytest

import explorer
from explorer import Builder, ExplorerError, load, save
from explorer.formats.legacy.program_desc import message
from tests.support.legacy_programs import write_case

BANNER = "IRPrinting on builtin.module {} some_pass pass\n"
ENCODINGS = {
    "utf-8": b"",
    "utf-8-sig": b"",
    "utf-16-le": codecs.BOM_UTF16_LE,
    "utf-16-be": codecs.BOM_UTF16_BE,
}


@pytest.fixture
def saved(tmp_path):
    b = Builder()
    scaled = b.op("multiply", b.input("x", [1]), b.weight("wé", [2.0]))
    return save(b.finish(b.op("add", scaled, b.weight("wè", [3.0]))), tmp_path / "saved.json")


@pytest.fixture(params=["net.json", "json.bak", "net.txt", "run.log"])
def form(request, saved):
    """A path, and the text to write to it."""
    text = str(load(saved))
    if "json" in request.param:
        text = json.dumps(json.loads(saved.read_bytes()), ensure_ascii=False)
    elif "log" in request.param:
        text = f"{BANNER.format('before')}{text}\n{BANNER.format('after')}{text}\n"
    return saved.with_name(request.param), text


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_names_keep_their_letters_and_their_weights(saved, form, encoding):
    path, text = form
    path.write_bytes(ENCODINGS[encoding] + text.encode(encoding))
    graph = explorer.trace(load(path, saved.with_suffix(".pdiparams"))).result
    assert {name: w.tolist() for name, w in graph.weights.items()} == {"wé": [2], "wè": [3]}
    assert explorer.run(graph, {"x": np.array([5.0])})[0].tolist() == [13]


def test_latin_1_is_refused(form):
    path, text = form
    path.write_bytes(text.encode("latin-1"))
    with pytest.raises(ExplorerError, match=rf"{path.name}: .* is not UTF-8\. Save .* as UTF-8"):
        load(path)


def test_utf_16_that_is_cut_inside_a_letter_is_refused(form):
    path, text = form
    path.write_bytes(text.encode("utf-16")[:-1])
    with pytest.raises(ExplorerError, match=rf"{path.name}: .* is not UTF-16.*Save it as UTF-8"):
        load(path)


def test_a_later_program_of_a_log_must_decode_too(saved):
    text, path = f"{load(saved)}\n", saved.with_name("run.log")
    path.write_bytes(text.encode() + BANNER.format("after").encode() + text.encode("latin-1"))
    with pytest.raises(ExplorerError, match=r"run\.log: line \d+ is not UTF-8"):
        explorer.trace(path)


@pytest.mark.parametrize("line", ['%y = data() {name: "\udce9"}', "%\udce9 = relu(%x)"], ids=[0, 1])
def test_parse_refuses_what_is_not_unicode(line):
    with pytest.raises(ExplorerError, match="line 2 is not UTF-8"):
        explorer.parse(f'%x = data() {{name: "x"}} -> tensor<1xf32>\n{line}')


def test_a_legacy_name_must_decode_but_its_call_stack_need_not(tmp_path):
    path = write_case("mul", tmp_path)
    program = message("Program").FromString(path.read_bytes())
    program.blocks[0].ops[1].attrs.add(name="op_callstack", kind=5, texts=[b"# caf\xe9"])
    path.write_bytes(program.SerializeToString())
    assert [r"# caf\xe9"] in [op.attrs.get("op_callstack") for op in load(path)]
    program.blocks[0].variables.add(name="w?")
    path.write_bytes(program.SerializeToString().replace(b"\x02w?", b"\x02w\xe9"))
    with pytest.raises(ExplorerError, match=r"b'w\\xe9' is not UTF-8\. Export"):
        load(path)


def test_a_legacy_program_is_known_under_any_name(tmp_path):
    path = write_case("mul", tmp_path)
    expected = [op.name for op in load(path)]
    assert [op.name for op in load(path.rename(tmp_path / "net.bin"))] == expected
