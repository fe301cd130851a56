import json
import re
import subprocess
import sys
import zlib
from base64 import b64decode

import numpy as np
import pytest

import explorer
from explorer.ir import Builder
from explorer.rewrite import rule
from explorer.widget.answers import answer
from explorer.widget.export.privacy import HIDDEN
from explorer.widget.session import Session
from tests.draw.cases import ODD_NAME, mark_relu, transposes
from tests.support.small import fake_quantised, start

SECRET = 0.7318264


def exported(trace, folder):
    """The page's text, and its answers as (kind, parameters, reply)."""
    page = trace.to_html(folder / "trace.html").read_text(encoding="utf-8")
    packed = re.findall(r'<script type="application/octet-stream" id="(.+?)">(.*?)</script>', page)
    data = {name: json.loads(zlib.decompress(b64decode(content))) for name, content in packed}
    return page, [(*asked, data[f"chunk-{chunk}"][place]) for *asked, chunk, place in data["index"]]


def everything(trace, folder):
    page, answers = exported(trace, folder)
    assert [reply for *_, reply in answers if "error" in reply] == []
    return re.sub("<script.*", "", page, flags=re.DOTALL) + json.dumps(answers, ensure_ascii=False)


@pytest.fixture(scope="module")
def digits(tmp_path_factory):
    trace = explorer.trace(explorer.example("digits_int8"))
    return trace, exported(trace, tmp_path_factory.mktemp("export"))[1]


def test_every_step_is_checked_and_stored_as_the_widget_shows_it(digits):
    trace, answers = digits
    assert trace.checked == len(trace.steps)
    session = Session(trace)
    for wanted in ("picture", "step", "ir_text"):
        stored = [(asked, reply) for kind, asked, reply in answers if kind == wanted]
        assert [asked["step"] for asked, _ in stored] == list(range(len(trace.steps)))
        assert all(reply == answer(session, wanted, asked) for asked, reply in stored)
    assert [reply for *_, reply in answers if "error" in reply] == []


def test_the_stored_states_of_an_op_serve_every_position(digits):
    trace, answers = digits
    states = {(asked["op"], asked["position"]): r for kind, asked, r in answers if kind == "op"}
    session, latest = Session(trace), {}
    for position in range(len(trace.steps) + 1):
        latest.update({op: reply for (op, at), reply in states.items() if at == position})
        for op in list(session.graph_at(position).ops_by_id):
            live = answer(session, "op", {"op": op, "position": position})["result"]
            assert {**latest[op]["result"], "position": position} == live


def test_no_tensor_statistics_are_stored(digits):
    assert "statistics" not in {kind for kind, *_ in digits[1]}


def scaled_by_a_weight(values=(SECRET,)):
    b, x = start()
    return b.finish(b.op("relu", b.op("multiply", x, b.weight("gain", np.float32(values)))))


@rule("multiply")
def fold_into_a_constant(op, match):
    factor = match.weight(op.operand(1)).item()
    match.explain(f"It multiplies by {factor:.3g}, that is {factor:g} or {factor}.")
    scaled = match.build("scale", op.operand(0), match.build("full", value=factor))
    match.set_attrs(scaled.op, third=factor / 3)
    return scaled


@rule("multiply")
def copy_into_an_attribute(op, match):
    match.require("copy" not in op.attrs, "it has its copy")
    match.set_attrs(op, copy=match.weight(op.operand(1)).tolist())


@rule("multiply")
def refuse_aloud(op, match):
    match.refuse(f"its weight is {match.weight(op.operand(1)).item():.4g}")


def test_a_weight_that_a_rule_folds_is_hidden(tmp_path):
    trace = explorer.trace(scaled_by_a_weight(), [refuse_aloud, fold_into_a_constant])
    assert "0.731826" in json.dumps(answer(Session(trace), "picture", {"step": 0}))
    text = everything(trace, tmp_path)
    assert f"value:{HIDDEN}" in text
    assert not re.search(r"0\.73[12]|0\.2439", text)


def test_a_weight_that_a_rule_copies_is_hidden(tmp_path):
    b, x = start((2, 40))
    values = np.random.default_rng(0).uniform(1, 2, 40).astype("float32")
    graph = b.finish(b.op("multiply", x, b.weight("gain", values)))
    text = everything(explorer.trace(graph, copy_into_an_attribute), tmp_path)
    assert f"copy:[{HIDDEN},{HIDDEN}," in text
    assert [value for value in values if str(value)[:6] in text] == []


