import json

import explorer
from explorer.widget import Explorer
from explorer.widget.answers import answer, plain
from explorer.widget.session import Session
from explorer.widget.tabs import scales
from tests.support import small
from tests.widget.test_precision_tab import ask as ask_widget
from tests.widget.test_precision_tab import run
from tests.widget.test_presenters import ask, rows_at


def test_the_table_needs_no_run_and_the_figures_come_from_a_job():
    b, x = small.start()
    feeds = [{"x": small.normal(4, 4, seed=seed)} for seed in range(4)]
    session = Session(explorer.trace(b.finish(small.fake_quantised(b, x, 1)), "quant", feeds))
    assert not any("sqnr_db" in row for row in ask(session, "scales")["rows"])
    done = []
    figures = plain(scales.scale_figures(session, lambda share, _: done.append(share)))
    assert done == [0.25, 0.5, 0.75, 1]
    assert rows_at(figures["rows"], 1)[0]["flags"] == ["clips heavily"]
    assert sum(ask(session, "scale_plot", scale=0)["histogram"]["counts"]) == 64
    assert "no scale 1" in answer(session, "scale_plot", {"scale": 1})["error"]


def test_a_plot_of_many_channels_is_small_and_keeps_the_largest():
    b, _ = small.start()
    values = [1.0] * 4999 + [9.0]
    weight = b.weight("w", small.normal(3, 5000).round())
    graph = b.finish(small.linear_op(b, "dequantize_linear", weight, values, axis=1))
    plot = ask(Session(explorer.trace(graph, [])), "scale_plot", scale=0)
    assert plot["channels"]["scales"][-1] == 9
    assert len(json.dumps(plot)) < 6000


def test_mends_add_up_as_what_ifs_and_the_model_is_saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    widget = Explorer(explorer.trace(explorer.example("digits_int8_legacy"), "quant"))
    name = "pool2d_0.tmp_0@scale"
    worse = run(widget, "mend", parameter=name, value=200)
    assert run(widget, "mend", parameter=name, value=200) == worse
    assert worse["after"]["sqnr_db"] < 20 < 45 < worse["before"]["sqnr_db"]
    ask_widget(widget, "show")
    better = run(widget, "mend", parameter=name)
    assert better["code"] == f"trace.with_scale({name!r}, 200).with_scale({name!r})"
    assert ask_widget(widget, "mends")["mends"] == {name: worse}
    run(widget, "switch_off", kind="match", step=len(widget.trace.steps) - 1)
    changes = [row["change"] for row in ask_widget(widget, "what_ifs")["rows"]]
    assert changes[1] == f"scale changed: {name} from 3.868 to 200"
    assert changes[3].startswith(f"{changes[1]}; switched off: ")
    saved = run(widget, "save_model", number=better["number"])
    assert (saved["path"][-8:], saved["warning"]) == (".pdmodel", None)
    assert explorer.load(saved["path"]).weights[name] == better["new"]
    widget.close()