def test_a_folded_constant_is_not_quoted_by_its_verdict(tmp_path):
    @rule("tanh")
    def fold_badly(op, match):
        return match.new_weight(match.weight(op.operand(0)) * 1.25)

    b = Builder("folded")
    graph = b.finish(b.op("tanh", b.weight("gain", np.float32([SECRET]))))
    trace = explorer.trace(graph, fold_badly)
    quoted = f"{np.tanh(SECRET):.3g}"
    assert quoted in trace.steps[0].verdict.reason
    assert quoted not in everything(trace, tmp_path)


def test_a_tensor_held_in_an_attribute_is_hidden(tmp_path):
    b, x = start((2,))
    attrs = {"shape": [2], "dtype": "float32", "values": [SECRET, -1.918273]}
    literal = b.add("assign_value", [], attrs, [x.type]).output
    graph = b.finish(b.op("relu", b.op("add", x, literal)))
    text = everything(explorer.trace(graph, mark_relu), tmp_path)
    assert f"values:[{HIDDEN},{HIDDEN}]" in text
    assert not re.search(r"0\.7318|1\.918", text)


def test_an_attribute_that_folding_makes_a_weight_stays(tmp_path):
    b, x = start()
    graph = b.finish(b.op("add", x, b.op("relu", b.op("full", value=SECRET))))
    trace = explorer.trace(graph, "constant_folding_pass")
    assert trace.result.weights
    assert HIDDEN not in everything(trace, tmp_path)


def test_a_small_quantised_tensor_keeps_its_scale_and_not_its_figures(tmp_path):
    b, x = start()
    gain = fake_quantised(b, b.weight("gain", np.float32([SECRET])), 1.234567)
    graph = b.finish(b.op("add", b.op("multiply", x, gain), fake_quantised(b, x, 9.0)))
    feeds = {"x": np.full((4, 4), 4.567891, "float32")}
    text = everything(explorer.trace(graph, "quant", feeds), tmp_path)
    assert '"scale": 1.2346' in text
    assert '"withheld": true' in text
    assert not re.search(r"0\.7318|4\.567|0\.5927", text)


def test_folders_of_this_machine_are_left_out_and_layers_stay(tmp_path):
    @rule("relu")
    def fails(op, match):
        (tmp_path / "private" / "table.txt").read_text()

    b, x = start()
    saved = explorer.save(b.finish(b.op("relu", x, struct_name="/Net/Act/")), tmp_path / "m.json")
    text = everything(explorer.trace(saved, fails), tmp_path)
    assert "…/table.txt" in text
    assert "Net/Act" in text
    assert tmp_path.name not in text


def test_a_name_cannot_end_an_element(tmp_path):
    page, _ = exported(
        explorer.trace(transposes(f"</title></script>{ODD_NAME}"), "clean"), tmp_path
    )
    assert page.count("</script>") == page.count("<script ")
    assert page.count("</title>") == 1
    assert "<img src=x>" not in page


def test_a_cancelled_export_leaves_the_old_file(tmp_path):
    def cancel(fraction, text):
        raise KeyboardInterrupt

    path = tmp_path / "trace.html"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt):
        explorer.trace(transposes(), "clean").to_html(path, cancel)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_bad_paths_are_refused(tmp_path):
    trace = explorer.trace(transposes(), "clean")
    with pytest.raises(explorer.ExplorerError, match=r"ends in \.html"):
        trace.to_html(tmp_path / "inference.json")
    (tmp_path / "file").touch()
    with pytest.raises(explorer.ExplorerError, match="Cannot write"):
        trace.to_html(tmp_path / "file" / "trace.html")


def test_jupyter_is_not_imported(tmp_path):
    code = (
        "import sys, explorer\n"
        "explorer.trace(explorer.example('digits_cnn'), 'clean').to_html(sys.argv[1])\n"
        "assert not {'anywidget', 'ipywidgets', 'IPython', 'traitlets'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path / "trace.html"], check=True)


@pytest.mark.corpus
def test_a_real_model_makes_a_small_file_without_its_weights(corpus, tmp_path):
    trace = explorer.trace(corpus / "models" / "ppocrv4_rec", "bf16")
    text = everything(trace, tmp_path)
    assert (tmp_path / "trace.html").stat().st_size < 10_000_000
    assert str(corpus) not in text
    printed = set(re.findall(r"\d\.\d{6,}", text))
    scalars = [array for array in trace.history.first.weights.values() if array.size == 1]
    assert scalars
    assert not printed & {str(abs(array.flat[0])) for array in scalars}
